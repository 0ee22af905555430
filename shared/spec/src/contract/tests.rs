use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::{Contract, Layout};
use crate::definitions::Sourcefile;

const NORMALIZATIONS: [&str; 3] = ["NONE", "LISTS", "LISTS AND OBJECTS"];

fn layouts(normalization: &str, fields: Value) -> Vec<Layout> {
    let sourcefile: Sourcefile = serde_json::from_value(json!({
        "system": "shop",
        "sourceFilename": "orders",
        "targetNormalization": normalization,
        "fields": fields,
    }))
    .unwrap();
    let (before, source) = (Contract::default(), &sourcefile.source_filename);
    let contract = before.declare(&sourcefile).settle(&before, source);
    contract.unwrap().layouts(source)
}

fn classified() -> Value {
    json!([
        { "fieldKey": "day", "keyFieldIndicator": true },
        { "fieldKey": "to", "level": "OBJECT", "sensitive": true, "fieldDomain": "Contact" },
        { "path": "to.no", "keyOrder": 2 },
        { "fieldKey": "shop", "keyOrder": 1 },
        { "fieldKey": "lines", "level": "LIST" },
        { "path": "lines.note", "sensitive": true },
    ])
}

#[test]
fn the_key_is_the_same_under_every_normalization() {
    for normalization in NORMALIZATIONS {
        let Layout { table, key, .. } = layouts(normalization, classified()).remove(0);
        let names = key.iter().map(|column| &table.columns[*column].name);
        assert_eq!(Vec::from_iter(names), ["shop", "to__no", "day"]);
    }
}

#[test]
fn classification_reaches_inner_fields_inherited_keys_and_json() {
    let expected = [
        "orders.to__no:Contact orders.to:Contact orders.lines:",
        "orders.to__no:Contact orders__lines.to__no:Contact orders__lines.note:",
        "orders.to__no:Contact orders__to.no:Contact orders__lines.to__no:Contact orders__lines.note:",
    ];
    for (normalization, expected) in NORMALIZATIONS.into_iter().zip(expected) {
        let mut sensitive = Vec::new();
        for Layout { table, .. } in layouts(normalization, classified()) {
            for column in table.columns.into_iter().filter(|column| column.sensitive) {
                let domain = column.domain.unwrap_or_default();
                sensitive.push(format!("{}.{}:{domain}", table.name, column.name));
            }
        }
        assert_eq!(sensitive.join(" "), expected);
    }
}

/// Fields whose keys collide in every way, each with its path as its description.
fn fields() -> impl Strategy<Value = Vec<Value>> {
    let key = prop_oneof!["[aA_ ]{1,4}", "__row|rejects|a__a", "x{250}[ab]"];
    let paths = proptest::collection::btree_set(proptest::collection::vec(key, 1..4), 1..12);
    paths.prop_map(|paths| {
        let is_leaf = |path: &&Vec<String>| {
            (paths.iter()).all(|other| other == *path || !other.starts_with(path))
        };
        let field = |(path, order): (&Vec<String>, u32)| {
            let (path, order) = (path.join("."), order * (order % 2));
            json!({ "path": path, "description": path, "keyOrder": order })
        };
        paths.iter().filter(is_leaf).zip(1..).map(field).collect()
    })
}

proptest! {
    #![proptest_config(Config {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn names_are_distinct_and_do_not_depend_on_order(fields in fields()) {
        for normalization in NORMALIZATIONS {
            let names = |fields: Value| {
                let mut names = BTreeSet::new();
                for Layout { table, .. } in layouts(normalization, fields) {
                    let distinct = BTreeSet::from_iter(table.columns.iter().map(|c| &c.name));
                    assert_eq!(distinct.len(), table.columns.len());
                    for column in table.columns {
                        assert!(names.insert((table.name.clone(), column.name, column.description)));
                    }
                }
                names
            };
            let backwards = fields.iter().rev().cloned().collect();
            prop_assert_eq!(names(fields.clone().into()), names(backwards));
        }
    }
}
