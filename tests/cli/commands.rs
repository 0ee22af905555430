//! `init`, `check` and `status`, and the project's folder.

use std::fs;
use std::time::Duration;

use serde_json::json;
use sluss_platform::{Message, Stage, local};
use sluss_spec::definitions::Settings;

use crate::support::{Outcome, Project, pick, text};

#[test]
fn a_new_project_is_valid_and_empty() {
    let project = Project::new();
    project.sluss("init").succeeds();
    assert!(project.folder().join("sluss.yaml").is_file());
    assert!(project.folder().join("definitions").is_dir());
    project.sluss("check").succeeds();
    for command in ["tables", "trace", "status"] {
        assert!(project.report(command).is_empty());
    }
}

#[test]
fn init_overwrites_nothing() {
    let project = Project::new();
    let own = [
        ("sluss.yaml", "timeZone: UTC\n"),
        ("data/customers.csv", "mine\n"),
    ];
    for (name, content) in own {
        project.write(name, content);
    }
    project.sluss("init --example").never_shows("panicked");
    for (name, content) in own {
        assert_eq!(
            fs::read_to_string(project.folder().join(name)).unwrap(),
            content
        );
    }
}

#[test]
fn the_example_loads_with_no_server() {
    let project = Project::new();
    project.sluss("init --example").succeeds();
    project.sluss("check").succeeds();
    project
        .sluss("load shop.customers data/customers.csv")
        .succeeds();
    project
        .sluss("load shop.orders data/orders.jsonl")
        .succeeds();

    let orders = fs::read_to_string(project.folder().join("data/orders.jsonl")).unwrap();
    assert_eq!(
        project.rows(
            "select count(distinct o.id) + (select count(*) from shop.orders__rejects) from shop.orders o
             join shop.orders__lines l on l.id = o.id
             join shop.customers c on c.id = o.customer_id"
        ),
        json!([[orders.lines().count()]]),
    );
}

#[test]
fn check_reports_the_problems_of_all_files_at_once() {
    let project = Project::with_sourcefile("fields:\n  - { fieldKey: id, dataType: Integr }");
    project.write(
        "definitions/more/other.json",
        "{\n\"kind\": \"sorcefile\"\n}",
    );
    let outcome = project.sluss("check --offline").refuses_to_start();
    outcome.says(&["orders.yaml:5", "Integer", "other.json:2", "sourcefile"]);
}

#[test]
fn check_tests_connections_unless_it_is_offline() {
    let project = Project::new();
    project.database();
    project.sluss("check --offline").succeeds();
    project.sluss("check").fails().says(&["public.orders"]);
    project.database().run("create table orders (id int)");
    project.sluss("check").succeeds();
    assert!(project.report("trace").is_empty());
}

#[test]
fn status_lists_held_deliveries_until_they_are_decided() {
    let project = Project::new();
    project.load("broken.json", "{").fails();
    project
        .sluss("status")
        .succeeds()
        .says(&["shop.orders", "broken.json", "held"]);
    project.sluss("skip shop.orders").succeeds();
    project
        .sluss("status")
        .succeeds()
        .never_shows("broken.json");
}

#[test]
fn files_are_relative_to_the_folder_that_is_named() {
    let project = Project::new();
    project.write("a.csv", "id\n1\n");
    project.write("inner/a.csv", "id\n2\n");
    project.sluss("-C inner load shop.orders a.csv").succeeds();
    let outcome = Outcome::of(
        project
            .command("query -C inner --format csv")
            .arg("select id from shop.orders"),
    );
    assert_eq!(outcome.succeeds().stdout, "id\n2\n");
    assert!(!project.folder().join(".sluss").exists());
}

#[test]
fn local_data_ignores_itself_in_git() {
    let project = Project::new();
    project.load("a.csv", "id\n1\n").succeeds();
    let ignored = fs::read_to_string(project.folder().join(".sluss/.gitignore")).unwrap();
    assert!(ignored.lines().any(|line| line == "*"));
}

#[test]
fn the_settings_name_the_zones_and_the_time_zone() {
    let project = Project::new();
    project.write(
        "sluss.yaml",
        "rawZoneName: bronze\ntimeZone: Asia/Kolkata\n",
    );
    project.load("a.csv", "id\n1\n").succeeds();
    assert_eq!(project.files("bronze").len(), 1);
    assert!(text(&project.trace(&["landedAt"])[0][0]).ends_with("+05:30"));
}

#[test]
fn a_moved_project_goes_on_working() {
    let (before, project) = (Project::new(), Project::new());
    before.load("a.json", r#"{"id":1,"tags":["x"]}"#).succeeds();
    fs::rename(
        before.folder().join(".sluss"),
        project.folder().join(".sluss"),
    )
    .unwrap();

    assert_eq!(project.orders(), json!([[1]]));
    project.load("b.json", r#"{"id":2}"#).succeeds();
    assert_eq!(project.orders(), json!([[1], [2]]));
    assert_eq!(project.table("shop.orders__tags"), json!([["x"]]));

    project.assert_pyiceberg_agrees();

    project.sluss("replay shop.orders").succeeds();
    assert_eq!(
        pick(&project.report("tables"), &["rows"]),
        json!([[2], [1]])
    );
    project.assert_pyiceberg_agrees();
}

#[test]
fn status_tells_of_dead_letters() {
    let project = Project::new();
    project.sluss("init").succeeds();
    project.load("orders.csv", "id\n1\n").succeeds();
    project
        .sluss("status")
        .succeeds()
        .never_shows("dead letter");

    let queue = local::open(project.folder(), &Settings::default())
        .unwrap()
        .queue;
    let message = Message::Lane("shop.orders/tables".into());
    queue.send(Stage::Trust, &message, Duration::ZERO).unwrap();
    while queue
        .receive(Stage::Trust, Duration::ZERO)
        .unwrap()
        .is_some()
    {}

    let status = project.sluss("status").succeeds();
    status.says(&["the trust stage has set 1 message aside", "see them:"]);
}
