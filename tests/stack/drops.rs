//! A file put in Landing becomes a table with no further command.

use std::thread;

use serde_json::json;

use crate::stack::{SHARED, Stack, assert_same_tables, example, read};
use crate::support::{Project, pick};

#[test]
fn dropped_files_give_the_tables_of_a_local_run_and_pyiceberg_reads_them() {
    let (stack, local) = (Stack::deploy(example(), ""), example());
    for (source, name) in [("customers", "customers.csv"), ("orders", "orders.jsonl")] {
        let content = read(&local, &format!("data/{name}"));
        stack.drop_file(&format!("shop/{source}/{name}"), content);
        local
            .sluss(&format!("load shop.{source} data/{name}"))
            .succeeds();
    }

    stack.await_rows(&local.table_names(), 1);
    assert_same_tables(&stack, &local);
    stack.assert_pyiceberg_agrees();
    assert_eq!(
        stack.raw("shop/orders/"),
        [read(&local, "data/orders.jsonl")]
    );
    stack.await_empty_landing("");
}

#[test]
fn an_unmatched_file_waits_in_raw_until_a_pattern_matches_it() {
    let stack = Stack::deploy(Project::new(), "");
    stack.drop_file("in/sales_2027-01.csv", "id\n1\n");
    stack.await_that("status shows the file", || {
        let status = stack.sluss("status").stderr;
        status.contains("(in/sales_2027-01.csv) is unmatched")
    });
    stack.await_empty_landing("");
    assert_eq!(stack.raw("sluss/unmatched/"), [b"id\n1\n"]);

    stack.sourcefile(
        "filenamePattern: sales_{month}
rawZonePath: sales/[YYYY]
trustedZonePath: sales/[YYYY]
enableEncryption: true",
    );
    stack.sluss("apply --yes").succeeds();
    stack.sluss("replay shop.orders").succeeds();
    stack.drop_file("in/sales_2027-02.csv", "id\n2\n");
    stack.await_rows(&["shop.orders"], 2);
    assert_eq!(stack.orders(), json!([[1, "2027-01"], [2, "2027-02"]]));
    assert_eq!(stack.raw("sales/"), [b"id\n2\n"]);

    for bucket in ["Raw", "Trusted", "Profile", "Published", "State"] {
        let keys = stack.encryption_keys(&format!("{bucket}Bucket"));
        assert_eq!(
            keys,
            [Some(stack.output("KmsKey").to_owned())].into(),
            "{bucket}"
        );
    }
}

#[test]
fn a_key_is_decoded_once() {
    let stack = &*SHARED;
    stack.drop_file("keys/odd/year=2027/å b+c%20.csv", "id\n1\n");
    // What decoding twice would find.
    stack.drop_file("keys/odd/year=2027/å b c .csv", "id\n2\n");

    stack.await_rows(&["keys.odd"], 2);
    let trace = stack.report("trace keys.odd");
    for (name, id) in [("å b+c%20.csv", 1), ("å b c .csv", 2)] {
        let delivery = &trace
            .iter()
            .find(|row| row["name"] == format!("year=2027/{name}"))
            .unwrap()["delivery"];
        let rows = stack.rows(&format!(
            "select id from keys.odd where __delivery = {delivery}"
        ));
        assert_eq!(rows, json!([[id]]));
    }
    stack.await_empty_landing("keys/");
}

#[test]
fn two_hundred_files_dropped_at_once_on_ten_sources_each_arrive_once() {
    let stack = Stack::deploy(Project::new(), "--parameter MaximumConcurrency=4");
    thread::scope(|scope| {
        for source in 0..10 {
            let stack = &stack;
            scope.spawn(move || {
                for file in 0..20 {
                    let content = format!("source,file\n{source},{file}\n");
                    stack.drop_file(&format!("many/s{source}/{file}.csv"), content);
                }
            });
        }
    });

    let tables = Vec::from_iter((0..10).map(|source| format!("many.s{source}")));
    stack.await_rows(&tables, 20);
    stack.await_empty_landing("");
    for (source, table) in tables.iter().enumerate() {
        let rows = stack.rows(&format!("select source, file from {table} order by file"));
        assert_eq!(
            rows,
            json!(Vec::from_iter((0..20).map(|file| [source, file])))
        );
        let states = pick(&stack.report(&format!("trace {table}")), &["state"]);
        assert_eq!(states, json!(vec![["published"]; 20]));
    }
}
