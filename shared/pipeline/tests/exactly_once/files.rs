//! Files that take many invocations give what they give in one.

use std::io::Write;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use sluss_platform::Stage;
use sluss_spec::records::Profile;

use crate::world::{World, csv, sourcefile};

/// Loads the file with and without deadlines. Returns the hurried world, once it equals the other.
fn load_in_steps(definitions: &str, name: &str, bytes: &[u8], least_invocations: usize) -> World {
    let [calm, hurried] = [(); 2].map(|()| World::new(definitions));
    calm.drop_file(name, bytes);
    hurried.drop_file(name, bytes);
    calm.run(&calm.pipeline());
    let invocations = hurried.run(&hurried.hurried())[&Stage::Trust];
    assert!(
        invocations >= least_invocations,
        "{invocations} invocations"
    );
    assert_same(&calm, &hurried);
    hurried
}

fn assert_same(calm: &World, hurried: &World) {
    let told = |world: &World| {
        let delivery = world.deliveries().remove(0);
        let profile = delivery
            .profile
            .map(|at| world.platform.objects.get_record::<Profile>(&at).unwrap());
        let columns = profile
            .into_iter()
            .flat_map(|profile| profile.tables)
            .flat_map(|table| table.columns);
        let extremes = columns.map(|column| {
            (
                column.nulls,
                column.values.map(|values| (values.minimum, values.maximum)),
            )
        });
        (
            delivery.state,
            delivery.counts,
            delivery.problem,
            delivery.notices,
            Vec::from_iter(extremes),
        )
    };
    assert_eq!(told(hurried), told(calm));
    let tables = "select table_name from information_schema.tables order by all";
    assert_eq!(hurried.query(tables), calm.query(tables));
    for table in calm.query(tables) {
        for sql in [
            format!("describe shop.{table}"),
            format!("from shop.{table}"),
        ] {
            assert!(hurried.query(&sql) == calm.query(&sql), "{sql}");
        }
    }
    hurried.assert_nothing_is_left();
}

#[test]
fn a_file_that_must_continue_twenty_times_finishes_with_the_type_of_its_last_row() {
    let file = csv(0..18_000) + "00731,2.625,\n";
    let world = load_in_steps("", "a.csv", file.as_bytes(), 20);
    let last = "select id, amount, __row from shop.orders where __row in (1, 18001)";
    assert_eq!(world.query(last), ["0|0.500|1", "00731|2.625|18001"]);
}

#[test]
fn a_gzipped_utf_16_file_resumes_where_it_was() {
    let text = format!("\u{feff}{}", csv(0..7000));
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&Vec::from_iter(
        text.encode_utf16().flat_map(u16::to_le_bytes),
    ))
    .unwrap();
    let world = load_in_steps("", "a.csv.gz", &gzip.finish().unwrap(), 3);
    assert_eq!(
        world.query("select count(distinct id) from shop.orders"),
        ["7000"]
    );
}

#[test]
fn an_array_of_nested_records_keeps_children_with_their_parents() {
    let record = |id| {
        format!(
            r#"{{"id":{id},"pad":"{}","lines":[{{"of":{id}}},{{"of":{id}}}]}}"#,
            "x".repeat(200)
        )
    };
    let file = format!("[{}]", Vec::from_iter((0..7000).map(record)).join(",\n"));
    let world = load_in_steps("", "a.json", file.as_bytes(), 3);
    let joined = "select count(*) from shop.orders o join shop.orders__lines l on l.__parent_row = o.__row and l.of = o.id";
    assert_eq!(world.query(joined), ["14000"]);
}

#[test]
fn a_parquet_file_resumes_within_its_one_row_group() {
    let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(0..4000));
    let notes: ArrayRef = Arc::new(StringArray::from_iter_values(std::iter::repeat_n(
        "x".repeat(9000),
        4000,
    )));
    let batch = RecordBatch::try_from_iter([("id", ids), ("note", notes)]).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    let definitions =
        sourcefile("fields: [{ fieldKey: id }, { fieldKey: note, excludeField: true }]");
    let world = load_in_steps(&definitions, "a.parquet", &writer.into_inner().unwrap(), 3);
    assert_eq!(
        world.query("select count(*) from shop.orders where id + 1 = __row"),
        ["4000"]
    );
}

#[test]
fn rejects_and_repeated_keys_keep_their_row_numbers() {
    let definitions = sourcefile(
        "targetMethod: OVERWRITE\nmaxRejectedPercent: 1\nonDrift: evolve\nfields: [{ fieldKey: id, dataType: Integer, keyOrder: 1 }]",
    );
    let file = csv(0..5000) + "x,1.5,\n17,1.5,\n";
    let world = load_in_steps(&definitions, "a.csv", file.as_bytes(), 5);
    let rejects = world.query("select __row, reason from shop.orders__rejects");
    assert_eq!(
        rejects,
        [
            "5001|is not an Integer",
            "5002|has the same key as an earlier row"
        ]
    );
}

#[test]
fn a_flaw_late_in_a_file_is_told_by_its_line() {
    let file = csv(0..5000) + "1,2,\"never closed\n";
    let world = load_in_steps("", "a.csv", file.as_bytes(), 3);
    assert!(
        world.deliveries()[0]
            .problem
            .clone()
            .unwrap()
            .message
            .starts_with("line 10,002:")
    );
}

#[test]
fn validation_starts_over_when_the_contract_changes_under_it() {
    let world = World::new("");
    world.drop_file("a.csv", csv(0..9000));
    let mut rounds = 0;
    world.run_with(&world.hurried(), || {
        rounds += 1;
        if rounds == 5 {
            assert_eq!(world.states(), ["archived"]);
            world.define(&sourcefile("fields: [{ fieldKey: id, dataType: Varchar }]"));
        }
    });
    assert_eq!(
        world.query("select count(distinct id), count(*), max(id) from shop.orders"),
        ["9000|9000|999"]
    );
}

#[test]
fn a_rebuild_takes_many_invocations_and_shows_the_old_tables_until_it_is_done() {
    let world = World::new("");
    for file in 0..3 {
        world.drop_file(&format!("{file}.csv"), csv(file * 2500..(file + 1) * 2500));
    }
    world.run(&world.pipeline());
    world.drop_file("wide.csv", "id\nA-1\n");
    let mut seen = Vec::new();
    let rounds = world.run_with(&world.hurried(), || {
        seen.extend(
            world.query("select count(distinct id), any_value(typeof(id)) from shop.orders"),
        );
    });
    seen.dedup();
    assert_eq!(seen, ["7500|BIGINT", "7501|VARCHAR"]);
    assert!(rounds[&Stage::Publish] >= 6, "{rounds:?}");
    world.assert_nothing_is_left();
}

#[test]
fn dropped_files_of_one_name_are_told_apart_by_their_folders() {
    let world = World::new("");
    for (name, id) in [
        ("jan/o.csv", 1),
        ("feb/o.csv", 2),
        ("2027/01/02/jan/o.csv", 1),
        ("mar/o.csv", 2),
    ] {
        world.drop_file(name, format!("id\n{id}\n"));
        world.run(&world.pipeline());
    }
    let rows = world.query("select __file, id from shop.orders");
    assert_eq!(rows, ["jan/o.csv|1", "feb/o.csv|2", "mar/o.csv|2"]);
}
