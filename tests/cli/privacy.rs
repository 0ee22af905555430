//! Excluded fields stop at Raw, and sensitive values stay out of profiles and messages.

use serde_json::json;

use crate::support::Kind::Text;
use crate::support::{Project, Route, Sheet, pick};

const PRIVATE: &str = "anna@example.com";

#[test]
fn an_excluded_field_is_in_raw_alone_even_when_its_record_is_rejected() {
    let rows = json!([["1", PRIVATE], ["x", PRIVATE]]);
    let sheet = Sheet::new(&[("id", Text), ("email", Text)], rows);
    for route in Route::all() {
        let project = Project::with_sourcefile(
            "
            maxRejectedPercent: 50
            fields: [{ fieldKey: id, dataType: Integer }, { fieldKey: email, excludeField: true }]",
        );
        project
            .deliver(route, &sheet)
            .succeeds()
            .never_shows(PRIVATE);
        assert_eq!(project.orders(), json!([[1]]));
        assert_eq!(project.rejects(), json!([[2, "id", "x"]]));
        assert!(project.stores("raw", PRIVATE));
        for zone in ["landing", "trusted", "profile", "published", "state"] {
            assert!(!project.stores(zone, PRIVATE), "{zone}");
        }
    }
}

#[test]
fn an_excluded_object_or_list_makes_no_column_and_no_table() {
    let project = Project::with_sourcefile(
        "
        onDrift: evolve
        fields:
          - { fieldKey: contact, level: OBJECT, excludeField: true }
          - { fieldKey: copies, level: LIST, excludeField: true }",
    );
    let record = json!({"id": 1, "contact": {"email": PRIVATE}, "copies": [PRIVATE]});
    project.load("a.json", record.to_string()).succeeds();
    assert_eq!(project.table_names(), ["shop.orders"]);
    assert_eq!(project.orders(), json!([[1]]));
}

#[test]
fn a_sensitive_field_is_published_but_its_profile_has_only_counts() {
    let project = Project::with_sourcefile("fields: [{ fieldKey: email, sensitive: true }]");
    project
        .load("a.csv", format!("email\n{PRIVATE}\n\"\"\n"))
        .succeeds();
    assert_eq!(project.orders(), json!([[PRIVATE], [""]]));
    assert_eq!(
        pick(
            &project.report("trace shop.orders --delivery 1 --profile"),
            &[
                "empties",
                "distinct",
                "minimum",
                "maximum",
                "longest",
                "commonest"
            ],
        ),
        json!([[1, 2, null, null, null, null]]),
    );
    assert!(!project.stores("profile", PRIVATE));
}

#[test]
fn no_message_quotes_a_sensitive_value() {
    for (fault, keys, data_type) in [
        ("too long", "", "Varchar(5)"),
        ("a repeated key", "targetMethod: OVERWRITE", "Varchar"),
    ] {
        println!("{fault}");
        let project = Project::with_sourcefile(&format!(
            "{keys}\nfields:
               - {{ fieldKey: email, dataType: {data_type}, keyOrder: 1, sensitive: true }}"
        ));
        let outcome = project.load("a.csv", format!("email\n{PRIVATE}\n{PRIVATE}\n"));
        outcome.fails().says(&["row 2"]).never_shows(PRIVATE);
        project.sluss("--format json trace").never_shows(PRIVATE);
        project.sluss("status").never_shows(PRIVATE);
    }
}

#[test]
fn a_field_that_is_excluded_later_leaves_the_table() {
    let project = Project::new();
    project
        .load("a.csv", format!("id,email\n1,{PRIVATE}\n"))
        .succeeds();
    project.sourcefile("fields: [{ fieldKey: id }, { fieldKey: email, excludeField: true }]");
    project
        .load("b.csv", format!("id,email\n2,{PRIVATE}\n"))
        .succeeds();
    assert_eq!(project.orders(), json!([[1], [2]]));
}

#[test]
fn a_repeated_or_respelled_header_is_as_private_as_its_field() {
    let file = format!("id,tax_id,tax_id,TaxId\n1,{PRIVATE},{PRIVATE},{PRIVATE}\n");
    for (flag, columns) in [("excludeField", 1), ("sensitive", 4)] {
        let project = Project::with_sourcefile(&format!(
            "onDrift: evolve\nfields: [{{ fieldKey: tax_id, {flag}: true }}]"
        ));
        project.load("a.csv", &file).succeeds();
        assert_eq!(project.columns("shop.orders").len(), columns);
        assert_eq!(project.stores("published", PRIVATE), flag == "sensitive");
        assert!(!project.stores("profile", PRIVATE));
    }
}

#[test]
fn an_excluded_path_is_excluded_in_a_flat_file_too() {
    let project = Project::with_sourcefile(
        "onDrift: evolve\nfields: [{ fieldKey: id }, { path: to.email, excludeField: true }]",
    );
    let file = format!("id,to.email,to__email\n1,{PRIVATE},{PRIVATE}\n");
    project.load("a.csv", file).succeeds().says(&["excluded"]);
    assert_eq!(project.orders(), json!([[1]]));
}

#[test]
fn a_repeated_header_follows_a_field_that_is_excluded_later() {
    let project = Project::new();
    let file = format!("id,ssn,ssn,phone_2\n1,{PRIVATE},{PRIVATE},x\n");
    project.load("a.csv", file).succeeds();
    project.sourcefile(
        "
        onDrift: evolve
        fields: [{ fieldKey: ssn, excludeField: true }, { fieldKey: phone, excludeField: true }]",
    );
    project.load("b.csv", "id\n2\n").succeeds();
    assert_eq!(project.orders(), json!([[1, "x"], [2, null]]));
}

#[test]
fn a_file_whose_header_could_hide_a_private_field_is_held() {
    for flag in ["excludeField", "sensitive"] {
        let project = Project::with_sourcefile(&format!(
            "onDrift: evolve\nfields: [{{ fieldKey: email, {flag}: true }}]"
        ));
        let is_held = |file: String| {
            let outcome = project.load("a.csv", file).fails();
            outcome.says(&["held", "email"]).never_shows(PRIVATE);
        };
        is_held(format!("1,{PRIVATE}\n2,{PRIVATE}\n"));
        project.load("b.csv", "id,email\n1,x\n").succeeds();
        is_held(format!("3,{PRIVATE}\n4,{PRIVATE}\n"));
        is_held(format!("id,\n5,{PRIVATE}\n"));
        project.load("c.csv", "id,colour\n6,red\n").succeeds();
        for zone in ["trusted", "profile", "published", "state"] {
            assert!(!project.stores(zone, PRIVATE), "{zone}");
        }
    }
}

#[test]
fn an_object_with_an_excluded_field_never_turns_into_text() {
    let project = Project::with_sourcefile("fields: [{ path: to.email, excludeField: true }]");
    let record = json!({"id": 1, "to": {"email": PRIVATE}}).to_string();
    project.load("a.json", &record).succeeds();
    project.sourcefile("maxRejectedPercent: 50");
    let mixed = format!("{record}\n{}", json!({"id": 2, "to": "nobody"}));
    project.load("b.jsonl", mixed).succeeds();
    project.sluss("replay shop.orders").succeeds();
    assert!(!project.stores("published", PRIVATE));
}
