//! Each delivery's profile.

use serde_json::json;

use crate::support::Kind::{Decimal, Text};
use crate::support::{Project, Route, Sheet, pick, text};

const PROFILE: &str = "trace shop.orders --delivery 1 --profile";

#[test]
fn a_profile_describes_each_column() {
    let rows = json!([
        ["1.50", "Växjö"],
        ["10.00", ""],
        [null, "Växjö"],
        ["-2.50", null]
    ]);
    let sheet = Sheet::new(&[("price", Decimal(2)), ("city", Text)], rows);
    for route in Route::all() {
        let project = Project::new();
        project.deliver(route, &sheet).succeeds();
        let profile = project.report(PROFILE);
        assert_eq!(
            pick(
                &profile,
                &[
                    "column", "nulls", "empties", "distinct", "minimum", "maximum"
                ]
            ),
            json!([
                ["price", 1, 0, 3, "-2.50", "10.00"],
                ["city", 1, 1, 2, "", "Växjö"]
            ]),
        );
        assert_eq!(profile[0]["mean"].as_f64(), Some(3.0));
        assert_eq!(
            pick(&profile[1..], &["shortest", "longest"]),
            json!([[0, 5]])
        );
        assert!(text(&profile[1]["commonest"]).contains("Växjö"));
    }
}

#[test]
fn a_profile_covers_child_tables_and_only_accepted_rows() {
    let project = Project::with_sourcefile(
        "
        maxRejectedPercent: 50
        fields: [{ fieldKey: id, dataType: Integer }, { fieldKey: sizes, level: LIST }]",
    );
    let file = r#"[{"id":1,"sizes":[2,3]},{"id":"x","sizes":[99]}]"#;
    project.load("a.json", file).succeeds();
    assert_eq!(
        pick(
            &project.report(PROFILE),
            &["table", "column", "type", "maximum"]
        ),
        json!([
            ["shop.orders", "id", "Integer", "1"],
            ["shop.orders__sizes", "value", "Integer", "3"]
        ]),
    );
}

#[test]
fn a_field_can_be_left_out_of_the_profile() {
    let project = Project::with_sourcefile(
        "fields: [{ fieldKey: id }, { fieldKey: note, excludeFromProfiling: true }]",
    );
    project.load("a.csv", "id,note\n1,x\n").succeeds();
    assert_eq!(pick(&project.report(PROFILE), &["column"]), json!([["id"]]));
    assert_eq!(project.orders(), json!([[1, "x"]]));
}

#[test]
fn the_profiler_can_be_turned_off() {
    let project = Project::with_sourcefile("enableProfiler: false");
    project.load("a.csv", "id\n1\n").succeeds();
    assert!(project.files("profile").is_empty());
    project.sluss(PROFILE).fails().says(&["enableProfiler"]);
}
