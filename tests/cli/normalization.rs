//! `targetNormalization`: nested values as JSON columns, or with a table for each object.

use serde_json::json;

use crate::support::{Project, Route, SAMPLE_BYTES, pick};

const ORDERS: &str = r#"
{"id":7,"customer":{"no":1,"address":{"city":"Lund"},"phones":["a","b"]},"lines":[{"sku":"x","box":{"size":2}}]}
{"id":8,"customer":null,"lines":[{"sku":"y","box":null},{"sku":"z","box":{"size":3}}]}
{"id":9,"customer":{"no":2,"address":null,"phones":["c"]},"lines":[]}
"#;

#[test]
fn none_keeps_nested_values_as_json_with_every_digit() {
    let project = Project::with_sourcefile("targetNormalization: single");
    let (object, list) = (r#"{"amt":12345678901234567.890,"x":"å\n"}"#, "[1.10, null]");
    let file = format!("{{\"id\":1,\"a\":{object},\"b\":{list}}}\n{{\"id\":2,\"a\":null}}");
    project.load("a.jsonl", file).succeeds();
    assert_eq!(project.table_names(), ["shop.orders"]);
    assert_eq!(
        project.orders(),
        json!([[1, object, list], [2, null, null]])
    );
    project.assert_pyiceberg_agrees();
}

#[test]
fn none_takes_an_object_with_any_number_of_keys() {
    let project = Project::with_sourcefile("targetNormalization: NONE");
    let file: String = (0..3000)
        .map(|id| format!("{{\"id\":{id},\"by\":{{\"k{id}\":1}}}}\n"))
        .collect();
    project.load("a.jsonl", file).succeeds();
    assert_eq!(project.orders()[2999], json!([2999, r#"{"k2999":1}"#]));
}

#[test]
fn none_removes_excluded_fields_at_any_depth() {
    for route in Route::nested() {
        let project = Project::with_sourcefile(
            "
            targetNormalization: NONE
            fields:
              - { fieldKey: id }
              - { path: customer.address.city, excludeField: true }
              - { fieldKey: lines, level: LIST }
              - { path: lines.sku, excludeField: true }",
        );
        project.deliver_records(route, ORDERS).succeeds();
        assert_eq!(
            project.orders(),
            json!([
                [
                    7,
                    r#"{"no":1,"address":{},"phones":["a","b"]}"#,
                    r#"[{"box":{"size":2}}]"#
                ],
                [8, null, r#"[{"box":null},{"box":{"size":3}}]"#],
                [9, r#"{"no":2,"address":null,"phones":["c"]}"#, "[]"],
            ]),
        );
        for zone in ["trusted", "profile", "published", "state"] {
            assert!(!project.stores(zone, "Lund"), "{zone}");
        }
    }
}

#[test]
fn none_removes_an_excluded_field_from_old_rows_and_from_json_in_a_cell() {
    let project = Project::with_sourcefile("targetNormalization: NONE");
    let first = r#"{"to":{"taxId":"1","name":"Anna"}}"#;
    project.load("a.json", first).succeeds();
    project
        .sourcefile("targetNormalization: NONE\nfields: [{ path: to.tax_id, excludeField: true }]");
    let second = "to\n\"{\"\"TAX_ID\"\":2,\"\"name\"\":\"\"Bo\"\"}\"\n";
    project.load("b.csv", second).succeeds();
    assert_eq!(
        project.orders(),
        json!([[r#"{"name":"Anna"}"#], [r#"{"name":"Bo"}"#]])
    );
}

#[test]
fn none_reports_a_new_field_beside_declared_ones_and_profiles_no_sensitive_json() {
    let project = Project::with_sourcefile(
        "targetNormalization: NONE\nfields: [{ path: to.email, sensitive: true }]",
    );
    let padding = r#"{"to":{"email":"anna@example.com"}}"#.repeat(SAMPLE_BYTES / 20);
    let file = padding + r#"{"to":{"age":3,"email":"b"}}"#;
    let outcome = project.load("a.jsonl", file.replace("}}", "}}\n"));
    outcome.succeeds().says(&["to.age"]);
    assert_eq!(
        project.rows(r#"select distinct "to" from shop.orders order by 1"#),
        json!([[r#"{"email":"anna@example.com"}"#], [r#"{"email":"b"}"#]]),
    );
    assert!(!project.stores("profile", "anna@"));
}

const CHECKED: &str = "
maxRejectedPercent: 100
onDrift: evolve
fields:
  - { path: customer.no, keyFieldIndicator: true }
  - { path: customer.address.city, required: true }
  - { fieldKey: lines, level: LIST, fields: [{ fieldKey: sku, dataType: Varchar(1) }] }";

#[test]
fn types_keys_and_required_fields_hold_under_every_normalization() {
    let records = r#"
        {"customer":{"no":1,"address":{"city":"Lund"}},"lines":[{"sku":"x"}]}
        {"customer":null,"lines":[]}
        {"customer":{"no":3,"address":null},"lines":[]}
        {"customer":{"no":4,"address":{"city":"Umeå"}},"lines":[{"sku":"x"},{"sku":"long"}]}
        {"customer":{"no":1,"address":{"city":"Lund"}},"lines":[]}
        {"customer":{"no":6,"address":{"city":"Lund"}},"lines":[]}"#;
    for normalization in ["NONE", "LISTS", "LISTS AND OBJECTS"] {
        for route in Route::nested() {
            println!("{normalization}");
            let project = Project::with_sourcefile(&format!(
                "targetMethod: OVERWRITE\ntargetNormalization: {normalization}{CHECKED}"
            ));
            project.deliver_records(route, records).succeeds();
            assert_eq!(
                project.rows("select customer__no from shop.orders order by __row"),
                json!([[1], [6]]),
            );
            let rejects = project.rejects();
            assert_eq!(rejects[0][0], 2);
            assert_eq!(
                rejects.as_array().unwrap()[1..],
                [
                    json!([3, "customer.address.city", null]),
                    json!([4, "lines.sku", "long"]),
                    json!([5, null, null])
                ],
            );
            let outcome = project.deliver_records(route, r#"{"lines":[{"sku":"x"}]}"#);
            outcome.fails().says(&["held", "customer.no"]);
        }
    }
}

#[test]
fn objects_get_tables_with_no_row_for_null() {
    for route in Route::nested() {
        let project = Project::with_sourcefile(
            "
            targetNormalization: lists_objects
            onDrift: evolve
            fields: [{ fieldKey: id, keyOrder: 1 }]",
        );
        project.deliver_records(route, ORDERS).succeeds();
        assert_eq!(project.orders(), json!([[7], [8], [9]]));
        for (table, rows) in [
            ("customer", json!([[7, 1, 1, 0, 1], [9, 2, 3, 0, 2]])),
            ("customer__address", json!([[7, "Lund", 1, 0, 1]])),
            (
                "customer__phones",
                json!([[7, "a", 1, 0, 1], [7, "b", 1, 1, 2], [9, "c", 2, 0, 3]]),
            ),
            ("lines__box", json!([[7, 2, 1, 0, 1], [8, 3, 3, 0, 2]])),
        ] {
            let sql = format!("select * exclude (__delivery, __file) from shop.orders__{table}");
            assert_eq!(project.rows(&sql), rows, "{table}");
        }
        project.assert_pyiceberg_agrees();
    }
}

#[test]
fn a_key_inside_an_object_is_a_column_of_both_tables() {
    let project = Project::with_sourcefile(
        "
        targetNormalization: LISTS AND OBJECTS
        fields:
          - { fieldKey: id, keyOrder: 1 }
          - { path: store.id, keyOrder: 2 }
          - { path: store.city }",
    );
    let record = r#"{"id":7,"store":{"id":70,"city":"Lund"}}"#;
    project.load("a.json", record).succeeds();
    assert_eq!(
        project.rows("select id, store__id from shop.orders"),
        json!([[7, 70]])
    );
    assert_eq!(
        project.rows("select orders__id, id, city from shop.orders__store"),
        json!([[7, 70, "Lund"]]),
    );
}

#[test]
fn a_key_and_a_valid_from_inside_an_object_order_versions_under_every_normalization() {
    let first = r#"
        {"meta":{"id":1,"version":2},"name":"new","to":{"city":"Lund"}}
        {"meta":{"id":2,"version":null},"name":"old","to":{"city":"Umeå"}}"#;
    let second = r#"
        {"meta":{"id":1,"version":1},"name":"old","to":{"city":"Umeå"}}
        {"meta":{"id":2,"version":1},"name":"new","to":null}"#;
    for normalization in ["NONE", "LISTS", "LISTS AND OBJECTS"] {
        for route in Route::nested() {
            let project = Project::with_sourcefile(&format!(
                "
                targetMethod: LATEST VERSION
                targetNormalization: {normalization}
                onDrift: evolve
                fields:
                  - {{ path: meta.id, keyFieldIndicator: true }}
                  - {{ path: meta.version, validFrom: true }}"
            ));
            project.deliver_records(route, first).succeeds();
            project.deliver_records(route, second).succeeds();
            assert_eq!(
                project.rows("select meta__id, meta__version, name from shop.orders order by 1"),
                json!([[1, 2, "new"], [2, 1, "new"]]),
                "{normalization}"
            );
            if normalization == "LISTS AND OBJECTS" {
                assert_eq!(project.table("shop.orders__meta"), json!([[1, 2], [2, 1]]));
                assert_eq!(project.table("shop.orders__to"), json!([[1, "Lund"]]));
            }
        }
    }
}

#[test]
fn objects_find_their_parents_in_a_file_that_is_read_in_parallel() {
    let padding = "x".repeat(200);
    let records = 4 * SAMPLE_BYTES / padding.len() / 2 * 2;
    let record = |id: usize| {
        let to = id.is_multiple_of(2).then(|| json!({"owner": id}));
        format!("{}\n", json!({"id": id, "padding": padding, "to": to}))
    };
    let project = Project::with_sourcefile("targetNormalization: LISTS AND OBJECTS");
    let file: String = (0..records).map(record).collect();
    project.load("a.jsonl", file).succeeds();
    assert_eq!(
        project.rows(
            "select count(*), bool_and(id = owner and t.__row = id / 2 + 1) from shop.orders o
             join shop.orders__to t on t.__parent_row = o.__row"
        ),
        json!([[records / 2, true]]),
    );
}

#[test]
fn another_normalization_builds_the_tables_anew() {
    let project = Project::new();
    let deliver = |id: u64, normalization: &str| {
        project.sourcefile(&format!(
            "onDrift: hold\ntargetNormalization: {normalization}"
        ));
        let record = json!({"to": {"no": id}, "tags": ["a"]});
        project.load("a.json", record.to_string()).succeeds();
        project.assert_pyiceberg_agrees();
        pick(&project.report("tables"), &["name", "rows"])
    };
    deliver(1, "LISTS");
    assert_eq!(deliver(2, "NONE"), json!([["shop.orders", 2]]));
    assert_eq!(project.orders()[0], json!([r#"{"no":1}"#, r#"["a"]"#]));
    assert_eq!(
        deliver(3, "LISTS AND OBJECTS"),
        json!([
            ["shop.orders", 3],
            ["shop.orders__tags", 3],
            ["shop.orders__to", 3]
        ]),
    );
    deliver(4, "LISTS");
    assert_eq!(project.orders(), json!([[1], [2], [3], [4]]));
}
