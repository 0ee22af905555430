//! No value is lost or bent on its way to a table.

use serde_json::json;

use crate::support::Kind::{Decimal, Integer, Text};
use crate::support::workbook::Workbook;
use crate::support::{Project, Route, SAMPLE_BYTES, Sheet, text};

/// `line` so many times that what follows is past the sample, and how many times that is.
fn past_the_sample(line: &str) -> (String, usize) {
    let times = SAMPLE_BYTES * 5 / 4 / line.len();
    (line.repeat(times), times)
}

#[test]
fn a_long_decimal_keeps_every_digit() {
    let sheet = Sheet::new(&[("amt", Decimal(2))], json!([["12345678901234567.89"]]));
    for route in Route::all() {
        let project = Project::new();
        project.deliver(route, &sheet).succeeds();
        assert_eq!(project.orders(), sheet.rows);
        assert_eq!(project.types("shop.orders"), ["DECIMAL(38,2)"]);
    }
}

#[test]
fn null_empty_text_and_the_word_null_are_three_values() {
    let rows = json!([[1, null], [2, ""], [3, "NULL"]]);
    let sheet = Sheet::new(&[("id", Integer), ("note", Text)], rows);
    for route in Route::all() {
        let project = Project::new();
        project.deliver(route, &sheet).succeeds();
        assert_eq!(project.orders(), sheet.rows);
    }
    let workbook = Workbook::of(json!([["id", "note"], [1, null], [2, ""], [3, "NULL"]]));
    let project = Project::new();
    project.load("a.xlsx", workbook.bytes()).succeeds();
    assert_eq!(project.orders(), sheet.rows);
}

#[test]
fn a_late_row_widens_inferred_columns() {
    for (name, head, usual, odd) in [
        ("a.csv", "size,code\n", "4,11122\n", "2.6,00731\n"),
        (
            "a.jsonl",
            "",
            "{\"size\":4,\"code\":11122}\n",
            "{\"size\":2.6,\"code\":\"00731\"}\n",
        ),
    ] {
        let (body, times) = past_the_sample(usual);
        let project = Project::new();
        project.load(name, [head, &body, odd].concat()).succeeds();
        assert_eq!(
            project.rows("select size, code, count(*) from shop.orders group by all order by 1"),
            json!([["2.6", "00731", 1], ["4.0", "11122", times]]),
        );
    }
}

#[test]
fn a_late_row_that_breaks_declared_types_is_rejected() {
    let usual = SAMPLE_BYTES / "4,11122\n".len() + 1_000;
    let mut rows = vec![json!(["4", "11122"]); usual];
    rows.extend([json!(["2.6", "11122"]), json!(["4", "00731"])]);
    let sheet = Sheet::new(&[("size", Text), ("code", Text)], rows.into());
    for route in Route::all() {
        let project = Project::with_sourcefile(
            "
            maxRejectedPercent: 1
            fields:
              - { fieldKey: size, dataType: Integer }
              - { fieldKey: code, dataType: Integer }",
        );
        project.deliver(route, &sheet).succeeds();
        assert_eq!(
            project.rows("select size, code, count(*) from shop.orders group by all"),
            json!([[4, 11122, usual]]),
        );
        assert_eq!(
            project.rejects(),
            json!([[usual + 1, "size", "2.6"], [usual + 2, "code", "00731"]]),
        );
    }
}

#[test]
fn a_key_first_seen_late_is_kept() {
    let (body, times) = past_the_sample("{\"id\":1,\"kind\":\"usual\"}\n");
    let last = r#"{"id":2,"late":"here","tags":["new"]}"#;
    let project = Project::new();
    project.load("a.jsonl", body + last).succeeds();
    assert_eq!(
        project.rows("select id, kind, late, count(*) from shop.orders group by all order by id"),
        json!([[1, "usual", null, times], [2, null, "here", 1]]),
    );
    assert_eq!(
        project.rows("select value, __parent_row from shop.orders__tags"),
        json!([["new", times + 1]]),
    );
}

#[test]
fn a_key_first_seen_late_is_reported_under_a_declared_contract() {
    let (body, times) = past_the_sample("{\"id\":1000000000000}\n");
    let project = Project::with_sourcefile("fields: [{ fieldKey: id, dataType: Integer }]");
    let outcome = project.load("a.jsonl", body + r#"{"id":2,"latecomer":"here"}"#);
    outcome.succeeds().says(&["latecomer"]);
    assert_eq!(project.columns("shop.orders"), ["id"]);
    assert_eq!(project.trace(&["published"]), json!([[times + 1]]));
}

#[test]
fn a_value_that_would_be_cut_shifted_or_rounded_is_rejected() {
    let (fits, too_long) = ("å".repeat(255), "x".repeat(300));
    let (plain, zoned) = ("2027-01-02 10:00:00", "2027-01-02T10:00+02:00");
    let rows = json!([
        [fits, plain, "1.500"],
        [too_long, plain, "1.500"],
        ["a", zoned, "1.500"],
        ["a", plain, "1.505"],
    ]);
    let sheet = Sheet::new(&[("name", Text), ("at", Text), ("price", Decimal(3))], rows);
    for route in Route::all() {
        let project = Project::with_sourcefile(
            r#"
            maxRejectedPercent: 100
            fields:
              - { fieldKey: name, dataType: Varchar(255) }
              - { fieldKey: at, dataType: Timestamp }
              - { fieldKey: price, dataType: "Decimal(12,2)" }"#,
        );
        project.deliver(route, &sheet).succeeds();
        assert_eq!(project.orders(), json!([[fits, plain, "1.50"]]));
        assert_eq!(
            project.rejects(),
            json!([
                [2, "name", too_long],
                [3, "at", zoned],
                [4, "price", "1.505"]
            ]),
        );
    }
}

#[test]
fn a_date_that_does_not_exist_is_rejected() {
    let rows = json!([["2028-02-29"], ["0000-00-00"], ["2027-02-29"], ["infinity"]]);
    let sheet = Sheet::new(&[("day", Text)], rows);
    for route in Route::all() {
        let project = Project::with_sourcefile(
            "maxRejectedPercent: 100\nfields: [{ fieldKey: day, dataType: Date }]",
        );
        project.deliver(route, &sheet).succeeds();
        assert_eq!(project.orders(), json!([["2028-02-29"]]));
        assert_eq!(
            project.rejects(),
            json!([
                [2, "day", "0000-00-00"],
                [3, "day", "2027-02-29"],
                [4, "day", "infinity"]
            ]),
        );
    }
}

#[test]
fn the_widest_type_is_inferred() {
    let digits_39 = "1".repeat(39);
    let cases = [
        (["1", "-9223372036854775808"], "BIGINT", None),
        (["1", "9223372036854775808"], "DECIMAL(38,0)", None),
        (["1", "2.50"], "DECIMAL(18,2)", Some("1.00")),
        (["1", &digits_39], "VARCHAR", None),
        (["1", "007"], "VARCHAR", None),
        (["1", "+46"], "VARCHAR", None),
        (["true", "false"], "BOOLEAN", None),
        (["true", "2"], "VARCHAR", None),
        (["2027-01-02", "1999-12-31"], "DATE", None),
        (["2027-01-02", "3"], "VARCHAR", None),
        (
            ["2027-01-02", "2027-01-02 03:04:05.000006"],
            "TIMESTAMP",
            Some("2027-01-02 00:00:00"),
        ),
        (
            ["2027-01-02 03:04:05", "2027-01-02 03:04:05.000000007"],
            "VARCHAR",
            None,
        ),
        (
            ["2027-01-02T10:00:00+02:00", "2027-01-02 09:00:00+00:00"],
            "TIMESTAMP WITH TIME ZONE",
            Some("2027-01-02 08:00:00+00:00"),
        ),
    ];
    let header: Vec<_> = (0..cases.len()).map(|index| format!("c{index}")).collect();
    let line = |row: usize| cases.map(|(values, ..)| values[row]).join(",");
    let project = Project::new();
    let file = [header.join(","), line(0), line(1)].join("\n");
    project.load("a.csv", file).succeeds();

    assert_eq!(project.types("shop.orders"), cases.map(|case| case.1));
    let rows = project.orders();
    for (index, ([first, second], _, first_as_widened)) in cases.into_iter().enumerate() {
        assert_eq!(text(&rows[0][index]), first_as_widened.unwrap_or(first));
        assert_eq!(text(&rows[1][index]), second);
    }
}

#[test]
fn every_declared_type_reads_back_alike_in_pyiceberg() {
    let project = Project::with_sourcefile(
        r#"
        fields:
          - { fieldKey: a, dataType: Varchar }
          - { fieldKey: b, dataType: Integer }
          - { fieldKey: c, dataType: "Decimal(5,2)" }
          - { fieldKey: d, dataType: Float }
          - { fieldKey: e, dataType: Boolean }
          - { fieldKey: f, dataType: Date }
          - { fieldKey: g, dataType: Time }
          - { fieldKey: h, dataType: Timestamp }
          - { fieldKey: i, dataType: TimestampTz }
          - { fieldKey: j, dataType: Binary }
          - { fieldKey: k, dataType: Json }"#,
    );
    let record = json!({
        "a": "Växjö", "b": -7, "c": 0.5, "d": 1e300, "e": true, "f": "0001-01-01", "g": "23:59:59",
        "h": "9999-12-31T23:59:59.999999", "i": "2027-01-02T00:30:00+01:00", "j": "hi",
        "k": {"x": [1, null]},
    });
    project
        .load("a.jsonl", format!("{record}\n{{}}\n"))
        .succeeds();
    let expected = json!([
        "Växjö",
        -7,
        "0.50",
        1e300,
        true,
        "0001-01-01",
        "23:59:59",
        "9999-12-31 23:59:59.999999",
        "2027-01-01 23:30:00+00:00",
        "\\x6869",
        r#"{"x":[1,null]}"#,
    ]);
    assert_eq!(project.orders(), json!([expected, vec![(); 11]]));
    project.assert_pyiceberg_agrees();
}
