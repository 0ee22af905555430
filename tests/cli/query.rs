//! `sluss query`: its output formats and its sandbox.

use std::fs;
use std::io::Read;

use serde_json::json;

use crate::support::{Outcome, Project};

fn printed(format: &str, sql: &str) -> String {
    let project = Project::new();
    let outcome = Outcome::of(project.command("query --format").args([format, sql]));
    assert_eq!(outcome.stderr, "");
    outcome.succeeds().stdout
}

#[test]
fn json_keeps_the_order_of_columns_and_every_digit() {
    let sql = "select 9007199254740993 as z, 12345678901234567.80 as y, null as x, true as w,
               timestamp '2027-01-02 03:04:05.000006' as v, 'å\"' as u, [1, null] as t";
    assert_eq!(
        json!(Project::new().records(sql)).to_string(),
        concat!(
            r#"[{"z":9007199254740993,"y":"12345678901234567.80","x":null,"w":true,"#,
            r#""v":"2027-01-02 03:04:05.000006","u":"å\"","t":[1,null]}]"#,
        ),
    );
}

#[test]
fn csv_tells_null_from_empty_text() {
    let sql = "select null as a, '' as b, 'NULL' as c, 'x,\"y\"\nz' as \"d,e\", 1.50 as f";
    assert_eq!(
        printed("csv", sql),
        "a,b,c,\"d,e\",f\n,\"\",NULL,\"x,\"\"y\"\"\nz\",1.50\n"
    );
}

#[test]
fn a_table_shows_a_header_and_each_row() {
    let table = printed(
        "table",
        "from (values ('Växjö', 1.50), ('Lund', 20)) t(city, size)",
    );
    let cells = |line: &str| {
        let words = line.split(|letter: char| !letter.is_alphanumeric() && letter != '.');
        words
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join(" ")
    };
    let lines: Vec<_> = table
        .lines()
        .map(cells)
        .filter(|line| !line.is_empty())
        .collect();
    assert_eq!(lines[..3], ["city size", "Växjö 1.50", "Lund 20.00"]);
}

#[test]
fn no_rows_is_an_empty_array_or_a_header() {
    assert_eq!(printed("json", "select 1 as a where false").trim(), "[]");
    assert_eq!(printed("csv", "select 1 as a where false"), "a\n");
}

#[test]
fn a_reader_may_stop_early() {
    let project = Project::new();
    let mut command = project.command("--format csv query");
    let mut child = command.arg("from range(1000000)").spawn().unwrap();
    child
        .stdout
        .take()
        .unwrap()
        .read_exact(&mut [0; 10])
        .unwrap();
    let outcome = Outcome::from(child.wait_with_output().unwrap());
    assert_eq!(outcome.succeeds().stderr, "");
}

#[test]
fn tables_of_different_systems_can_be_joined() {
    let project = Project::new();
    project
        .load("orders.csv", "person,total\n1,5\n1,7\n2,1\n")
        .succeeds();
    project.write(
        "people.json",
        r#"[{"id":1,"name":"Anna"},{"id":2,"name":"Bo"}]"#,
    );
    project.sluss("load crm.people people.json").succeeds();
    assert_eq!(
        project.rows(
            "select name, sum(total) from shop.orders join crm.people on id = person
             group by all order by name"
        ),
        json!([["Anna", 12], ["Bo", 1]]),
    );
}

#[test]
fn sql_that_fails_exits_with_1_and_prints_no_result() {
    let project = Project::new();
    project.load("a.csv", "id\n1\n").succeeds();
    for (sql, cause) in [
        ("selec 1", "syntax"),
        ("from shop.ordres", "ordres"),
        ("select colour from shop.orders", "colour"),
        ("select ('x' || id)::int from shop.orders", "x1"),
    ] {
        assert_eq!(project.query(sql).fails().says(&[cause]).stdout, "");
    }
}

#[test]
fn a_query_reads_only_tables_and_writes_nothing() {
    let project = Project::new();
    project.load("a.csv", "id\n1\n").succeeds();
    project.write(".env", "TOKEN=made-up-token\n");
    let raw = project.files("raw").remove(0);
    for sql in [
        "from read_text('.env')",
        "from 'a.csv'",
        "from glob('*')",
        &format!("from read_blob('{}')", raw.display()),
        "copy shop.orders to 'written'",
        "export database 'written'",
        "attach 'written' as other",
        "delete from shop.orders",
        "drop view shop.orders",
        "set enable_external_access = true",
        "select 1; select 2",
    ] {
        project.query(sql).fails().never_shows("made-up-token");
    }
    assert!(!fs::exists(project.folder().join("written")).unwrap());
    assert_eq!(project.orders(), json!([[1]]));
}

#[test]
fn a_table_whose_first_delivery_is_held_says_so() {
    for file in ["id\nx\n", "other\n1\n"] {
        let project = Project::with_sourcefile("fields: [{ fieldKey: id, dataType: Integer }]");
        project.load("a.csv", file).fails();
        let outcome = project.query("from shop.orders").fails();
        outcome.says(&["a.csv", "is held", "sluss trace shop.orders --delivery 1"]);
        project.query("from shop.other").fails().never_shows("held");
    }
}
