use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::limits::{COLUMNS, DEFINITION_BYTES, TABLES};

#[test]
fn a_billion_laughs_are_refused() {
    let mut text = "a0: &a0 []\n".to_owned();
    for level in 1..12 {
        let aliases = format!("*a{},", level - 1).repeat(9);
        text += &format!("a{level}: &a{level} [{aliases}]\n");
    }
    assert_problems(
        read(&text),
        &[(7, "aliases expand past the limit of 2 MiB")],
    );
    assert_problems(read("a: &a [*a]"), &[(1, "inside the value")]);
}

#[test]
fn size_and_nesting_are_limited() {
    let large = "#".repeat(DEFINITION_BYTES + 1);
    assert_problems(read(&large), &[(1, "larger than the limit of 2 MiB")]);
    let nested = |inner: &str| format!("{}{inner}{}", "[".repeat(40), "]".repeat(40));
    let by_alias = format!("{{ a: &a {}, b: {} }}", nested(""), nested("*a"));
    for text in ["[".repeat(100_000), "- ".repeat(65), by_alias] {
        assert_problems(read(&text), &[(1, "limit of 64 levels")]);
    }
}

#[test]
fn vars_cannot_multiply_a_file() {
    let mut settings = Settings::default();
    settings.vars.insert("a".into(), "x".repeat(1 << 20));
    let text = format!("{SOURCEFILE}folder: {}", "${var:a}".repeat(10_000));
    let result = read_definitions(&[file("a.yaml", &text)], &settings);
    assert_problems(result, &[(4, "vars expand past")]);
}

#[test]
fn columns_and_tables_are_limited() {
    let fields = |count: usize, more: &str| {
        let fields = (0..count).map(|n| format!("- {{ fieldKey: f{n}{more} }}\n"));
        format!("fields:\n{}", fields.collect::<String>())
    };
    assert_sourcefile_problems(&fields(COLUMNS, ""), &[]);
    assert_sourcefile_problems(&fields(COLUMNS + 1, ""), &[(4, "2,001 columns")]);
    assert_sourcefile_problems(&fields(TABLES - 1, ", level: list"), &[]);
    assert_sourcefile_problems(&fields(TABLES, ", level: list"), &[(4, "501 tables")]);
}

fn pieces() -> impl Strategy<Value = String> {
    let known = "\n|\r\n|\n  |\n- |\t|: |, |{|}|[|]|\"|'|#|---\n|&a |*a|<<: |? |!|%|>|~|\0|\
                 \u{feff}|é|😀|\\|\\ud83d|\\ude00|${|${var:level}|${secret:A}|kind|fields|\
                 fieldKey|level|LIST|dataType|Decimal(1,2)|keyOrder|1|url|vars|stacks|owners";
    let piece = prop_oneof![
        9 => proptest::sample::select(known.split('|').collect::<Vec<_>>()).prop_map(String::from),
        1 => any::<char>().prop_map(String::from),
    ];
    proptest::collection::vec(piece, 0..16).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config {
        cases: 3_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_text_gives_definitions_or_placed_problems(
        start in proptest::sample::select(&["", CONNECTION, EXPORT, SOURCEFILE][..]),
        key in proptest::sample::select(&["", "url: ", "folder: ", "fields:\n- fieldKey: "][..]),
        rest in pieces(),
        path in proptest::sample::select(&["a.yaml", "a.json"][..]),
    ) {
        let file = file(path, &format!("{start}{key}{rest}"));
        let of_settings = read_settings(&file).err();
        let of_definitions = read_definitions(&[file], &settings()).err();
        for problem in of_settings.into_iter().chain(of_definitions).flatten() {
            prop_assert!(problem.line >= 1 && problem.remedy.is_some(), "{}", problem);
            prop_assert!(!problem.message.contains("cannot be read"), "{}", problem);
        }
    }
}
