//! Deletes, and merges that take more than one function.

use std::time::Duration;

use jiff::Timestamp;
use sluss_platform::{Clock, Message};

use crate::extracts::Row;
use crate::faults::kill_at_each_boundary;
use crate::world::{World, sourcefile};

fn keyed(method: &str) -> World {
    World::new(&sourcefile(&format!(
        "targetMethod: {method}\nonDrift: evolve\nfields: [{{ fieldKey: id, keyOrder: 1 }}]"
    )))
}

fn next_slot(world: &World) -> Timestamp {
    world.clock.advance(Duration::from_secs(60));
    world.clock.now()
}

fn export(world: &World, rows: &[Row]) {
    world.deliver_extract(next_slot(world), rows);
    world.run(&world.pipeline());
}

fn marked(cdc: &'static str, ids: std::ops::Range<i64>) -> Vec<Row> {
    ids.map(|id| Row::marked(cdc, id, "v")).collect()
}

fn csv(ids: std::ops::Range<u32>, value: &str) -> String {
    "id,v\n".to_owned() + &String::from_iter(ids.map(|id| format!("{id},{value}\n")))
}

#[test]
fn an_order_s_lines_follow_it_until_it_is_deleted() {
    let world = keyed("LATEST VERSION");
    world.deliver("other.json", r#"{"id":2}"#);
    let mut counts = Vec::new();
    let count = || world.query("select count(*) from shop.orders__lines");
    for lines in [r#""x","y""#, r#""y""#, "", r#""z""#] {
        world.deliver("a.json", format!(r#"{{"id":1,"lines":[{lines}]}}"#));
        world.run(&world.pipeline());
        counts.extend(count());
    }
    export(&world, &marked("delete", 1..2));
    counts.extend(count());
    assert_eq!(counts, ["2", "1", "0", "1", "0"]);
    assert_eq!(world.query("select id from shop.orders"), ["2"]);
}

#[test]
fn a_deleted_key_stays_deleted_when_an_older_delivery_comes_or_is_replayed() {
    let world = keyed("LATEST VERSION");
    let old = next_slot(&world);
    export(&world, &marked("change", 1..3));
    export(&world, &marked("delete", 1..2));
    let backfill = world.deliver_extract(old, &marked("change", 1..4));
    let (pipeline, source) = (world.pipeline(), &world.source);
    let ids = || {
        world.run(&pipeline);
        world.query("select id, __delivery from shop.orders order by id")
    };
    assert_eq!(ids(), ["2|1", "3|3"]);
    pipeline.skip(source, backfill).unwrap();
    assert_eq!(ids(), ["2|1"]);
    pipeline.retry(source, backfill).unwrap();
    assert_eq!(ids(), ["2|1", "3|3"]);
    pipeline.rebuild(source).unwrap();
    assert_eq!(ids(), ["2|1", "3|3"]);
}

#[test]
fn a_history_with_a_delete_is_the_same_singly_as_one_batch_and_replayed() {
    let versions = [
        ("change", "A"),
        ("change", "B"),
        ("change", "A"),
        ("delete", "A"),
        ("change", "A"),
        ("equal", "A"),
    ];
    let rows = versions.map(|(cdc, v)| Row::marked(cdc, 1, v));
    let [singly, together] = [(); 2].map(|()| keyed("CHANGES ONLY"));
    rows.chunks(1).for_each(|row| export(&singly, row));
    export(&together, &rows);
    for world in [singly, together] {
        let history = || world.query("select v, __cdc from shop.orders order by __delivery, __row");
        let expected = ["A|change", "B|change", "A|change", "A|delete", "A|change"];
        assert_eq!(history(), expected);
        world.pipeline().rebuild(&world.source).unwrap();
        world.run(&world.pipeline());
        assert_eq!(history(), expected);
    }
}

#[test]
fn a_mass_delete_is_held_with_what_follows_until_it_is_released() {
    let world = keyed("LATEST VERSION");
    export(&world, &marked("change", 0..200));
    // New rows do not make up for those that go.
    world.deliver_extract(
        next_slot(&world),
        &[marked("delete", 0..101), marked("change", 200..400)].concat(),
    );
    export(&world, &marked("change", 400..401));
    assert_eq!(world.states(), ["published", "held", "waiting"]);
    let problem = world.deliveries().remove(1).problem.unwrap();
    assert!(
        problem.message.contains("would delete 101 of 200 rows"),
        "{problem}"
    );
    assert_eq!(world.query("select count(*) from shop.orders"), ["200"]);

    world.pipeline().release(&world.source, 2).unwrap();
    world.run(&world.pipeline());
    assert_eq!(world.states(), ["published"; 3]);
    assert_eq!(
        world.query("select count(*), min(id) from shop.orders"),
        ["300|101"]
    );
}

#[test]
fn a_merge_that_is_split_by_key_gives_what_one_function_gives() {
    for method in ["LATEST VERSION", "CHANGES ONLY"] {
        let [calm, hurried] = [(); 2].map(|()| keyed(method));
        let mut lanes = Vec::new();
        for file in [csv(0..5000, "a"), csv(4000..7000, "b"), csv(0..4500, "a")] {
            calm.deliver("a.csv", &file);
            calm.run(&calm.pipeline());
            hurried.deliver("a.csv", &file);
            while let messages @ [_, ..] = hurried.messages().as_slice() {
                for (stage, message) in messages {
                    hurried.hurried().handle(*stage, message).unwrap();
                    lanes.push(message.clone());
                }
            }
        }
        assert!(lanes.contains(&Message::Lane("shop.orders/tables-4".into())));
        let all = "from shop.orders order by __delivery, __row";
        assert!(hurried.query(all) == calm.query(all), "{method}");
        let rows = if method == "CHANGES ONLY" {
            "8500"
        } else {
            "7000"
        };
        assert_eq!(calm.query("select count(*) from shop.orders"), [rows]);
        hurried.assert_nothing_is_left();
    }
}

#[test]
fn a_split_merge_that_is_killed_anywhere_loses_and_doubles_nothing() {
    let start = || {
        let world = keyed("CHANGES ONLY");
        world.deliver("a.csv", csv(0..10, "a"));
        world.run(&world.pipeline());
        world.deliver("b.csv", csv(0..1200, "a"));
        world
    };
    kill_at_each_boundary(3, start, |world| {
        assert_eq!(world.states(), ["published"; 2]);
        let counted = "select count(*), count(distinct id) from shop.orders";
        assert_eq!(world.query(counted), ["1200|1200"]);
    });
}

#[test]
fn more_keys_than_one_bucket_holds_merge_through_scratch() {
    let world = keyed("LATEST VERSION");
    world.deliver("a.csv", csv(0..1000, "a"));
    world.run(&world.pipeline());
    world.deliver("b.csv", csv(500..1_100_000, "b") + "777,c\n");
    world.run(&world.pipeline());
    let counted = "select v, count(*), min(id) from shop.orders group by v order by v";
    assert_eq!(
        world.query(counted),
        ["a|500|0", "b|1099499|500", "c|1|777"]
    );
}

#[test]
fn a_repeat_counts_after_all_when_a_late_delivery_comes_between() {
    let world = keyed("LATEST VERSION");
    world.deliver("a.csv", "id,v\n1,A\n");
    let between = next_slot(&world);
    next_slot(&world);
    world.deliver("a.csv", "id,v\n1,A\n");
    world.run(&world.pipeline());
    assert_eq!(world.states(), ["published", "repeat"]);

    world.deliver_extract(between, &[Row::marked("change", 1, "B")]);
    world.run(&world.pipeline());
    assert_eq!(world.query("select v from shop.orders"), ["A"]);
}
