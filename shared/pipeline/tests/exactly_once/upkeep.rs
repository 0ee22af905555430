//! Tables stay small over many commits, and only what nothing needs is deleted.

use std::time::Duration;

use sluss_lake::StoredTable;
use sluss_platform::Stage;
use sluss_spec::records::{TableSet, Zone};

use crate::world::{World, sourcefile};

const BY_TWO_COLUMNS: &str = "targetMethod: LATEST VERSION\nonDrift: evolve\n\
    fields: [{ fieldKey: a, keyOrder: 1 }, { fieldKey: b, keyOrder: 2 }]";

fn tables(world: &World) -> TableSet {
    let pipeline = world.pipeline();
    let store = pipeline.store();
    store.tables(&store.source(&world.source).unwrap()).unwrap()
}

fn keys(world: &World, zone: Zone, prefix: &str) -> Vec<String> {
    let objects = world.platform.objects.list(zone, prefix).unwrap();
    objects.into_iter().map(|object| object.at.key).collect()
}

fn metadata_bytes(world: &World) -> u64 {
    let objects = world
        .platform
        .objects
        .list(Zone::Published, "shop/orders/metadata/");
    objects.unwrap().iter().map(|object| object.bytes).sum()
}

/// With a tick each hour.
fn wait(world: &World, hours: u64) {
    for _ in 0..hours {
        world.clock.advance(Duration::from_hours(1));
        world.pipeline().tick().unwrap();
        world.run(&world.pipeline());
    }
}

#[test]
fn many_one_row_commits_keep_files_and_metadata_flat_and_a_large_upsert_follows() {
    let world = World::new(&sourcefile(BY_TWO_COLUMNS));
    let mut written = vec![0];
    for id in 0..180 {
        world.deliver("a.csv", format!("a,b,v\n{id},k{id},old\n"));
        world.run(&world.pipeline());
        if id % 45 == 44 {
            written.push(metadata_bytes(&world));
        }
    }
    let (early, late) = (written[2] - written[1], written[4] - written[3]);
    assert!(late < early * 11 / 10, "{written:?}");
    let tables = tables(&world);
    let table = StoredTable::open(world.platform.objects.as_ref(), &tables.tables[0]);
    assert!(table.unwrap().files().unwrap().len() <= 16);

    let rows = (100..100_100).map(|id| format!("{id},k{id},new\n"));
    world.deliver("b.csv", "a,b,v\n".to_owned() + &String::from_iter(rows));
    world.run(&world.pipeline());
    let counted = "select v, count(*) from shop.orders group by v order by v";
    assert_eq!(world.query(counted), ["new|100000", "old|100"]);
    assert!(metadata_bytes(&world) - written[4] < late / 10);
}

#[test]
fn what_is_old_and_unreferenced_goes_and_nothing_else_does() {
    let world = World::new(&sourcefile("targetMethod: OVERWRITE"));
    let objects = &world.platform.objects;
    let others = [
        "shop/orders/json/kept.jsonl",
        "shop/orders2/data/kept.parquet",
        "shop/orders_x/data/kept.parquet",
    ];
    for key in others.into_iter().chain([
        "shop/orders/data/orphan.parquet",
        "shop/orders__gone/data/a.parquet",
    ]) {
        objects.put(&Zone::Published.at(key), b"x").unwrap();
    }
    for id in 0..3 {
        world.deliver("a.csv", format!("id\n{id}\n"));
        world.run(&world.pipeline());
    }
    let data = || keys(&world, Zone::Published, "shop/orders/data/").len();
    wait(&world, 1);
    assert_eq!(data(), 4);
    wait(&world, 2);
    assert_eq!(data(), 3, "old snapshots can still be read");
    wait(&world, 24);
    assert_eq!(data(), 1);
    assert_eq!(keys(&world, Zone::Published, "shop/orders__"), [""; 0]);
    assert!(!keys(&world, Zone::Trusted, "").is_empty());

    wait(&world, 48);
    assert_eq!(keys(&world, Zone::Trusted, ""), [""; 0]);
    assert_eq!(keys(&world, Zone::Raw, "").len(), 3);
    assert_eq!(keys(&world, Zone::State, "tables/").len(), 1);
    for key in others {
        assert_eq!(keys(&world, Zone::Published, key), [key]);
    }
    assert_eq!(world.query("select id from shop.orders"), ["2"]);
    let state = world.pipeline().store().source(&world.source).unwrap();
    assert_eq!(state.upkeep.due, None, "an idle source costs nothing");

    world.pipeline().skip(&world.source, 3).unwrap();
    world.run(&world.pipeline());
    assert_eq!(world.query("select id from shop.orders"), ["1"]);
}

#[test]
fn a_replay_of_many_deliveries_stops_at_deadlines_in_every_phase() {
    let world = World::new(&sourcefile(BY_TWO_COLUMNS));
    for id in 0..60 {
        world.deliver(&format!("{id}.csv"), format!("a,b,v\n{},k,{id}\n", id % 40));
    }
    world.run(&world.pipeline());
    let all = "from shop.orders order by a";
    let (before, trusted) = (world.query(all), keys(&world, Zone::Trusted, ""));
    let epoch = tables(&world).epoch;

    world.pipeline().rebuild(&world.source).unwrap();
    let rounds = world.run(&world.hurried());
    assert!(rounds[&Stage::Publish] >= 60, "{rounds:?}");
    assert_eq!(keys(&world, Zone::Trusted, ""), trusted);
    assert_eq!(
        (world.query(all), tables(&world).epoch),
        (before, epoch + 1)
    );
    world.assert_nothing_is_left();
}
