//! Keys become columns, and those that collide stay apart.

use std::collections::BTreeMap;

use serde_json::json;

use crate::support::Kind::{Integer, Text};
use crate::support::{Project, Route, Sheet};

/// The column of each value in the one row that was delivered.
fn columns_by_value(project: &Project) -> BTreeMap<i64, String> {
    let row = project.orders()[0].take();
    let values = row.as_array().unwrap().iter();
    let values = values.map(|value| value.as_i64().unwrap());
    values.zip(project.columns("shop.orders")).collect()
}

#[test]
fn a_column_is_its_key_in_lower_snake_case() {
    let keys = [
        "Order ID",
        "unitPrice",
        "Amount (SEK)",
        "År",
        "客户",
        "select",
    ];
    let sheet = Sheet::new(&keys.map(|key| (key, Integer)), json!([[1, 2, 3, 4, 5, 6]]));
    for route in Route::all() {
        let project = Project::new();
        project.deliver(route, &sheet).succeeds();
        assert_eq!(
            project.columns("shop.orders"),
            [
                "order_id",
                "unit_price",
                "amount_sek",
                "år",
                "客户",
                "select"
            ],
        );
        assert_eq!(project.orders(), sheet.rows);
    }
}

#[test]
fn colliding_json_keys_get_the_same_columns_in_either_order() {
    let forwards = r#"{"Ref":1,"ref":2,"a__b":3,"a":{"b":4},"år":5,"är":6}"#;
    let backwards = r#"{"är":6,"år":5,"a":{"b":4},"a__b":3,"ref":2,"Ref":1}"#;
    let (project, other) = (Project::new(), Project::new());
    project.load("a.json", forwards).succeeds();
    other.load("a.json", backwards).succeeds();
    assert_eq!(columns_by_value(&project).len(), 6);
    assert_eq!(columns_by_value(&project), columns_by_value(&other));

    project.load("b.json", backwards).succeeds();
    let row = [1, 2, 3, 4, 5, 6];
    assert_eq!(project.orders(), json!([row, row]));
    project.assert_pyiceberg_agrees();
}

#[test]
fn colliding_columns_get_the_same_names_in_either_order() {
    let mut keys = ["Ref", "ref", "a b", "a-b", "år", "är"].map(|key| (key, Integer));
    let forwards = Sheet::new(&keys, json!([[1, 2, 3, 4, 5, 6]]));
    keys.reverse();
    let backwards = Sheet::new(&keys, json!([[6, 5, 4, 3, 2, 1]]));
    for route in Route::all() {
        let (project, other) = (Project::new(), Project::new());
        project.deliver(route, &forwards).succeeds();
        other.deliver(route, &backwards).succeeds();
        assert_eq!(columns_by_value(&project).len(), 6);
        assert_eq!(columns_by_value(&project), columns_by_value(&other));
    }
}

#[test]
fn a_column_keeps_its_name_when_a_rival_arrives() {
    let project = Project::new();
    project.load("a.csv", "Ref\n1\n").succeeds();
    project.load("b.csv", "ref,Ref\n20,2\n").succeeds();
    assert_eq!(project.orders(), json!([[1, null], [2, 20]]));
    assert_eq!(project.columns("shop.orders")[0], "ref");
}

#[test]
fn a_key_matches_in_spite_of_case_and_outer_spaces() {
    let project = Project::new();
    project.load("a.json", r#"{"city":"Lund"}"#).succeeds();
    project.load("b.json", r#"{" CITY ":"Umeå"}"#).succeeds();
    assert_eq!(project.orders(), json!([["Lund"], ["Umeå"]]));
}

#[test]
fn repeated_empty_and_very_long_headers_lose_no_cell() {
    let long = "x".repeat(400);
    let project = Project::new();
    let file = format!("a,a,,%,{long}1,{long}2\n1,2,3,4,5,6\n");
    project.load("a.csv", file).succeeds();
    let columns = columns_by_value(&project);
    assert!(columns.keys().copied().eq(1..=6), "{columns:?}");
    assert_eq!(
        [&columns[&1], &columns[&2], &columns[&3]],
        ["a", "a_2", "column_3"]
    );
    assert!(
        columns.values().all(|name| name.len() <= 255),
        "{columns:?}"
    );
}

#[test]
fn a_technical_name_in_a_file_is_an_ordinary_field() {
    let sheet = Sheet::new(
        &[("__row", Integer), ("__file", Text)],
        json!([[7, "mine"]]),
    );
    for route in Route::files() {
        let project = Project::new();
        project.deliver(route, &sheet).succeeds();
        assert_eq!(
            project.rows("from shop.orders"),
            json!([[7, "mine", 1, 1, route.file_name("orders")]]),
        );
    }
}

#[test]
fn a_list_named_rejects_stays_apart_from_the_rejects() {
    let project = Project::new();
    project
        .load("a.json", r#"{"id":1,"rejects":["dented"]}"#)
        .succeeds();
    let tables = project.table_names();
    assert_eq!(tables.len(), 2);
    assert_ne!(tables[1], "shop.orders__rejects");
    assert_eq!(project.table(&tables[1]), json!([["dented"]]));
}

#[test]
fn quotes_and_escapes_in_names_stay_text() {
    let name = "it's \"å\" b+c%20 [1]*.json";
    let project = Project::new();
    project
        .load(name, r#"{"a\"; --":"it's","../b":["x"]}"#)
        .succeeds();
    assert_eq!(
        project.rows("from shop.orders"),
        json!([["it's", 1, 1, name]])
    );
    assert_eq!(project.table("shop.orders__b"), json!([["x"]]));
}

#[test]
fn the_case_of_a_sources_name_does_not_count() {
    let project = Project::new();
    project.load("a.csv", "id\n1\n").succeeds();
    project.write("b.csv", "id\n2\n");
    project.sluss("load Shop.ORDERS b.csv").succeeds();
    assert_eq!(project.orders(), json!([[1], [2]]));
}

#[test]
fn a_header_or_a_value_that_looks_like_sql_stays_text() {
    let sql = r#"x'); DROP TABLE shop.orders; --"#;
    let header = r#"a" FROM shop.orders; SELECT 1 AS "b"#;
    let sheet = Sheet::new(
        &[(header, Text), ("${id} $1 ?", Text)],
        json!([[sql, "$1"]]),
    );
    for route in Route::files() {
        let project = Project::with_sourcefile(&format!(
            "targetMethod: OVERWRITE\nonDrift: evolve\nfields: [{{ fieldKey: '{header}', keyOrder: 1 }}]"
        ));
        project.deliver(route, &sheet).succeeds();
        assert_eq!(
            project.columns("shop.orders"),
            ["a_from_shop_orders_select_1_as_b", "id_1"]
        );
        assert_eq!(project.orders(), sheet.rows);
    }
}
