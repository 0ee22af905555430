//! Objects flatten into their parent, and each list is a table.

use serde_json::json;

use crate::support::{Project, SAMPLE_BYTES, pick};

const ORDERS: &str = r#"
{"id":7,"customer":{"address":{"city":"Lund"}},"lines":[{"sku":"x","tags":["a","b"]},{"sku":"y"}]}
{"id":8,"customer":null,"lines":[]}
{"id":9,"lines":[{"sku":"z","tags":[null,"c"]}]}
"#;

#[test]
fn refuses_to_start_become_columns_and_lists_become_tables() {
    let project = Project::new();
    project.load("a.jsonl", ORDERS).succeeds();
    assert_eq!(
        pick(&project.report("tables"), &["name", "rows"]),
        json!([
            ["shop.orders", 3],
            ["shop.orders__lines", 3],
            ["shop.orders__lines__tags", 4]
        ]),
    );
    assert_eq!(
        project.rows("select id, customer__address__city, __row from shop.orders order by __row"),
        json!([[7, "Lund", 1], [8, null, 2], [9, null, 3]]),
    );
    assert_eq!(
        project.rows("select sku, __parent_row, __index from shop.orders__lines order by __row"),
        json!([["x", 1, 0], ["y", 1, 1], ["z", 3, 0]]),
    );
    assert_eq!(
        project.rows(
            "select sku, value, tag.__index from shop.orders__lines__tags tag
             join shop.orders__lines line on line.__row = tag.__parent_row order by tag.__row"
        ),
        json!([["x", "a", 0], ["x", "b", 1], ["z", null, 0], ["z", "c", 1]]),
    );
    project.assert_pyiceberg_agrees();
}

#[test]
fn a_child_row_carries_its_ancestors_keys() {
    let project = Project::with_sourcefile(
        "
        fields:
          - { fieldKey: id, dataType: Integer, keyOrder: 1 }
          - fieldKey: lines
            fieldAlias: items
            level: LIST
            fields:
              - { fieldKey: sku, dataType: Varchar, keyOrder: 1 }
              - { fieldKey: tags, level: LIST, fields: [{ fieldKey: value, dataType: Varchar }] }",
    );
    project.load("a.jsonl", ORDERS).succeeds();
    assert_eq!(
        project.table("shop.orders__items"),
        json!([[7, "x"], [7, "y"], [9, "z"]]),
    );
    assert_eq!(
        project.table("shop.orders__items__tags"),
        json!([[7, "x", "a"], [7, "x", "b"], [9, "z", null], [9, "z", "c"]]),
    );
}

const KEYED_LINES: &str = "
    maxRejectedPercent: 50
    fields:
      - { fieldKey: id, dataType: Integer, keyOrder: 1 }
      - { fieldKey: lines, level: LIST, fields: [{ fieldKey: id, dataType: Integer }] }";

#[test]
fn a_childs_own_column_keeps_its_name_beside_its_parents_key() {
    let project = Project::with_sourcefile(KEYED_LINES);
    project
        .load("a.json", r#"{"id":7,"lines":[{"id":70}]}"#)
        .succeeds();
    assert_eq!(
        project.rows("select orders__id, id from shop.orders__lines"),
        json!([[7, 70]]),
    );
}

#[test]
fn a_bad_child_rejects_its_whole_record() {
    let project = Project::with_sourcefile(KEYED_LINES);
    let bad = r#"{"id":7,"lines":[{"id":70},{"id":"x"}]}"#;
    let good = r#"{"id":8,"lines":[{"id":80}]}"#;
    project
        .load("a.jsonl", format!("{bad}\n{good}\n"))
        .succeeds();
    assert_eq!(
        project.rows("select id, __row from shop.orders"),
        json!([[8, 2]])
    );
    assert_eq!(
        project.rows("select id, __parent_row from shop.orders__lines"),
        json!([[80, 2]]),
    );
    assert_eq!(project.table("shop.orders__rejects")[0][3], bad);
    assert_eq!(project.rejects(), json!([[1, "lines.id", "x"]]));
}

#[test]
fn children_find_their_parents_in_a_file_that_is_read_in_parallel() {
    let padding = "x".repeat(200);
    let records = 6 * SAMPLE_BYTES / padding.len() / 3 * 3;
    let record = |id: usize| {
        let lines = vec![json!({"owner": id, "tags": [id]}); id % 3];
        format!(
            "{}\n",
            json!({"id": id, "padding": padding, "lines": lines})
        )
    };
    let project = Project::new();
    let file: String = (0..records).map(record).collect();
    project.load("a.jsonl", file).succeeds();
    assert_eq!(
        project.rows(
            "select count(*), bool_and(id = owner and id = value) from shop.orders o
             join shop.orders__lines l on l.__parent_row = o.__row
             join shop.orders__lines__tags t on t.__parent_row = l.__row"
        ),
        json!([[records, true]]),
    );
}

#[test]
fn a_key_of_several_shapes_is_kept_as_text() {
    let project = Project::new();
    let file = "{\"a\":1}\n{\"a\":{\"b\":2}}\n{\"a\":[3]}\n";
    project.load("a.jsonl", file).succeeds();
    assert_eq!(project.orders(), json!([["1"], ["{\"b\":2}"], ["[3]"]]));
}
