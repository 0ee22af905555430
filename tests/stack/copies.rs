//! The publish function keeps copies as a local run does, also with no time for a whole one.

use crate::stack::Stack;
use crate::support::{Database, Project};

const NO_TIME: &str = "--parameter WorkSeconds=0 --parameter MaximumConcurrency=2";
const FIELDS: &str = "
targetMethod: LATEST VERSION
onDrift: evolve
fields:
  - { fieldKey: id, dataType: Integer, keyOrder: 1, description: The number }
  - { fieldKey: email, sensitive: true }";
const DELIVERIES: [(&str, &str); 2] = [
    (
        "a.json",
        r#"{"id": 1, "email": "a@example.com", "total": 1.5, "lines": [{"sku": "å"}, {"sku": "b"}]}
           {"id": 2, "email": null, "total": 2.5, "lines": []}"#,
    ),
    (
        "b.json",
        r#"{"id": 1, "email": "b@example.com", "total": 3.5, "lines": [{"sku": "c"}]}"#,
    ),
];
const CONTENTS: &str = "
    select * from shop.orders order by id;
    select * from shop.orders__masked order by id;
    select * from shop.orders__lines order by __delivery, __row;
    select table_name, column_name, data_type, numeric_scale from information_schema.columns
    where table_schema in ('shop', '_sluss') order by 1, 2;
    select pg_get_constraintdef(oid), col_description(conrelid, 1) from pg_constraint
    where connamespace = 'shop'::regnamespace order by 1, 2";

fn deliver(project: &Project) {
    for (name, content) in DELIVERIES {
        project.load(name, content).succeeds();
    }
}

#[test]
fn a_table_copy_on_the_stack_equals_the_local_one() {
    let [(local, local_copy), (deployed, stack_copy)] = [(); 2].map(|()| {
        let project = Project::with_sourcefile(&format!("targetFormat: TABLE{FIELDS}"));
        let warehouse = Database::new();
        project.write(".env", format!("DWH_URL={}\n", warehouse.url));
        let settings = "warehouse: { type: postgresql, url: '${secret:DWH_URL}' }";
        project.write("sluss.yaml", settings);
        (project, warehouse)
    });
    let stack = Stack::deploy(deployed, NO_TIME);
    deliver(&local);
    deliver(&stack);

    assert_eq!(
        stack_copy.run("select sum(total) from shop.orders"),
        "6.0\n"
    );
    assert_eq!(stack_copy.run(CONTENTS), local_copy.run(CONTENTS));
    let log = serde_json::json!(stack.log()).to_string();
    assert!(!log.contains(stack_copy.password()));
}

/// A load fails unless the function may write, move and delete the files.
#[test]
fn a_json_copy_on_the_stack_replaces_its_files() {
    let project = Project::with_sourcefile(&format!("targetFormat: JSON{FIELDS}"));
    let stack = Stack::deploy(project, NO_TIME);
    deliver(&stack);
    let lines = stack
        .objects("PublishedBucket", "shop/orders__lines/json/")
        .concat();
    let row: crate::support::Row = serde_json::from_slice(&lines).unwrap();
    assert_eq!([row], *stack.records("from shop.orders__lines"));
}
