//! Random tables load to the same values from every kind of file.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::{Kind, Project, Route, Sheet};

const ROWS: usize = 12;

fn kinds() -> impl Strategy<Value = Kind> {
    prop_oneof![
        3 => Just(Kind::Text),
        1 => Just(Kind::Integer),
        1 => (1..=12i8).prop_map(Kind::Decimal),
        1 => Just(Kind::Boolean),
        1 => Just(Kind::Date),
        1 => Just(Kind::Timestamp),
    ]
}

fn values(kind: Kind) -> BoxedStrategy<Value> {
    let date = "[1-9][0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])";
    let time = "[01][0-9]:[0-5][0-9]:[0-5][0-9](\\.[0-9]{5}[1-9])?";
    let pattern = match kind {
        Kind::Integer => return any::<i64>().prop_map(Value::from).boxed(),
        Kind::Boolean => return any::<bool>().prop_map(Value::from).boxed(),
        Kind::Text => r#"[a,;|"'\\ \t\r\n{}å客😀]{0,8}|\PC{0,8}|[0-9.]{1,4}|NULL|true"#.to_owned(),
        Kind::Decimal(scale) => format!("(0|-?[1-9][0-9]{{0,24}})\\.[0-9]{{{scale}}}"),
        Kind::Date => date.to_owned(),
        Kind::Timestamp => format!("{date} {time}"),
    };
    let texts = proptest::string::string_regex(&pattern).unwrap();
    texts.prop_map(Value::from).boxed()
}

/// The first value leaves no doubt about the type.
fn column(kind: Kind) -> impl Strategy<Value = (Kind, Vec<Value>)> {
    let first = match kind {
        Kind::Text => Just(json!("word")).boxed(),
        _ => values(kind),
    };
    let rest = vec(option::weighted(0.8, values(kind)), ROWS - 1);
    (first, rest).prop_map(move |(first, rest)| {
        let rest = rest.into_iter().map(Value::from);
        (kind, [first].into_iter().chain(rest).collect())
    })
}

fn sheets() -> impl Strategy<Value = Sheet> {
    vec(kinds().prop_flat_map(column), 1..10).prop_map(|mut columns| {
        // A row of nothing but NULL would be a blank row in CSV.
        columns.insert(0, (Kind::Integer, (0..ROWS).map(Value::from).collect()));
        let kinds = columns.iter().map(|(kind, _)| *kind).enumerate();
        let header: Vec<_> = kinds.map(|(at, kind)| (format!("c{at}"), kind)).collect();
        let row = |at: usize| Value::from_iter(columns.iter().map(|(_, cells)| cells[at].clone()));
        Sheet::new(&header, (0..ROWS).map(row).collect())
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12,
        max_shrink_iters: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn csv_json_and_parquet_load_to_the_same_values(sheet in sheets()) {
        for route in Route::files() {
            let project = Project::new();
            project.deliver(route, &sheet).succeeds();
            prop_assert_eq!(&project.orders(), &sheet.rows, "{:?}", route);
        }
    }
}
