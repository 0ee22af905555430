//! The SQL that users can write, and what they are told when it fails.

use sluss_lake::{Catalogued, RowSink, Value, query};
use sluss_spec::records::{TableEntry, Zone};
use sluss_spec::{Error, Result};

use crate::project::{Project, shop, table};

#[test]
fn queries_take_all_their_usual_forms() {
    let project = Project::with_orders();
    for (sql, expected) in [
        (
            "FROM Shop.ORDERS select item order by __row desc, item limit 2",
            "tea,jam",
        ),
        (
            "select __row from shop.orders order by item, __row desc",
            "2,3,1",
        ),
        (
            "with t as (from \"shop\".\"orders\") select count(*) from t;",
            "3",
        ),
        ("/* a; b */ select ';' -- c; d\n;; -- e;", ";"),
        ("select $$;$$, e'\\';' -- the end", ";|';"),
        ("values (1), (2)", "1,2"),
        ("select 1 as query, 'query(' -- query(", "1|query("),
        ("pivot shop.orders on item using sum(__row);", "2|4"),
        ("pivot shop.orders on item in ('tea') using sum(__row)", "4"),
        ("unpivot (select 1 a, 2 b) on a, b", "a|1,b|2"),
        (
            "select column_name, max from (summarize shop.orders)",
            "item|tea,__row|3",
        ),
    ] {
        assert_eq!(project.rows(sql).join(","), expected, "{sql}");
    }
    assert_eq!(project.rows("summarize shop.orders").len(), 2);
    assert!(project.rows("describe shop.orders")[1].starts_with("__row|BIGINT|YES"));
}

#[test]
fn the_catalogue_lists_tables_that_the_query_does_not_name() {
    let project = Project::with_orders();
    let listed = [r#"memory|shop|orders|["item","__row"]|["VARCHAR","BIGINT"]|false"#];
    for sql in ["show all tables", "SHOW TABLES;", "describe"] {
        assert_eq!(project.rows(sql), listed, "{sql}");
    }
    assert_eq!(project.rows("show tables from shop"), ["orders"]);
    let columns = project.rows("select table_name, column_name from information_schema.columns");
    assert_eq!(columns, ["orders|item", "orders|__row"]);
}

#[test]
fn a_table_whose_name_is_computed_never_reads_as_empty() {
    let project = Project::with_orders();
    project.refusal("from histogram('shop.ord' || 'ers', item) -- show");
}

#[test]
fn tables_that_a_query_does_not_name_are_not_read() {
    let mut project = Project::with_orders();
    project.tables.extend((0..2_000).map(|number| Catalogued {
        system: shop(),
        entry: TableEntry {
            name: format!("orders{number}"),
            rows: 0,
            metadata: Zone::Published.at("not/there"),
        },
    }));
    assert_eq!(project.rows("select count(*) from shop.orders"), ["3"]);
    assert!(project.query("from shop.orders7").is_err());
}

#[test]
fn names_are_text() {
    let mut project = Project::new();
    let columns = [
        (10, "a\"; b'", "Integer"),
        (11, "file_row_number", "Integer"),
        (12, "名前.x", "Integer"),
        (13, "field_10", "Integer"),
    ];
    project.append(&table("köp-2027", &columns), &["1|2|3|4"]);
    let sql = "from shop.\"köp-2027\"";
    assert_eq!(project.query(sql).unwrap().names, columns.map(|c| c.1));
    assert_eq!(project.rows(sql), ["1|2|3|4"]);
}

#[test]
fn repeated_column_names_are_kept() {
    let answer = Project::new().query("select 1 a, 2 a, 3 A, 1 + 1").unwrap();
    assert_eq!(answer.names, ["a", "a", "A", "(1 + 1)"]);
}

#[test]
fn errors_speak_of_the_users_own_sql() {
    let project = Project::with_orders();
    let unknown = project.refusal("select iten from shop.orders").to_string();
    assert!(
        unknown.contains("LINE 1: select iten from shop.orders\n"),
        "{unknown}"
    );
    let syntax = project.refusal("selec 1");
    assert_eq!(
        syntax.message,
        "Parser Error: syntax error at or near \"selec\""
    );
    let cast = project
        .refusal("select item::int from shop.orders")
        .to_string();
    assert!(cast.contains("'tea'") && !cast.contains("#1"), "{cast}");
    for sql in [
        "select ?",
        "select $name",
        "select '\0'",
        "",
        "-- nothing",
        "select 'open",
    ] {
        project.refusal(sql);
    }
}

#[test]
fn an_unknown_table_names_the_nearest() {
    let project = Project::with_orders();
    for sql in [
        "from shop.ordrs",
        "from shp.orders",
        "from orders",
        "pivot shop.order on a",
    ] {
        let error = project.refusal(sql).to_string();
        assert!(
            error.contains("did you mean shop.orders? sluss tables"),
            "{error}"
        );
    }
}

#[test]
fn a_failure_after_many_rows_is_reported() {
    let sql = "select if(range < 400000, range, error('too far')) from range(500000)";
    let refusal = Project::new().refusal(sql);
    assert!(refusal.message.contains("too far"), "{refusal}");
}

#[test]
fn an_endless_result_streams_until_the_sink_fails() {
    struct Closing(u32);
    impl RowSink for Closing {
        fn columns(&mut self, _: &[String]) -> Result<()> {
            Ok(())
        }

        fn row(&mut self, _: &[Value]) -> Result<()> {
            self.0 = self.0.checked_sub(1).ok_or(Error::transient("closed"))?;
            Ok(())
        }
    }
    let sql = "from range(1000000000000000)";
    let result = query(&Project::new().platform, &[], sql, &mut Closing(10_000));
    assert_eq!(result, Err(Error::transient("closed")));
}

#[test]
fn statistics_in_the_files_do_not_bend_answers() {
    let mut project = Project::new();
    let long = "z".repeat(200);
    let columns = [(10, "f", "Float"), (11, "s", "Varchar")];
    project.append(&table("t", &columns), &["1|a", &format!("NaN|{long}")]);
    assert_eq!(
        project.rows("select f from shop.t where f = 'nan'"),
        ["NaN"]
    );
    assert_eq!(project.rows("select f from shop.t where f > 2"), ["NaN"]);
    assert_eq!(project.rows("select max(f) from shop.t"), ["NaN"]);
    assert_eq!(project.rows("select max(s) from shop.t"), [long]);

    project.append(&table("t", &[(12, "f", "Integer")]), &["5"]);
    assert_eq!(project.rows("from shop.t"), ["NULL", "NULL", "5"]);
    assert_eq!(project.rows("select count(f), min(f) from shop.t"), ["1|5"]);
}
