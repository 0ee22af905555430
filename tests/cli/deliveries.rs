//! A delivery's way through the zones, and its trace.

use std::collections::BTreeSet;
use std::fs;

use serde_json::json;

use crate::support::{Project, Route, Sheet, gzip, pick, text};

#[test]
fn a_file_passes_through_every_zone() {
    let sheet = Sheet::of_ids([5, 6]);
    for route in Route::files() {
        let project = Project::new();
        let outcome = project.deliver(route, &sheet).succeeds();
        assert!(outcome.stdout.contains("2 rows published"), "{outcome}");
        assert_eq!(outcome.stderr, "");

        let name = route.file_name("orders");
        assert_eq!(
            project.rows("select id, __delivery, __row, __file from shop.orders order by id"),
            json!([[5, 1, 1, name], [6, 1, 2, name]]),
        );
        assert_eq!(project.raw(), BTreeSet::from([sheet.bytes(route)]));
        assert!(project.files("landing").is_empty());
        for zone in ["raw", "trusted", "profile"] {
            assert!(!project.files(&format!("{zone}/shop/orders")).is_empty());
        }
        assert!(project.folder().join(name).exists());
    }
}

#[test]
fn raw_compresses_text_and_keeps_compressed_files_as_they_are() {
    let stored = |name: &str, bytes: &[u8]| {
        let project = Project::new();
        project.load(name, bytes).succeeds();
        fs::read(&project.files("raw")[0]).unwrap()
    };
    let plain = format!("id\n{}", "1\n".repeat(1_000));
    assert!(stored("a.csv", plain.as_bytes()).len() < plain.len() / 10);
    assert_eq!(stored("a.csv.gz", &gzip(&plain)), gzip(&plain));
    let parquet = Sheet::of_ids([1]).bytes(Route::Parquet);
    assert_eq!(stored("a.parquet", &parquet), parquet);
}

#[test]
fn the_same_file_again_is_a_repeat() {
    for route in Route::files() {
        let project = Project::new();
        project.deliver(route, &Sheet::of_ids([1])).succeeds();
        let tables = project.report("tables");
        let outcome = project.deliver(route, &Sheet::of_ids([1])).succeeds();
        assert!(outcome.stdout.contains("repeat of delivery 1"), "{outcome}");
        assert_eq!(project.report("tables"), tables);
        assert_eq!(project.states(), ["published", "repeat"]);
    }
}

#[test]
fn only_the_last_file_of_the_same_name_counts_for_a_repeat() {
    let project = Project::new();
    for (name, id) in [("a", 1), ("b", 1), ("a", 2), ("b", 1), ("a", 1)] {
        project
            .load(&format!("{name}.csv"), format!("id\n{id}\n"))
            .succeeds();
    }
    assert_eq!(
        project.rows("select id, __delivery from shop.orders order by __delivery"),
        json!([[1, 1], [1, 2], [2, 3], [1, 5]]),
    );
}

#[test]
fn files_of_one_name_in_different_folders_are_different_deliveries() {
    let project = Project::new();
    project.write("january/orders.csv", "id\n1\n");
    project.write("february/orders.csv", "id\n2\n");
    let load = "load shop.orders january/orders.csv february/orders.csv";
    project.sluss(load).succeeds();
    assert_eq!(project.orders(), json!([[1], [2]]));
    assert_eq!(project.raw().len(), 2);

    project.sluss(load).succeeds();
    assert_eq!(project.orders(), json!([[1], [2]]));
}

#[test]
fn an_inactive_source_archives_and_publishes_only_when_replayed() {
    let project = Project::with_sourcefile("active: false");
    project.load("a.csv", "id\n1\n").succeeds();
    assert_eq!(project.states(), ["inactive"]);
    assert_eq!(project.raw(), BTreeSet::from([b"id\n1\n".to_vec()]));
    assert!(project.table_names().is_empty());

    project.sourcefile("active: true");
    project.sluss("replay shop.orders").succeeds();
    assert_eq!(project.orders(), json!([[1]]));
}

#[test]
fn the_tables_can_be_rebuilt_from_raw_alone() {
    let project = Project::new();
    project.load("a.csv", "id\n1\n").succeeds();
    project.load("b.json", r#"{"id":2}"#).succeeds();
    for file in project.files("trusted") {
        fs::remove_file(file).unwrap();
    }
    project.sluss("replay shop.orders").succeeds();
    assert_eq!(project.orders(), json!([[1], [2]]));
}

#[test]
fn eight_writers_append_at_once() {
    for route in Route::files() {
        let project = Project::new();
        let prepare = |id: i64| {
            let name = route.file_name(&id.to_string());
            project.write(&name, Sheet::of_ids([id]).bytes(route));
            format!("load shop.orders {name}")
        };
        let commands: Vec<_> = (1..=8).map(prepare).collect();
        for outcome in project.at_once(commands) {
            outcome.succeeds();
        }
        let rows = project.rows("select id from shop.orders order by id");
        assert_eq!(rows, Sheet::of_ids(1..=8).rows);
        assert_eq!(project.states(), ["published"; 8]);
    }
}

#[test]
fn eight_writers_add_a_column_each_and_widen_a_shared_one() {
    let project = Project::new();
    for id in 1..=8 {
        let size = format!("0.{}", "1".repeat(id));
        project.write(&format!("{id}.csv"), format!("c{id},size\n{id},{size}\n"));
    }
    for outcome in project.at_once((1..=8).map(|id| format!("load shop.orders {id}.csv"))) {
        outcome.succeeds();
    }
    let sums = (1..=8)
        .map(|id| format!("sum(c{id}), "))
        .collect::<String>();
    assert_eq!(
        project.rows(&format!(
            "select {sums} sum(size), count(*) from shop.orders"
        )),
        json!([[1, 2, 3, 4, 5, 6, 7, 8, "0.87654321", 8]]),
    );
}

#[test]
fn eight_writers_of_one_file_deliver_it_once() {
    let project = Project::new();
    project.write("a.csv", "id\n1\n");
    for outcome in project.at_once(vec!["load shop.orders a.csv".to_owned(); 8]) {
        outcome.succeeds();
    }
    assert_eq!(project.orders(), json!([[1]]));
}

#[test]
fn trace_lists_deliveries_oldest_first_and_narrows_by_name() {
    let project = Project::new();
    project.write("a.csv", "id\n1\n2\n");
    project.write("b.csv", "id\n3\n");
    for load in [
        "shop.orders a.csv",
        "crm.people b.csv",
        "shop.items b.csv",
        "shop.orders b.csv",
    ] {
        project.sluss(&format!("load {load}")).succeeds();
    }
    let trace = |words| pick(&project.report(words), &["source", "delivery"]);
    assert_eq!(
        trace("trace"),
        json!([
            ["shop.orders", 1],
            ["crm.people", 1],
            ["shop.items", 1],
            ["shop.orders", 2]
        ]),
    );
    assert_eq!(trace("trace crm"), json!([["crm.people", 1]]));
    assert_eq!(
        project.trace(&[
            "name",
            "state",
            "bytes",
            "read",
            "accepted",
            "rejected",
            "published"
        ]),
        json!([
            ["a.csv", "published", 7, 2, 2, 0, 2],
            ["b.csv", "published", 5, 1, 1, 0, 1]
        ]),
    );
    let landed = text(&project.trace(&["landedAt"])[0][0]);
    assert!(landed.parse::<jiff::Timestamp>().is_ok(), "{landed}");
}

#[test]
fn the_trace_of_one_delivery_counts_each_table_in_each_zone() {
    let project = Project::new();
    project
        .load("a.json", r#"{"id":1,"tags":["x","y"]}"#)
        .succeeds();
    let mut steps = project.report("trace shop.orders --delivery 1");
    let mut zones: Vec<_> = steps
        .iter()
        .map(|step| text(&step["zone"]).to_lowercase())
        .collect();
    zones.dedup();
    assert_eq!(zones, ["landing", "raw", "trusted", "profile", "published"]);

    steps.retain(|step| !step["table"].is_null());
    let counts = [json!(["shop.orders", 1]), json!(["shop.orders__tags", 2])];
    assert_eq!(
        pick(&steps, &["table", "rows"]),
        json!([counts.clone(), counts].concat())
    );
}

#[test]
fn more_files_than_one_commit_takes_are_loaded_and_rebuilt() {
    let project = Project::new();
    let names: Vec<_> = (1..=40).map(|id| format!("{id}.csv")).collect();
    for (id, name) in (1..).zip(&names) {
        project.write(name, format!("id\n{id}\n"));
    }
    project
        .sluss(&format!("load shop.orders {}", names.join(" ")))
        .succeeds();
    assert_eq!(project.orders(), Sheet::of_ids(1..=40).rows);

    project.load("wider.csv", "id\n0.5\n").succeeds();
    assert_eq!(
        project.rows("select count(*), sum(id) from shop.orders"),
        json!([[41, "820.5"]])
    );
}
