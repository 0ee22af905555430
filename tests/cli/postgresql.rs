//! Full exports from a real PostgreSQL.

use serde_json::json;

use crate::support::{Project, Proxy, pick, text};

fn with_orders(sql: &str) -> Project {
    let project = Project::new();
    project.database().run(sql);
    project
}

#[test]
fn every_common_type_arrives_exactly() {
    let cases = [
        ("bigint", "-9223372036854775808", json!(i64::MIN)),
        ("numeric(30,10)", "-0.0000000001", json!("-0.0000000001")),
        (
            "numeric",
            "12345678901234567.89",
            json!("12345678901234567.89"),
        ),
        ("real", "0.1", json!(0.1)),
        ("float8", "NaN", json!("NaN")),
        ("boolean", "yes", json!(true)),
        ("date", "0001-01-01", json!("0001-01-01")),
        ("time", "24:00", json!("24:00:00")),
        (
            "timestamp",
            "1969-12-31 23:59:59.5",
            json!("1969-12-31 23:59:59.500000"),
        ),
        (
            "timestamptz",
            "2027-01-02 10:00+02",
            json!("2027-01-02 08:00:00+00:00"),
        ),
        ("char(4)", "å", json!("å   ")),
        ("text", "12", json!("12")),
        ("bytea", "\\x00ff", json!("\\x00ff")),
        ("jsonb", "{\"a\": 1.10}", json!("{\"a\": 1.10}")),
        ("int[]", "{1,NULL}", json!("[1,null]")),
        ("interval", "1 mon 2 days", json!("1 mon 2 days")),
    ];
    let columns = cases.iter().enumerate();
    let columns: Vec<_> = columns
        .map(|(index, (kind, value, _))| format!("'{value}'::{kind} as c{index}"))
        .collect();
    let project = with_orders(&format!(
        "create table orders as select {}; insert into orders default values",
        columns.join(", ")
    ));
    project.sluss("run").succeeds();
    let nulls = vec![(); cases.len()];
    assert_eq!(project.orders(), json!([cases.map(|case| case.2), nulls]));
    project.assert_pyiceberg_agrees();
}

#[test]
fn values_with_no_counterpart_are_rejected_by_name() {
    let project = with_orders(
        "create table orders (day date, at timestamptz, amount numeric(5,2), free numeric);
         insert into orders values ('2027-01-02', null, 1, 1.5), ('infinity', null, 1, 1),
           (null, '-infinity', 1, 1), (null, null, 'NaN', 1), (null, null, 1, 'NaN')",
    );
    project
        .sluss("run")
        .fails()
        .says(&["4 of 5 rows", "day", "infinity"]);
    assert_eq!(
        project.rejects(),
        json!([
            [2, "day", "infinity"],
            [3, "at", "-infinity"],
            [4, "amount", "NaN"],
            [5, "free", "NaN"]
        ]),
    );
    project.sluss("release shop.orders").succeeds();
    assert_eq!(
        project.orders(),
        json!([["2027-01-02", null, "1.00", "1.5"]])
    );
}

#[test]
fn a_late_value_widens_a_numeric_that_has_no_scale() {
    let project = with_orders(
        "create table orders as select 4::numeric as size from generate_series(1, 300000);
         insert into orders values (2.6)",
    );
    project.sluss("run").succeeds();
    assert_eq!(
        project.rows("select size, count(*) from shop.orders group by all order by size"),
        json!([["2.6", 1], ["4.0", 300_000]]),
    );
}

#[test]
fn a_run_replaces_the_table_with_the_sources_present_rows() {
    let project = with_orders(
        "create table orders (id int primary key, note text);
         insert into orders values (1, 'kept'), (2, 'old'), (3, 'deleted')",
    );
    let checksums = || project.rows("select __checksum from shop.orders order by id");
    project.sluss("run").succeeds();
    let before = checksums();
    project
        .database()
        .run("update orders set note = 'new' where id = 2; delete from orders where id = 3");
    project.sluss("run").succeeds();

    assert_eq!(project.orders(), json!([[1, "kept"], [2, "new"]]));
    let after = checksums();
    assert_eq!(before[0], after[0]);
    assert_ne!(before[1], after[1]);
    assert!(project.files("landing").is_empty());
    assert!(project.stores("raw", "deleted"));
    assert_eq!(
        pick(
            &project.report("status"),
            &["export", "run", "state", "rows", "delivery"]
        ),
        json!([
            ["shop.orders", 1, "succeeded", 3, 1],
            ["shop.orders", 2, "succeeded", 2, 2]
        ]),
    );
}

#[test]
fn technical_columns_come_last() {
    let project = with_orders("create table orders as select 1 as id");
    project.sluss("run").succeeds();
    let row = project.records("from shop.orders").remove(0);
    assert_eq!(
        Vec::from_iter(row.keys()),
        [
            "id",
            "__scheduledAt",
            "__exportedAt",
            "__checksum",
            "__delivery",
            "__row"
        ],
    );
    let instant = |value| text(value).parse::<jiff::Timestamp>().unwrap();
    assert!(instant(&row["__scheduledAt"]) <= instant(&row["__exportedAt"]));
}

#[test]
fn the_key_and_the_comments_are_taken_into_the_contract() {
    let project = with_orders(
        "create table orders (id int primary key, note text);
         comment on column orders.note is 'What the buyer wrote';
         insert into orders values (1, 'x')",
    );
    project.sluss("run").succeeds();
    let contract = project.sluss("contract shop.orders").succeeds().stdout;
    assert!(contract.contains("keyOrder: 1"), "{contract}");
    assert!(contract.contains("What the buyer wrote"), "{contract}");
    assert!(project.stores("published", "What the buyer wrote"));

    project.write("definitions/orders.yaml", contract);
    project.sluss("run").succeeds();
    assert_eq!(project.orders(), json!([[1, "x"]]));
}

#[test]
fn an_empty_table_is_delivered_at_first_and_held_later() {
    let project = with_orders("create table orders (id int)");
    project.sluss("run").succeeds();
    assert_eq!(project.types("shop.orders"), ["BIGINT"]);
    project.database().run("insert into orders values (1)");
    project.sluss("run").succeeds();
    project.database().run("truncate orders");
    project.sluss("run").fails().says(&["held"]);
    assert_eq!(project.orders(), json!([[1]]));
}

#[test]
fn run_takes_one_export_or_all_and_goes_on_past_a_failure() {
    let project =
        with_orders("create table orders as select 1 as id; create table items as select 2 as id");
    project.export("items", "");
    project.export("absent", "");
    project.sluss("run shop.items").succeeds();
    assert_eq!(project.table_names(), ["shop.items"]);
    project.sluss("run shop").fails().says(&["shop.absent"]);
    assert_eq!(project.table_names(), ["shop.items", "shop.orders"]);
}

#[test]
fn eight_runs_of_one_export_at_once_leave_one_copy() {
    let project = with_orders("create table orders as select generate_series(1, 3) as id");
    for outcome in project.at_once(vec!["run".to_owned(); 8]) {
        outcome.succeeds();
    }
    assert_eq!(project.orders(), json!([[1], [2], [3]]));
}

/// Publishes one row, then grows the source to `rows` of a kilobyte each.
fn with_unexported_rows(rows: usize) -> Project {
    let project = with_orders("create table orders as select 1 as id, 'x' as padding");
    project.sluss("run").succeeds();
    let grow = format!("insert into orders select generate_series(2, {rows}), repeat('x', 1000)");
    project.database().run(&grow);
    project
}

const COUNTS: &str = "select count(*), count(distinct id) from shop.orders";

#[test]
fn a_dropped_connection_moves_nothing_and_the_next_run_gives_every_row() {
    // The larger table is read in several ranges, of which only one is cut.
    for rows in [1_000, 20_000] {
        let project = with_unexported_rows(rows);
        let tables = project.report("tables");
        let proxy = Proxy::cutting(project.database(), 1, 400_000);
        project.connect_to(&proxy.url);
        project.export("orders", "retries: 0");

        project
            .sluss("run")
            .fails()
            .says(&["shop.orders", "connection"]);
        assert_eq!(project.report("tables"), tables);
        assert_eq!(project.states(), ["published"]);
        assert_eq!(project.files("raw").len(), 1);

        project.sluss("run").succeeds();
        assert_eq!(project.rows(COUNTS), json!([[rows, rows]]));
        assert!(project.files("landing").is_empty());
        assert_eq!(
            pick(&project.report("status"), &["state", "delivery"]),
            json!([["succeeded", 1], ["failed", null], ["succeeded", 2]]),
        );
    }
}

#[test]
fn a_dropped_connection_is_retried_within_the_run() {
    let project = with_unexported_rows(1_000);
    let proxy = Proxy::cutting(project.database(), 1, 400_000);
    project.connect_to(&proxy.url);
    project.sluss("run").succeeds();
    assert_eq!(proxy.cuts_left(), 0);
    assert_eq!(project.rows(COUNTS), json!([[1_000, 1_000]]));
    assert_eq!(project.states(), ["published", "published"]);
}
