//! The order of dropped files, and outages while they go through.

use std::fs;
use std::os::unix::fs::symlink;
use std::time::Duration;

use sluss_spec::records::Zone;

use crate::world::{World, sourcefile};

const MINUTE: Duration = Duration::from_secs(60);

fn overwritten() -> World {
    World::new(&sourcefile("targetMethod: OVERWRITE"))
}

/// Written in the opposite order to that of their keys.
fn drop_three(world: &World) {
    for (name, id) in [("c.csv", 1), ("b.csv", 2), ("a.csv", 3)] {
        world.drop_file(name, format!("id\n{id}\n"));
    }
}

#[test]
fn the_last_file_written_wins_when_events_are_reversed_or_lost() {
    for are_lost in [false, true] {
        let world = overwritten();
        drop_three(&world);
        let pipeline = world.pipeline();
        for (stage, event) in world.messages().iter().rev().filter(|_| !are_lost) {
            pipeline.handle(*stage, event).unwrap();
        }
        pipeline.tick().unwrap();
        world.run(&pipeline);
        assert_eq!(world.query("select id from shop.orders"), ["3"]);
    }
}

#[test]
fn a_clock_that_steps_back_changes_no_order() {
    let world = overwritten();
    for id in 1..=3 {
        world.drop_file("a.csv", format!("id\n{id}\n"));
        world.run(&world.pipeline());
        assert_eq!(world.query("select id from shop.orders"), [id.to_string()]);
        world.clock.set(world.platform.clock.now() - MINUTE * 60);
    }
}

#[test]
fn a_write_is_one_delivery_though_its_source_changes_between_two_events() {
    let world = World::new("");
    let objects = &world.platform.objects;
    objects
        .put(&Zone::Landing.at("orders.csv"), b"id\n1\n")
        .unwrap();
    let (stage, event) = world.messages().remove(0);
    world.pipeline().handle(stage, &event).unwrap();
    world.define(&sourcefile(""));
    world.pipeline().handle(stage, &event).unwrap();
    world.run(&world.pipeline());
    assert_eq!(world.deliveries(), []);

    for taken in [vec![1], vec![]] {
        assert_eq!(world.pipeline().take_unmatched(&world.source), Ok(taken));
    }
    world.run(&world.pipeline());
    assert_eq!(world.query("select id from shop.orders"), ["1"]);
    world.assert_nothing_is_left();
}

#[test]
fn a_file_stays_whole_when_its_path_in_raw_changes_later() {
    let world = World::new(&sourcefile("rawZonePath: '[YY]/[MM][DD]/[HH]/'"));
    world.drop_file("a.csv", "id\n1\n");
    world.run(&world.pipeline());
    world.define(&sourcefile("rawZonePath: elsewhere"));
    world.pipeline().rebuild(&world.source).unwrap();
    world.run(&world.pipeline());

    let raw = world.platform.objects.list(Zone::Raw, "").unwrap();
    assert_eq!(raw[0].at.key, "27/0102/03/shop.orders.1_a.csv.gz");
    assert_eq!(world.query("select id from shop.orders"), ["1"]);
}

#[test]
fn unattended_work_outlasts_an_outage_of_ten_minutes_but_not_one_of_thirty() {
    for (is_unattended, minutes, state) in [
        (true, 10, "published"),
        (true, 30, "failed"),
        (false, 10, "failed"),
    ] {
        let world = World::new("");
        let pipeline = match is_unattended {
            true => world.pipeline().unattended(),
            false => world.pipeline(),
        };
        let raw = world.platform.objects.url(&Zone::Raw.at(""));
        let raw = raw.trim_start_matches("file://").trim_end_matches('/');
        // A link to itself fails every write in a way that may pass.
        fs::remove_dir(raw).unwrap();
        symlink(raw, raw).unwrap();
        world.drop_file("a.csv", "id\n1\n");
        for minute in 0..=minutes {
            if minute == minutes {
                fs::remove_file(raw).unwrap();
                fs::create_dir(raw).unwrap();
            }
            world.run(&pipeline);
            world.clock.advance(MINUTE);
        }
        assert_eq!(world.states(), [state], "{minutes} minutes");
    }
}
