//! Rejects, held deliveries, and the three ways out: release, skip and replay.

use serde_json::json;

use crate::support::Kind::{Integer, Text};
use crate::support::{Project, Route, Sheet};

const CONTRACT: &str = r#"fields:
  - { fieldKey: id, dataType: Integer }
  - { fieldKey: amount, dataType: "Decimal(12,2)" }"#;

/// Delivery 1 is published, and delivery 2 is held for its second row.
fn with_a_hold() -> Project {
    let project = Project::with_sourcefile(CONTRACT);
    project.load("good.csv", "id,amount\n1,10\n").succeeds();
    project
        .load("bad.csv", "id,amount\n2,20\n3,12.5O\n")
        .fails();
    project
}

#[test]
fn one_reject_holds_the_delivery_and_the_message_shows_the_way_out() {
    let rows = json!([[1, "10"], [2, "12,5O"]]);
    let sheet = Sheet::new(&[("id", Integer), ("amount", Text)], rows);
    for route in Route::all() {
        let project = Project::with_sourcefile(CONTRACT);
        project.deliver(route, &sheet).fails().says(&[
            "shop.orders: delivery 1",
            "is held: 1 of 2 rows",
            r#"row 2, amount: "12,5O" is not a Decimal(12,2)"#,
            "shop.orders__rejects",
            "sluss release shop.orders",
            "sluss replay shop.orders",
        ]);
        assert_eq!(project.table_names(), ["shop.orders__rejects"]);
        assert_eq!(project.rejects(), json!([[2, "amount", "12,5O"]]));
    }
}

#[test]
fn a_reject_keeps_its_place_its_reason_and_its_text() {
    let project = with_a_hold();
    assert_eq!(
        json!(project.records("from shop.orders__rejects")),
        json!([{
            "field": "amount", "reason": "is not a Decimal(12,2)", "value": "12.5O",
            "record": "3,12.5O", "__delivery": 2, "__row": 2, "__file": "bad.csv",
        }]),
    );
    assert_eq!(project.orders(), json!([[1, "10.00"]]));
}

#[test]
fn a_record_with_two_faults_is_one_reject() {
    let project = Project::with_sourcefile(CONTRACT);
    project.load("a.csv", "id,amount\nx,y\n").fails();
    assert_eq!(project.rejects(), json!([[1, "id", "x"]]));
    assert_eq!(
        project.trace(&["read", "accepted", "rejected"]),
        json!([[1, 0, 1]])
    );
}

#[test]
fn a_delivery_is_held_only_above_the_share_of_rejects_it_is_allowed() {
    let project = Project::with_sourcefile(&format!("maxRejectedPercent: 25\n{CONTRACT}"));
    let outcome = project.load("quarter.csv", "id,amount\n1,1\n2,x\n3,3\n4,4\n");
    outcome.succeeds().says(&["reject"]);
    project
        .load("third.csv", "id,amount\n5,5\n6,y\n7,7\n")
        .fails();
    assert_eq!(
        project.orders(),
        json!([[1, "1.00"], [3, "3.00"], [4, "4.00"]])
    );
    assert_eq!(
        project.trace(&["state", "read", "accepted", "rejected"]),
        json!([["published", 4, 3, 1], ["held", 3, 2, 1]]),
    );
}

#[test]
fn release_publishes_the_good_rows_once() {
    let project = with_a_hold();
    project.sluss("release shop.orders").succeeds();
    project.sluss("release shop.orders --delivery 2").succeeds();
    project.sluss("release shop.orders --delivery 1").fails();
    assert_eq!(project.orders(), json!([[1, "10.00"], [2, "20.00"]]));
    assert_eq!(project.rejects(), json!([[2, "amount", "12.5O"]]));
    assert_eq!(project.states(), ["published", "published"]);
}

#[test]
fn skip_publishes_nothing() {
    let project = with_a_hold();
    project.sluss("skip shop.orders").succeeds();
    assert_eq!(project.orders(), json!([[1, "10.00"]]));
    assert_eq!(project.states(), ["published", "skipped"]);
}

#[test]
fn a_hold_does_not_stop_later_deliveries() {
    let project = with_a_hold();
    project.load("later.csv", "id,amount\n4,40\n").succeeds();
    assert_eq!(project.orders(), json!([[1, "10.00"], [4, "40.00"]]));
    assert_eq!(project.states(), ["published", "held", "published"]);
}

#[test]
fn a_held_file_does_not_stop_the_others_of_its_load() {
    let project = Project::with_sourcefile(CONTRACT);
    project.write("a.csv", "id,amount\n1,x\n");
    project.write("b.csv", "id,amount\n2,2\n");
    project
        .sluss("load shop.orders a.csv b.csv")
        .fails()
        .says(&["a.csv"]);
    assert_eq!(project.orders(), json!([[2, "2.00"]]));
}

#[test]
fn each_hold_can_be_decided_alone_and_a_rebuild_honours_the_decisions() {
    let project = with_a_hold();
    project.load("worse.csv", "id,amount\n4,40\n5,?\n").fails();
    project.sluss("release shop.orders --delivery 3").succeeds();
    assert_eq!(project.states(), ["published", "held", "published"]);
    project.sluss("skip shop.orders --delivery 2").succeeds();

    project.sourcefile(&CONTRACT.replace("(12,2)", "(12,3)"));
    project.sluss("replay shop.orders").succeeds();
    assert_eq!(project.orders(), json!([[1, "10.000"], [4, "40.000"]]));
    assert_eq!(project.states(), ["published", "skipped", "published"]);
}

#[test]
fn a_retry_under_the_same_contract_is_held_again_without_doubling_its_rejects() {
    let project = with_a_hold();
    project.sluss("replay shop.orders --delivery 2").fails();
    project.sluss("load shop.orders bad.csv").fails();
    assert_eq!(project.rejects(), json!([[2, "amount", "12.5O"]]));
    assert_eq!(project.orders(), json!([[1, "10.00"]]));
}

#[test]
fn a_retry_under_a_mended_contract_publishes_every_row() {
    for retry in [
        "replay shop.orders --delivery 2",
        "replay shop.orders",
        "load shop.orders bad.csv",
    ] {
        let project = with_a_hold();
        project.sourcefile(&CONTRACT.replace("Decimal(12,2)", "Varchar"));
        project.sluss(retry).succeeds();
        let expected = json!([[1, "10"], [2, "20"], [3, "12.5O"]]);
        assert_eq!(project.orders(), expected, "{retry}");
        assert_eq!(project.states()[..2], ["published", "published"], "{retry}");
        assert_eq!(project.rejects(), json!([]), "{retry}");
    }
}

#[test]
fn retrying_a_published_delivery_adds_nothing() {
    let project = with_a_hold();
    project.sluss("replay shop.orders --delivery 1").fails();
    assert_eq!(project.orders(), json!([[1, "10.00"]]));
}

#[test]
fn skip_withdraws_a_published_delivery_with_its_children() {
    let project = Project::new();
    for id in 1..=3 {
        let record = json!({"id": id, "tags": [id * 10]});
        project
            .load(&format!("{id}.json"), record.to_string())
            .succeeds();
    }
    project.sluss("skip shop.orders --delivery 2").succeeds();
    assert_eq!(project.orders(), json!([[1], [3]]));
    assert_eq!(project.table("shop.orders__tags"), json!([[10], [30]]));
    assert_eq!(project.states(), ["published", "skipped", "published"]);
    assert_eq!(project.raw().len(), 3);
}

#[test]
fn withdrawing_the_only_delivery_leaves_no_rows() {
    let project = Project::new();
    project.load("a.csv", "id\n1\n").succeeds();
    project.sluss("skip shop.orders --delivery 1").succeeds();
    assert_eq!(project.orders(), json!([]));
}

#[test]
fn a_row_with_too_many_cells_is_a_reject() {
    let project = Project::new();
    let outcome = project.load("a.csv", "id,note\n1,a\n2,b,c\n");
    outcome.fails().says(&["row 2 has 3 cells"]);
    project.sluss("release shop.orders").succeeds();
    assert_eq!(project.orders(), json!([[1, "a"]]));
    assert_eq!(
        project.rows("select record from shop.orders__rejects"),
        json!([["2,b,c"]])
    );
}

#[test]
fn withdrawing_a_delivery_undoes_its_widening_and_lets_it_be_loaded_again() {
    let project = Project::new();
    project.load("a.csv", "id\n1\n").succeeds();
    project.load("b.csv", "id,colour\nx,red\n").succeeds();
    project.sluss("skip shop.orders --delivery 2").succeeds();
    assert_eq!(project.orders(), json!([[1]]));

    project.sluss("load shop.orders b.csv").succeeds();
    assert_eq!(project.orders(), json!([["1", null], ["x", "red"]]));
}

#[test]
fn a_mended_file_does_not_release_the_held_one() {
    let project = with_a_hold();
    project
        .load("bad.csv", "id,amount\n2,20\n3,12.50\n")
        .succeeds();
    assert_eq!(
        project.orders(),
        json!([[1, "10.00"], [2, "20.00"], [3, "12.50"]])
    );
    assert_eq!(project.states(), ["published", "held", "published"]);
}
