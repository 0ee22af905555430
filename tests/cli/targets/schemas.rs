//! Reloads and changes of schema keep what users have built on the tables.

use super::*;

const WITH_SECRET: &str = "onDrift: evolve\nfields: [{ fieldKey: pin, sensitive: true }]";

#[test]
fn views_and_grants_outlive_a_reload_and_a_new_type() {
    let shop = Shop::new(WITH_SECRET);
    let Shop { reader, writer, .. } = &shop;
    shop.load("a.csv", "pin,amount\n1234,1\n").succeeds();
    shop.sql(&format!(
        "create role {reader}_guest; grant usage on schema shop to {reader}_guest;
         grant select on shop.orders, shop.orders__masked to {reader}_guest;
         grant {reader} to {writer};
         set role {reader};
         create view public.amounts with (security_barrier) as select amount from shop.orders;
         create view public.masked as select pin, amount from shop.orders__masked;
         create materialized view public.total as select sum(amount) from public.amounts;
         create unique index on public.total (sum);
         comment on column public.amounts.amount is 'Kept';
         grant select (amount) on public.amounts to {reader}_guest;
         reset role;
         alter default privileges for role {writer} grant select on tables to public"
    ));
    let described = || {
        shop.sql(
            "select relname, relowner::regrole, reloptions, attacl, col_description(c.oid, 1)
             from pg_class c join pg_attribute on attrelid = c.oid and attnum = 1
             where relnamespace = 'public'::regnamespace order by 1",
        )
    };
    let before = described();

    shop.sluss("replay shop.orders").succeeds();
    shop.load("b.csv", "pin,amount,added\n1,2.5,x\n").succeeds();
    assert_eq!(described(), before);
    assert_eq!(shop.sql("table public.total"), "3.5");
    assert_eq!(
        shop.sql_as(reader, "select * from public.masked order by 2"),
        "|1.0\n|2.5"
    );
    let as_guest = |query| shop.sql_as(&format!("{reader}_guest"), query);
    assert_eq!(as_guest("select max(amount) from public.amounts"), "2.5");
    assert_eq!(as_guest("select max(added) from shop.orders"), "x");
    assert_eq!(as_guest("select max(added) from shop.orders__masked"), "x");
    assert_eq!(as_guest("table public.total"), "denied");
}

#[test]
fn a_view_that_cannot_follow_is_named_and_left_as_it_is() {
    let shop = Shop::new("");
    shop.load("a.csv", "amount\n1\n").succeeds();
    shop.sql(&format!(
        "set role {}; create view public.total as select sum(amount) from shop.orders",
        shop.reader
    ));
    (shop.load("b.csv", "amount\nmany\n").fails()).says(&["public.total", "GRANT"]);
    shop.sql(&format!("grant {} to {}", shop.reader, shop.writer));
    (shop.sluss("apply").fails()).says(&["the view public.total cannot follow"]);
    assert_eq!(shop.sql("table public.total"), "1");
    shop.sql("drop view public.total");
    shop.sluss("apply").succeeds();
    shop.assert_copied();
}

#[test]
fn a_renamed_column_keeps_its_views() {
    let fields = |alias: &str| {
        format!(
            "fields: [{{ fieldKey: id, keyOrder: 1, fieldAlias: {alias} }}, \
             {{ fieldKey: pin, sensitive: true }}]"
        )
    };
    let shop = Shop::new(&fields("number"));
    shop.load("a.csv", "id,pin\n1,1\n").succeeds();
    shop.sql(
        "create view public.plain as select number from shop.orders;
         create view public.masked as select number from shop.orders__masked",
    );
    shop.declare(&fields("serial"));
    shop.load("b.csv", "id,pin\n2,2\n").succeeds();
    shop.assert_copied();
    for view in ["public.plain", "public.masked"] {
        assert_eq!(shop.sql(&format!("select sum(number) from {view}")), "3");
    }
    assert_eq!(
        shop.sql_as(&shop.reader, "select sum(serial) from shop.orders"),
        "3"
    );
}

#[test]
fn a_dropped_column_or_table_is_emptied_while_a_view_uses_it_and_goes_afterwards() {
    let shop = Shop::new(WITH_SECRET);
    let record = r#"{"pin": 1, "used": 2, "idle": 3, "lines": [4], "tags": [5]}"#;
    shop.load("a.json", record).succeeds();
    shop.sql(
        "create view public.uses as
         select count(used) as values, (select count(*) from shop.orders__lines) from shop.orders;
         alter table shop.orders add mine text",
    );
    shop.declare("fields: [{ fieldKey: pin, sensitive: true }]");
    shop.sluss("replay shop.orders").succeeds();
    let tables =
        || shop.sql("select tablename from pg_tables where schemaname = 'shop' order by 1");
    assert_eq!(shop.sql("table public.uses"), "0|0");
    assert_eq!(
        shop.columns_of("shop.orders"),
        "pin bigint, used bigint, mine text"
    );
    assert_eq!(tables(), "orders\norders__lines");

    shop.sql("drop view public.uses");
    shop.load("b.json", r#"{"pin": 2}"#).succeeds();
    assert_eq!(shop.columns_of("shop.orders"), "pin bigint, mine text");
    assert_eq!(shop.columns_of("shop.orders__masked"), "pin bigint");
    assert_eq!(tables(), "orders");
    assert_eq!(
        shop.sql_as(&shop.reader, "select count(*) from shop.orders__masked"),
        "2"
    );
}

#[test]
fn a_changed_key_is_followed() {
    let keyed_on = |key: &str| {
        format!(
            "targetMethod: OVERWRITE\nonDrift: evolve\nfields: [{{ fieldKey: {key}, keyOrder: 1 }}]"
        )
    };
    let shop = Shop::new(&keyed_on("a"));
    shop.load("a.csv", "a,b\n1,1\n2,1\n").succeeds();
    shop.declare(&keyed_on("b"));
    shop.load("b.csv", "a,b\n,1\n,2\n").succeeds();
    shop.assert_copied();
}

#[test]
fn a_table_that_sluss_has_not_made_is_left_alone() {
    let shop = Shop::new("");
    let writer = &shop.writer;
    shop.sql(&format!(
        "set role {writer}; create schema shop; create table shop.orders as select 'mine' as id"
    ));
    shop.sluss("check").fails().says(&["Sluss has not made"]);
    (shop.load("a.csv", "id\n1\n").fails()).says(&["shop.orders that Sluss has not made"]);
    assert_eq!(shop.sql("table shop.orders"), "mine");

    shop.sql("drop table shop.orders");
    shop.sluss("apply").succeeds();
    shop.sql("alter table shop.orders rename to backup");
    shop.load("b.csv", "id\n2\n").succeeds();
    shop.assert_copied();
    assert_eq!(shop.sql("select id from shop.backup"), "1");
}

#[test]
fn another_project_does_not_overwrite_the_copy() {
    let shop = Shop::new("");
    shop.load("a.csv", "id\n1\n").succeeds();
    let other = Project::new();
    for name in [".env", "sluss.yaml", "definitions/orders.yaml"] {
        other.write(name, shop.read(name));
    }
    (other.load("a.csv", "id\n2\n").fails()).says(&["another project's or stack's shop.orders"]);
    shop.assert_copied();
    shop.sql("drop table shop.orders");
    other.sluss("apply").succeeds();
    assert_eq!(shop.sql("select id from shop.orders"), "2");
}
