//! What happens when a delivery's fields differ from the contract's.

use serde_json::json;

use crate::support::Kind::{Decimal, Integer, Text};
use crate::support::{Project, Route, SAMPLE_BYTES, Sheet};

const DECLARED: &str = "fields: [{ fieldKey: id, dataType: Integer }]";

fn with_colour() -> Sheet {
    Sheet::new(&[("colour", Text), ("id", Integer)], json!([["red", 2]]))
}

#[test]
fn a_new_column_is_added_and_a_missing_one_is_null() {
    for route in Route::all() {
        let project = Project::with_sourcefile("targetMethod: TRANSACTION");
        project.deliver(route, &Sheet::of_ids([1])).succeeds();
        let outcome = project.deliver(route, &with_colour());
        outcome.succeeds().says(&["colour"]);
        project.deliver(route, &Sheet::of_ids([3])).succeeds();
        assert_eq!(project.orders(), json!([[1, null], [2, "red"], [3, null]]));
    }
}

#[test]
fn a_new_list_becomes_a_new_table() {
    let project = Project::new();
    project.load("a.json", r#"{"id":1,"tags":null}"#).succeeds();
    project
        .load("b.json", r#"{"id":2,"tags":["x"],"to":{"city":"Lund"}}"#)
        .succeeds();
    assert_eq!(project.orders(), json!([[1, null], [2, "Lund"]]));
    assert_eq!(project.table("shop.orders__tags"), json!([["x"]]));
}

#[test]
fn a_column_of_nulls_takes_the_type_of_its_first_value() {
    let project = Project::new();
    project.load("a.csv", "id,paid\n1,\n").succeeds();
    assert_eq!(project.orders(), json!([[1, null]]));
    project.load("b.csv", "id,paid\n2,2027-01-02\n").succeeds();
    assert_eq!(project.types("shop.orders"), ["BIGINT", "DATE"]);
    assert_eq!(project.orders(), json!([[1, null], [2, "2027-01-02"]]));
    project.assert_pyiceberg_agrees();
}

#[test]
fn a_column_widens_step_by_step() {
    for route in Route::all() {
        let project = Project::with_sourcefile("targetMethod: TRANSACTION");
        let deliver = |kind, value| {
            let sheet = Sheet::new(&[("size", kind)], json!([[value]]));
            project.deliver(route, &sheet).succeeds();
            project.orders()
        };
        deliver(Integer, json!(4));
        assert_eq!(deliver(Decimal(1), json!("2.6")), json!([["4.0"], ["2.6"]]));
        assert_eq!(deliver(Text, json!("XL")), json!([["4"], ["2.6"], ["XL"]]));
    }
}

#[test]
fn widening_to_text_takes_the_old_spellings_from_raw() {
    let project = Project::new();
    project
        .load("a.csv", "size;day\n1,5;31/12/2026\n2,25;1/2/2027\n")
        .succeeds();
    assert_eq!(
        project.orders(),
        json!([["1.50", "2026-12-31"], ["2.25", "2027-02-01"]]),
    );
    project.load("b.csv", "size;day\nXL;soon\n").succeeds();
    assert_eq!(
        project.orders(),
        json!([["1,5", "31/12/2026"], ["2,25", "1/2/2027"], ["XL", "soon"]]),
    );
    assert_eq!(project.states(), ["published", "published"]);
    project.assert_pyiceberg_agrees();
}

#[test]
fn a_decimal_gains_digits() {
    let project = Project::new();
    project.load("a.csv", "amt\n1.25\n").succeeds();
    project
        .load("b.csv", "amt\n12345678901234567890.5\n")
        .succeeds();
    assert_eq!(
        project.orders(),
        json!([["1.25"], ["12345678901234567890.50"]])
    );
    project.assert_pyiceberg_agrees();
}

#[test]
fn files_of_one_load_may_widen_each_other() {
    let project = Project::new();
    project.write("a.csv", "size\n4\n");
    project.write("b.json", r#"{"size":2.6,"colour":"red"}"#);
    project.write("c.csv", "size\n007\n");
    project
        .sluss("load shop.orders a.csv b.json c.csv")
        .succeeds();
    assert_eq!(
        project.orders(),
        json!([["4", null], ["2.6", "red"], ["007", null]])
    );
}

#[test]
fn a_list_that_turns_into_a_value_loses_nothing() {
    let project = Project::new();
    project
        .load("a.json", r#"{"id":1,"tags":["x"]}"#)
        .succeeds();
    project.load("b.json", r#"{"id":2,"tags":"y"}"#).succeeds();
    assert_eq!(project.orders(), json!([[1, "[\"x\"]"], [2, "y"]]));
    assert_eq!(project.table_names(), ["shop.orders"]);
}

#[test]
fn a_declared_contract_reports_a_new_field_and_replay_publishes_it() {
    for route in Route::all() {
        let project = Project::with_sourcefile(DECLARED);
        let outcome = project.deliver(route, &with_colour());
        outcome.succeeds().says(&["colour"]);
        assert_eq!(project.orders(), json!([[2]]));
        project
            .sluss("trace shop.orders --delivery 1")
            .says(&["colour"]);

        project.sourcefile(&format!("onDrift: evolve\n{DECLARED}"));
        project.sluss("replay shop.orders").succeeds();
        assert_eq!(project.orders(), json!([[2, "red"]]));
    }
}

#[test]
fn a_new_field_holds_the_delivery_when_asked_to() {
    for route in Route::all() {
        let project = Project::with_sourcefile(&format!("onDrift: hold\n{DECLARED}"));
        project.deliver(route, &Sheet::of_ids([1])).succeeds();
        let outcome = project.deliver(route, &with_colour());
        outcome.fails().says(&["held", "colour"]);
        assert_eq!(project.orders(), json!([[1]]));
        assert_eq!(project.states(), ["published", "held"]);
    }
}

#[test]
fn a_held_delivery_leaves_an_inferred_contract_as_it_was() {
    let project = Project::new();
    project.load("a.csv", "id\n1\n").succeeds();
    project
        .load("wrong.csv", "id,colour\nx,red\ny,blue,extra\n")
        .fails();
    project.sluss("skip shop.orders").succeeds();
    project.load("b.csv", "id\n2\n").succeeds();
    assert_eq!(project.orders(), json!([[1], [2]]));
}

#[test]
fn each_new_field_is_reported_in_the_trace() {
    let project = Project::with_sourcefile(DECLARED);
    let keys: Vec<String> = (10..40).map(|number| format!("new{number}")).collect();
    let file = format!("id,{}\n1{}\n", keys.join(","), ",x".repeat(keys.len()));
    project.load("a.csv", file).succeeds();
    let keys: Vec<&str> = keys.iter().map(String::as_str).collect();
    project.sluss("trace shop.orders --delivery 1").says(&keys);
}

#[test]
fn a_key_that_turns_into_a_list_holds_the_delivery() {
    for data_type in ["", "dataType: Varchar,"] {
        let project = Project::with_sourcefile(&format!(
            "maxRejectedPercent: 100\nfields: [{{ fieldKey: id, {data_type} keyOrder: 1 }}]"
        ));
        let file = "{\"id\":\"abcdefghijkl\"}\n".repeat(SAMPLE_BYTES / 10) + r#"{"id":["b"]}"#;
        let outcome = project.load("a.jsonl", file);
        outcome.fails().says(&["held", "a list", "id"]);
    }
}
