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
