//! Holds, repeats and replays, where the order of deliveries decides the result.

use serde_json::json;

use crate::support::Project;

const BAD: &str = "id,v\n,none\n";

fn with_method(method: &str) -> String {
    format!("targetMethod: {method}\nonDrift: evolve\nfields: [{{ fieldKey: id, keyOrder: 1 }}]")
}

#[test]
fn files_that_have_waited_give_what_they_would_have_given_at_once() {
    for (method, names, expected) in [
        (
            "LATEST VERSION",
            ["a.csv", "b.csv", "a.csv"],
            json!([[1, "A"]]),
        ),
        (
            "CHANGES ONLY",
            ["a.csv"; 3],
            json!([[1, "A"], [1, "B"], [1, "A"]]),
        ),
    ] {
        let project = Project::with_sourcefile(&with_method(method));
        project.load("bad.csv", BAD).fails();
        for (name, value) in names.into_iter().zip(["A", "B", "A"]) {
            project.load(name, format!("id,v\n1,{value}\n")).fails();
        }
        project.sluss("skip shop.orders").succeeds();
        assert_eq!(project.orders(), expected);
    }
}

#[test]
fn a_file_sent_again_supersedes_a_held_one_between() {
    let project = Project::with_sourcefile(&with_method("OVERWRITE"));
    project.load("a.csv", "id,v\n1,A\n").succeeds();
    project.load("b.csv", BAD).fails();
    project.load("a.csv", "id,v\n1,A\n").succeeds();
    assert_eq!(project.states(), ["published", "superseded", "published"]);
}

#[test]
fn nothing_is_left_waiting_once_the_method_is_not_keyed() {
    let project = Project::with_sourcefile(&with_method("LATEST VERSION"));
    project.load("a.csv", BAD).fails();
    project.load("b.csv", BAD).fails();
    project.load("c.csv", "id,v\n1,C\n").fails();
    project.sourcefile(&with_method("TRANSACTION"));
    project.sluss("skip shop.orders --delivery 1").fails();
    assert_eq!(project.states(), ["skipped", "held", "published"]);
}

#[test]
fn a_delivery_that_was_added_after_an_overwrite_stays_through_a_rebuild() {
    let project = Project::with_sourcefile("targetMethod: OVERWRITE");
    project.load("a.csv", "id\n1\n").succeeds();
    project.load("b.csv", "id\n2\n").succeeds();
    project.sluss("skip shop.orders --delivery 1").succeeds();
    project.sourcefile("targetMethod: TRANSACTION");
    project.sluss("replay shop.orders --delivery 1").succeeds();
    project.load("c.csv", "id\nx\n").succeeds();
    assert_eq!(project.orders(), json!([["1"], ["2"], ["x"]]));
}

#[test]
fn deliveries_go_on_after_a_replay_that_has_failed() {
    let fields = |required| {
        format!(
            "fields: [{{ fieldKey: id }}, {{ fieldKey: v, dataType: Varchar, required: {required} }}]"
        )
    };
    let project = Project::with_sourcefile(&fields(false));
    project.load("a.csv", "id,v\n1,\n").succeeds();
    project.sourcefile(&fields(true));
    project.sluss("replay shop.orders").fails();
    project.load("b.csv", "id,v\n2,B\n").succeeds();
    assert_eq!(project.orders(), json!([[1, null], [2, "B"]]));
}

#[test]
fn a_repeat_can_be_replayed_under_a_method_that_makes_it_count() {
    let project = Project::new();
    for (name, value) in [("a.csv", "A"), ("b.csv", "B"), ("a.csv", "A")] {
        project.load(name, format!("id,v\n1,{value}\n")).succeeds();
    }
    project.sluss("replay shop.orders --delivery 3").succeeds();
    assert_eq!(project.states(), ["published", "published", "repeat"]);
    project.sourcefile(&with_method("LATEST VERSION"));
    project.sluss("replay shop.orders --delivery 3").succeeds();
    assert_eq!(project.orders(), json!([[1, "A"]]));
}

#[test]
fn a_release_covers_only_what_the_hold_has_told() {
    let project = Project::with_sourcefile(
        "targetMethod: OVERWRITE\nonDrift: hold\nfields: [{ fieldKey: id, dataType: Integer }]",
    );
    let ids = String::from_iter((0..200).map(|id| format!("{id}\n")));
    project.load("a.csv", format!("id\n{ids}")).succeeds();
    project
        .load("b.csv", "id,new\n1,a\nx,a\n")
        .fails()
        .says(&["new"]);
    let both = [
        "1 of 2 rows breaks",
        "also: it would overwrite 200 rows with 1",
    ];
    project.sluss("release shop.orders").fails().says(&both);
    assert_eq!(
        project.rows("select count(*) from shop.orders"),
        json!([[200]])
    );
    project.sluss("release shop.orders").succeeds();
    assert_eq!(project.orders(), json!([[1]]));
}
