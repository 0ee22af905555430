//! A DuckDB file, as Python's DuckDB reads it.

use std::path::Path;
use std::process::{Command, Stdio};

use super::*;
use crate::support::{Outcome, Row, Running, pick, python, variable};

/// Named as the system is, which DuckDB would take for the schema.
const FILE: &str = "out/shop.duckdb";

fn project(keys: &str) -> Project {
    let project = Project::with_sourcefile(&format!("targetFormat: TABLE\n{keys}"));
    project.write(
        "sluss.yaml",
        format!("warehouse: {{ type: duckdb, path: {FILE} }}"),
    );
    project
}

#[track_caller]
fn run(project: &Project, statements: &[String]) -> Vec<Vec<Row>> {
    let file = project.folder().join(FILE).display().to_string();
    python("read_duckdb.py", &[&[file], statements].concat())
}

#[track_caller]
fn rows(project: &Project, sql: &str) -> Vec<Row> {
    run(project, &[sql.to_owned()]).remove(0)
}

#[track_caller]
fn assert_copied(project: &Project) {
    let names = project.table_names();
    let query = |table: &String| format!("from {table} order by __delivery, __row");
    let in_file = names.iter().map(|name| query(&format!("shop.{name}")));
    for (name, copied) in names.iter().zip(run(project, &Vec::from_iter(in_file))) {
        assert_eq!(copied, project.records(&query(name)), "{name}");
    }
}

#[test]
fn every_type_arrives_exactly_with_comments_and_a_key() {
    let described = "fieldKey: note, description: It's, sensitive: true, fieldAlias: Table";
    let project = project(&EVERY_TYPE.replace("fieldKey: note", described));
    project
        .sluss("check")
        .succeeds()
        .prints(&["warehouse: works"]);
    assert!(!project.folder().join("out").exists());
    project.load("a.json", EDGE_VALUES).succeeds();
    assert_copied(&project);
    let columns = rows(
        &project,
        "from duckdb_columns() where table_name = 'orders' and column_index in (2, 4, 8, 12)",
    );
    let expected = json!([
        ["VARCHAR", "It's\n[sensitive]"],
        ["DECIMAL(38,9)", null],
        ["TIME", null],
        ["JSON", null]
    ]);
    assert_eq!(pick(&columns, &["data_type", "comment"]), expected);
    let key = "select constraint_column_names as key from duckdb_constraints()
               where constraint_type = 'PRIMARY KEY'";
    assert_eq!(
        rows(&project, key)[0]["key"],
        json!(["id", "__delivery", "__row"])
    );
}

#[test]
fn the_copy_follows_every_write_method() {
    for method in METHODS {
        println!("{method}");
        let project = project(&format!("targetMethod: {method}{KEYED_WITH_LINES}"));
        deliver_versions(&project, || assert_copied(&project));
    }
}

#[test]
fn views_outlive_new_columns_and_types_and_other_tables_are_left_alone() {
    let project = project("");
    project.load("a.json", r#"{"amount": 1}"#).succeeds();
    let own = [
        "create view shop.shop.total as select sum(amount) as total from orders",
        "create table shop.shop.ORDERS__lines as select 'mine' as id",
    ];
    run(&project, &own.map(str::to_owned));
    project
        .load("b.json", r#"{"amount": 2.5, "note": "x"}"#)
        .succeeds();
    assert_eq!(rows(&project, "from shop.shop.total")[0]["total"], "3.5");
    (project.load("c.json", r#"{"lines": [1]}"#).fails()).says(&["Sluss has not made"]);
    assert_eq!(
        rows(&project, "from shop.shop.orders__lines")[0]["id"],
        "mine"
    );

    project.sluss("skip shop.orders --delivery 3").succeeds();
    assert_copied(&project);
}

#[test]
fn a_file_that_another_program_has_open_is_tried_again() {
    let project = project("");
    project.load("a.csv", "id\n1\n").succeeds();
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/python/read_duckdb.py");
    let mut hold = Command::new(variable("SLUSS_TEST_PYTHON"));
    hold.arg("-B")
        .arg(script)
        .arg(project.folder().join(FILE))
        .arg("--hold");
    let mut holder = Running::start(hold.stdin(Stdio::piped()).stderr(Stdio::piped()));
    holder.has_said("holding");
    (project.load("b.csv", "id\n2\n").fails()).says(&[
        "trying again",
        FILE,
        "another program has the file open",
    ]);
    drop(holder);
    project.sluss("apply").succeeds();
    assert_copied(&project);
}

#[test]
fn a_killed_copy_a_lost_reply_and_loads_at_once_leave_each_row_once() {
    let project = project("");
    for id in 0..5 {
        project.write(&format!("{id}.json"), order(id, "a", &["x"]));
    }
    let load = |id: u32| format!("load shop.orders {id}.json");
    let with =
        |failpoints, id| Outcome::of(project.command(&load(id)).env("FAILPOINTS", failpoints));
    with("copy::lost_reply=1*return->off", 0).succeeds();
    assert_eq!(with("copy::crash=return", 1).status, None);
    assert_eq!(rows(&project, "from shop.shop.orders__lines").len(), 1);
    for outcome in project.at_once((2..5).map(load)) {
        outcome.succeeds();
    }
    assert_copied(&project);
}

#[test]
fn a_file_of_another_kind_is_left_alone() {
    let project = project("");
    project.write(FILE, "id\n1\n");
    project
        .load("a.csv", "id\n1\n")
        .fails()
        .says(&["not a DuckDB file"]);
    assert_eq!(project.read(FILE), "id\n1\n");
}
