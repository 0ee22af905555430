//! The text of each type of result.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sluss_lake::Value::{self, Boolean, Nested, Null, Number, Text};

use crate::project::Project;

fn check(kind: fn(String) -> Value, cases: &[(&str, &str)]) {
    let (expressions, texts): (Vec<_>, Vec<_>) = cases.iter().copied().unzip();
    let sql = format!("select {}", expressions.join(", "));
    let expected = Vec::from_iter(texts.into_iter().map(|text| kind(text.to_owned())));
    assert_eq!(Project::new().query(&sql).unwrap().rows, [expected]);
}

#[test]
fn numbers_are_exact_and_short() {
    let widest = u128::MAX.to_string();
    check(
        Number,
        &[
            ("(-128)::tinyint", "-128"),
            (&format!("'{widest}'::uhugeint"), &widest),
            (&format!("'{widest}0'::bignum"), &format!("{widest}0")),
            ("0.1::float", "0.1"),
            ("0.1::double + 0.2::double", "0.30000000000000004"),
            ("1e300", "1e300"),
        ],
    );
}

#[test]
fn other_scalars_are_text() {
    check(
        Text,
        &[
            ("'nan'::double", "NaN"),
            ("'-inf'::float", "-Infinity"),
            ("12345678901234567.890", "12345678901234567.890"),
            ("-0.5::decimal(2,2)", "-0.50"),
            ("date '2027-01-02'", "2027-01-02"),
            ("timestamp '2027-01-02 03:04:05'", "2027-01-02 03:04:05"),
            (
                "timestamp '2027-01-02 03:04:05.12'",
                "2027-01-02 03:04:05.120000",
            ),
            (
                "'2027-01-02 03:04:05.123456789'::timestamp_ns",
                "2027-01-02 03:04:05.123456789",
            ),
            (
                "timestamptz '2027-01-02 03:04:05.5+01'",
                "2027-01-02 02:04:05.500000+00:00",
            ),
            ("timestamptz 'infinity'", "infinity"),
            ("current_setting('TimeZone')", "UTC"),
            (r"'\x00\xFFa'::blob", r"\x00ff61"),
            ("interval 90 minute", "01:30:00"),
            ("'b'::enum('a', 'b')", "b"),
            ("'0101'::bit", "0101"),
            ("7::variant", "7"),
        ],
    );
    let answer = Project::new().query("select null, true").unwrap();
    assert_eq!(answer.rows, [[Null, Boolean(true)]]);
}

#[test]
fn nested_values_are_json_and_as_exact() {
    check(
        Nested,
        &[
            (
                "[12345678901234567.89, null]",
                r#"["12345678901234567.89",null]"#,
            ),
            ("['nan'::double, 1]", r#"["NaN",1.0]"#),
            (
                "{'b\"': [1, 2]::int[2], 'a': 'x'::blob}",
                r#"{"b\"":[1,2],"a":"\\x78"}"#,
            ),
            (
                "map {1: {'a': true}, 2: null}",
                r#"{"1":{"a":true},"2":null}"#,
            ),
            ("row(1, 'a')", r#"[1,"a"]"#),
            ("[]", "[]"),
        ],
    );
}

#[test]
fn every_type_of_duckdb_can_be_a_result() {
    let sql = "select *, [t] from test_all_types() t";
    let answer = Project::new().query(sql).unwrap();
    assert_eq!(answer.rows.len(), 3);
    for value in answer.rows.iter().flatten() {
        if let Number(json) | Nested(json) = value {
            serde_json::from_str::<serde::de::IgnoredAny>(json).unwrap();
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_string_is_one_value_of_one_statement(text in r#"[;'"\\$()*/\n a√-]{0,24}"#) {
        let sql = format!("select '{}'; -- ;", text.replace('\'', "''"));
        prop_assert_eq!(Project::new().query(&sql).unwrap().rows, [[Text(text)]]);
    }
}
