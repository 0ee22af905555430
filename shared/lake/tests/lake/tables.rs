//! What a commit writes, and how it reads back.

use iceberg::spec::{Datum, PrimitiveLiteral};
use sluss_spec::contract::Table;

use crate::project::{Project, WriteMode, orders, table};

fn every_type() -> Table {
    let types = [
        "Varchar",
        "Integer",
        "Decimal(4,2)",
        "Decimal(12,2)",
        "Decimal(38,9)",
        "Float",
        "Boolean",
        "Date",
        "Time",
        "Timestamp",
        "TimestampTz",
        "Binary",
        "Json",
    ];
    let columns = Vec::from_iter((100..).zip(types).map(|(id, name)| (id, name, name)));
    table("kinds", &columns)
}

const LOW: &str = "a|-9223372036854775808|-99.99|-1.28|-12345678901234567890.000000001|NaN|false|\
    0001-01-01|03:04:05|1969-12-31 23:59:59.999999|2027-01-02 03:04:05+00:00|A|{}";
const HIGH: &str = "ö|9223372036854775807|0.50|1.28|1.000000000|0.1|true|9999-12-31|23:00:00|2027-01-02 03:04:05|2027-01-02 03:04:05.123456+00:00|B|[1]";

#[test]
fn every_type_reads_back() {
    let mut project = Project::new();
    project.append(&every_type(), &[LOW, HIGH, "NULL"]);
    let expected = [
        LOW.replace("|A|", r"|\x41|"),
        HIGH.replace("|B|", r"|\x42|"),
        ["NULL"; 13].join("|"),
    ];
    assert_eq!(project.rows("from shop.kinds"), expected);
}

#[test]
fn bounds_span_the_row_groups_and_leave_floats_out() {
    let mut project = Project::new();
    let entry = project.append(&every_type(), &[HIGH, "NULL", "NULL", "NULL", LOW]);
    let manifests = project.manifests(&entry);
    let file = manifests[0].entries()[0].data_file();
    let bounds = |id| (&file.lower_bounds()[&id], &file.upper_bounds()[&id]);
    let unscaled = |id| match (bounds(id).0.literal(), bounds(id).1.literal()) {
        (PrimitiveLiteral::Int128(lower), PrimitiveLiteral::Int128(upper)) => (*lower, *upper),
        other => panic!("{other:?}"),
    };
    assert_eq!(bounds(100), (&Datum::string("a"), &Datum::string("ö")));
    assert_eq!(
        bounds(101),
        (&Datum::long(i64::MIN), &Datum::long(i64::MAX))
    );
    assert_eq!(unscaled(102), (-9999, 50));
    assert_eq!(unscaled(103), (-128, 128));
    assert_eq!(
        unscaled(104),
        (-12345678901234567890000000001, 1_000_000_000)
    );
    assert!(!file.upper_bounds().contains_key(&105));
    assert_eq!(bounds(106), (&Datum::bool(false), &Datum::bool(true)));
    assert_eq!(bounds(107).1, &Datum::date_from_str("9999-12-31").unwrap());
    assert_eq!(bounds(109).0, &Datum::timestamp_micros(-1));
    assert!((100..113).all(|id| file.null_value_counts()[&id] == 3));
}

#[test]
fn the_bounds_of_long_strings_hold_them() {
    let mut project = Project::new();
    for long in ["z".repeat(200), "€".repeat(200), "\u{10ffff}".repeat(200)] {
        let entry = project.overwrite(&orders(), &[&long]);
        let manifests = project.manifests(&entry);
        let file = manifests[0].entries()[0].data_file();
        let value = Datum::string(long);
        assert!(file.lower_bounds().get(&101).is_none_or(|b| *b <= value));
        assert!(file.upper_bounds().get(&101).is_none_or(|b| *b >= value));
    }
}

#[test]
fn ids_order_and_descriptions_are_kept() {
    let mut project = Project::new();
    let mut orders = orders();
    orders.columns[0].description = Some("What was sold".to_owned());
    let entry = project.append(&orders, &[]);
    let metadata = project.metadata(&entry);
    let fields = metadata.current_schema().as_struct().fields();
    assert_eq!([fields[0].id, fields[1].id], [101, 2]);
    assert_eq!(fields[0].doc.as_deref(), Some("What was sold"));
    assert_eq!(
        (metadata.last_column_id(), metadata.schemas_iter().len()),
        (101, 1)
    );

    let answer = project.query("from shop.orders").unwrap();
    assert_eq!(answer.names, ["item", "__row"]);
    assert!(answer.rows.is_empty());
    assert_eq!(project.append(&orders, &[]), entry);
}

#[test]
fn appends_add_and_overwrites_replace() {
    let mut project = Project::with_orders();
    let appended = project.append(&orders(), &["egg|4"]);
    assert_eq!(
        project.rows("select __row from shop.orders"),
        ["1", "2", "3", "4"]
    );
    assert_eq!(appended.rows, 4);

    let replaced = project.overwrite(&orders(), &["ham|1"]);
    assert_eq!(project.rows("from shop.orders"), ["ham|1"]);
    let metadata = project.metadata(&replaced);
    let summary = metadata.current_snapshot().unwrap().summary();
    let counts = ["total-records", "total-data-files", "deleted-records"];
    assert_eq!(
        counts.map(|key| &summary.additional_properties[key]),
        ["1", "1", "4"]
    );

    assert_eq!(project.overwrite(&orders(), &[]).rows, 0);
    assert!(project.rows("from shop.orders").is_empty());
    project.tables[0].entry = appended;
    assert_eq!(project.rows("select count(*) from shop.orders"), ["4"]);
}

#[test]
fn columns_follow_their_ids_through_schema_changes() {
    let mut project = Project::new();
    let first = [
        (10, "a", "Varchar"),
        (11, "b", "Varchar"),
        (12, "price", "Decimal(4,2)"),
    ];
    project.append(&table("t", &first), &["a1|b1|1.50"]);
    // `a` is dropped and made anew, `b` is renamed, and `price` is widened and moved.
    let second = [
        (12, "price", "Decimal(20,2)"),
        (13, "a", "Integer"),
        (11, "c", "Varchar"),
    ];
    project.append(&table("t", &second), &[]);
    assert_eq!(project.rows("from shop.t"), ["1.50|NULL|b1"]);

    project.append(&table("t", &second), &["123456789012345678.90|7|c2"]);
    let both = ["1.50|NULL|b1", "123456789012345678.90|7|c2"];
    assert_eq!(project.rows("select price, a, c from shop.t"), both);
    assert_eq!(project.rows("from shop.t where a is null"), both[..1]);
    assert_eq!(project.rows("from shop.t where price > 1000"), both[1..]);
}

#[test]
fn only_an_overwrite_changes_a_type_and_it_starts_afresh() {
    let mut project = Project::new();
    project.append(&table("t", &[(10, "a", "Integer")]), &["1"]);
    let text = table("t", &[(10, "a", "Varchar")]);
    let error = project
        .commit(&text, WriteMode::Append, &["x"])
        .unwrap_err();
    assert!(error.message.contains("type of \"a\""), "{error}");

    let entry = project.overwrite(&text, &["x"]);
    let metadata = project.metadata(&entry);
    assert_eq!(
        (metadata.snapshots().len(), metadata.schemas_iter().len()),
        (1, 1)
    );
    assert_eq!(project.rows("from shop.t"), ["x"]);
}
