//! Declared contracts, and the `contract` command that writes one.

use serde_json::json;

use crate::support::Kind::{Integer, Text};
use crate::support::{Project, Route, Sheet, pick};

#[test]
fn declared_fields_set_the_columns_names_types_and_order() {
    let project = Project::with_sourcefile(
        r#"
        fields:
          - { fieldKey: Zip, fieldAlias: postcode, dataType: Varchar }
          - { fieldKey: total, dataType: "Decimal(12,2)" }
          - { fieldKey: note, dataType: Varchar, emptyAsNull: true }
          - { fieldKey: day, dataType: Date, dateFormat: MM/DD/YYYY }
          - { fieldKey: count }
          - { fieldKey: absent, dataType: Integer }"#,
    );
    let file = "count,day,note,total,Zip\n3,03/04/2026,\"\",5,11122\n";
    project.load("a.csv", file).succeeds();
    assert_eq!(
        project.columns("shop.orders"),
        ["postcode", "total", "note", "day", "count", "absent"],
    );
    assert_eq!(
        project.orders(),
        json!([["11122", "5.00", null, "2026-03-04", 3, null]])
    );
}

#[test]
fn null_in_a_key_or_a_required_field_is_a_reject() {
    let rows = json!([
        [1, "a", null],
        [null, "b", "x"],
        [3, null, "x"],
        [4, "", "x"]
    ]);
    let sheet = Sheet::new(&[("id", Integer), ("name", Text), ("note", Text)], rows);
    for route in Route::all() {
        let project = Project::with_sourcefile(
            "
            maxRejectedPercent: 50
            fields:
              - { fieldKey: id, dataType: Integer, keyOrder: 1 }
              - { fieldKey: name, dataType: Varchar, required: true }
              - { fieldKey: note, dataType: Varchar }",
        );
        project.deliver(route, &sheet).succeeds();
        assert_eq!(project.orders(), json!([[1, "a", null], [4, "", "x"]]));
        assert_eq!(
            project.rejects(),
            json!([[2, "id", null], [3, "name", null]])
        );
    }
}

#[test]
fn a_delivery_without_a_key_or_a_required_column_is_always_held() {
    for rule in ["keyOrder: 1", "required: true"] {
        for route in Route::files() {
            let project = Project::with_sourcefile(&format!(
                "maxRejectedPercent: 100\nfields: [{{ fieldKey: id }}, {{ fieldKey: sku, {rule} }}]"
            ));
            let outcome = project.deliver(route, &Sheet::of_ids([1]));
            outcome.fails().says(&["held", "sku"]);
            project.sluss("release shop.orders").fails().says(&["sku"]);
            assert_eq!(project.states(), ["held"]);
        }
    }
}

#[test]
fn a_changed_alias_renames_the_column_for_old_rows_too() {
    let project = Project::with_sourcefile("fields: [{ fieldKey: id, dataType: Integer }]");
    project.load("a.csv", "id\n1\n").succeeds();
    project.sourcefile("fields: [{ fieldKey: id, fieldAlias: number, dataType: Integer }]");
    project.load("b.csv", "id\n2\n").succeeds();
    assert_eq!(
        project.rows("select number from shop.orders order by 1"),
        json!([[1], [2]])
    );
    project.assert_pyiceberg_agrees();
}

#[test]
fn declaring_an_inferred_column_as_text_gives_old_rows_as_they_were_written() {
    let project = Project::new();
    project.load("a.csv", "version\n1.1\n1.10\n").succeeds();
    project.sourcefile("fields: [{ fieldKey: version, dataType: Varchar }]");
    project.load("b.csv", "version\n2\n").succeeds();
    assert_eq!(project.orders(), json!([["1.1"], ["1.10"], ["2"]]));
}

#[test]
fn a_replay_that_fails_leaves_the_old_tables() {
    let project = Project::new();
    project.load("a.csv", "id\n1\n").succeeds();
    project.load("b.csv", "id\nx\n").succeeds();
    project.sourcefile("fields: [{ fieldKey: id, dataType: Integer }]");
    project.sluss("replay shop.orders").fails().says(&["b.csv"]);
    assert_eq!(project.orders(), json!([["1"], ["x"]]));
}

#[test]
fn a_printed_contract_passes_check_and_loads_the_same_rows() {
    let records = r##"
        {"Order ID":1,"no":"007","007":1.50,"Ref":true,"ref":"2027-01-02","a: b":null,"#":"x"}
        {"Order ID":2,"to":{"city":"Lund"},"lines":[{"at":"2027-01-02T03:04:05Z","tags":["a"]}]}
        {"Order ID":3,"${var:x}":1,"":2,"none":[],"nothing":{}}"##;
    let inferred = Project::new();
    inferred.load("a.jsonl", records).succeeds();
    let contract = inferred.sluss("contract shop.orders").succeeds().stdout;

    let declared = Project::new();
    declared.write("definitions/orders.yaml", contract);
    declared.sluss("check").succeeds();
    declared
        .load("a.jsonl", records)
        .succeeds()
        .never_shows("lacks");
    assert_eq!(declared.table_names(), inferred.table_names());
    for table in inferred.table_names() {
        let sql = format!("from {table} order by __row");
        assert_eq!(declared.records(&sql), inferred.records(&sql));
    }
}

#[test]
fn a_printed_contract_can_be_adopted_in_place() {
    let project = Project::new();
    project.load("a.csv", "id;price\n1;2,50\n").succeeds();
    let contract = project.sluss("contract shop.orders").succeeds().stdout;
    project.write("definitions/orders.yaml", contract);
    project.load("b.csv", "id;price\n2;3\n").succeeds();
    project.load("c.csv", "id;price\nthree;4\n").fails();
    assert_eq!(project.orders(), json!([[1, "2.50"], [2, "3.00"]]));
}

#[test]
fn a_contract_is_inferred_from_samples_without_loading_them() {
    let project = Project::new();
    project.write("a.csv", "id,size\n1,4\n");
    project.write("b.json", r#"{"id":2,"size":2.65,"day":"2027-01-02"}"#);
    let outcome = project.sluss("contract shop.orders a.csv b.json");
    project.write("definitions/orders.yaml", outcome.succeeds().stdout);
    assert!(project.report("trace").is_empty());

    project.sluss("load shop.orders a.csv").succeeds();
    assert_eq!(
        project.types("shop.orders"),
        ["BIGINT", "DECIMAL(18,2)", "DATE"]
    );
    assert_eq!(pick(&project.report("tables"), &["rows"]), json!([[1]]));
}
