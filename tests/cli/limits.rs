//! Past a limit the answer is a refusal that names it.

use serde_json::{Value, json};

use crate::support::{Kind, Project, Route, Sheet, gzip};

fn nested(levels: usize) -> String {
    format!("{}1{}", "{\"a\":".repeat(levels), "}".repeat(levels))
}

fn wide(columns: usize) -> Sheet {
    let column = |index| (format!("c{index}"), Kind::Integer);
    let header: Vec<_> = (0..columns).map(column).collect();
    Sheet::new(&header, json!([Value::from_iter(0..columns)]))
}

#[test]
fn json_may_nest_64_levels() {
    let project = Project::new();
    project.load("64.json", nested(64)).succeeds();
    project.load("65.json", nested(65)).fails().says(&["64"]);
    project
        .load("deep.json", nested(100_000))
        .fails()
        .says(&["64"]);
    assert_eq!(project.orders(), json!([[1]]));
}

#[test]
fn a_table_may_have_2000_columns() {
    let project = Project::new();
    project.deliver(Route::Csv, &wide(2_000)).succeeds();
    for route in Route::files() {
        project
            .deliver(route, &wide(2_001))
            .fails()
            .says(&["2,000"]);
    }
    assert_eq!(
        project.rows("select c0, c1999 from shop.orders"),
        json!([[0, 1999]])
    );
}

#[test]
fn a_source_may_not_have_more_than_500_tables() {
    let lists = (0..500).map(|index| (format!("list{index}"), json!([1])));
    let project = Project::new();
    let outcome = project.load("a.json", Value::from_iter(lists).to_string());
    outcome.fails().says(&["500"]);
    assert!(project.table_names().is_empty());
}

#[test]
fn a_record_may_not_pass_64_mib() {
    let filling = gzip("x".repeat(1 << 20)).repeat(65);
    for (name, start, end) in [
        ("a.csv.gz", "id,note\n1,\"", "\"\n"),
        ("a.json.gz", "{\"note\":\"", "\"}\n"),
    ] {
        let project = Project::new();
        let outcome = project.load(name, [gzip(start), filling.clone(), gzip(end)].concat());
        outcome.fails().says(&["64 MiB"]);
        assert!(project.table_names().is_empty());
    }
}

#[test]
fn a_definition_may_not_pass_2_mib() {
    let project = Project::with_sourcefile(&format!("# {}", "x".repeat(2 << 20)));
    project
        .sluss("check")
        .refuses_to_start()
        .says(&["orders.yaml", "2 MiB"]);
}
