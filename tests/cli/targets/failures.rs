//! Whatever goes wrong, the tables go on, and the copy catches up with each row once.

use std::fs;
use std::net::TcpListener;

use super::*;
use crate::support::{Outcome, text};

fn load_with(shop: &Shop, failpoints: &str, id: u32) -> Outcome {
    shop.write("next.json", order(id, "a", &["x", "y"]));
    let mut load = shop.command("load shop.orders next.json");
    Outcome::of(load.env("FAILPOINTS", failpoints))
}

fn go_down(shop: &Shop) {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
    let address = closed.unwrap().to_string();
    shop.reach(&shop.url().replace(shop.warehouse.address(), &address));
}

fn counts(shop: &Shop) -> String {
    shop.sql("select count(*), (select count(*) from shop.orders__lines) from shop.orders")
}

#[test]
fn a_server_that_is_down_fails_the_command_and_holds_nothing_up() {
    let shop = Shop::new(KEYED_WITH_LINES);
    let password = shop.warehouse.password();
    shop.load("a.json", order(1, "a", &["x"])).succeeds();
    go_down(&shop);
    let behind = ["shop.orders: the copy is behind", "connecting to 127.0.0.1"];
    for outcome in [
        shop.load("b.json", order(2, "a", &[])),
        shop.sluss("replay shop.orders"),
    ] {
        outcome.fails().says(&behind).never_shows(password);
    }
    assert_eq!(shop.states(), ["published"; 2]);
    shop.sluss("status").succeeds().says(&behind);
    shop.sluss("check")
        .fails()
        .says(&["warehouse: connecting to"]);
    assert!(!shop.stores("", password));

    shop.reach(&shop.url());
    shop.sluss("load shop.orders b.json")
        .succeeds()
        .prints(&["a repeat"]);
    shop.assert_copied();
    shop.sluss("status").succeeds().never_shows("behind");
}

#[test]
fn a_copy_that_is_killed_shows_nothing_of_the_commit() {
    let shop = Shop::new(KEYED_WITH_LINES);
    load_with(&shop, "", 1).succeeds();
    assert_eq!(load_with(&shop, "copy::crash=return", 2).status, None);
    assert_eq!(counts(&shop), "1|2");
    load_with(&shop, "", 2).succeeds();
    shop.assert_copied();
}

#[test]
fn a_commit_whose_reply_is_lost_is_not_made_twice() {
    let shop = Shop::new("");
    for id in 1..=2 {
        (load_with(&shop, "copy::lost_reply=1*return->off", id).succeeds()).says(&["trying again"]);
    }
    assert_eq!(counts(&shop), "2|4");
}

#[test]
fn a_gap_leads_to_a_reload() {
    let shop = Shop::new("");
    load_with(&shop, "", 1).succeeds();
    let stood_at = shop.report("tables");
    go_down(&shop);
    load_with(&shop, "", 2).fails();
    for table in stood_at {
        let url = text(&table["metadataLocation"]);
        fs::remove_file(url.trim_start_matches("file://")).unwrap();
    }
    shop.reach(&shop.url());
    shop.sluss("apply").succeeds();
    shop.assert_copied();

    shop.sql("drop schema _sluss cascade");
    load_with(&shop, "", 3).succeeds();
    shop.assert_copied();
}

#[test]
fn loads_at_once_into_a_new_warehouse_copy_each_row_once() {
    let shop = Shop::new("");
    let second = shop
        .read("definitions/orders.yaml")
        .replace("orders", "returns");
    shop.write("definitions/returns.yaml", second);
    shop.sluss("apply --yes").succeeds();
    let commands = (0..6).map(|id| {
        shop.write(&format!("{id}.json"), order(id, "a", &["x"]));
        format!(
            "load shop.{} {id}.json",
            ["orders", "returns"][id as usize % 2]
        )
    });
    for outcome in shop.at_once(commands) {
        outcome.succeeds();
    }
    assert_eq!(counts(&shop), "3|3");
    shop.assert_copied();
}

#[test]
fn a_copy_that_is_turned_on_later_is_brought_up_by_apply() {
    let shop = Shop::new("");
    shop.sourcefile("");
    load_with(&shop, "", 1).succeeds();
    shop.sluss("check").succeeds().prints(&["warehouse: works"]);
    shop.declare("");
    shop.sluss("check").succeeds();
    assert_eq!(shop.sql("select to_regnamespace('shop')"), "");
    shop.sluss("apply --yes").succeeds();
    shop.assert_copied();

    go_down(&shop);
    load_with(&shop, "", 2).fails();
    shop.sourcefile("");
    shop.sluss("apply --yes").succeeds();
    assert_eq!(counts(&shop), "1|2");
}

#[test]
fn check_finds_a_missing_right_and_owning_two_schemas_is_enough() {
    let shop = Shop::new("");
    let (writer, database) = (&shop.writer, shop.sql("select current_database()"));
    shop.sql(&format!(
        "revoke create on database {database} from {writer}"
    ));
    (shop.sluss("check").fails()).says(&["permission denied", "CREATE on the database"]);
    shop.sql(&format!(
        "create schema _sluss authorization {writer}; create schema shop authorization {writer}"
    ));
    shop.sluss("check").succeeds();
    load_with(&shop, "", 1).succeeds();
}

#[test]
fn settings_that_cannot_work_are_refused() {
    let project = Project::with_sourcefile("targetFormat: table");
    let check = |words| project.sluss(words).refuses_to_start();
    check("check").says(&["orders.yaml:4", "needs a warehouse"]);
    project.write("sluss.yaml", "warehouse: { type: duckdb, url: a.duckdb }");
    check("check").says(&["needs path", "takes no url"]);
    project.write("sluss.yaml", "warehouse: { type: duckdb, path: a.duckdb }");
    check("--stack prod check --offline").says(&["a stack cannot have a DuckDB file"]);
}
