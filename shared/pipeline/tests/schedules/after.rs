//! Exports that run after others. `a` comes first by name, so it is the one that has to wait.

use sluss_platform::{Message, Stage};
use sluss_spec::records::Trigger;

use crate::support::*;

fn a_after_b(b: &str) -> Rig {
    let a = format!("{HOURLY_WINDOW}\nafter: [b]");
    Rig::new("02-01T00:05", &[("a", &a), ("b", b)])
}

#[test]
fn each_slot_waits_for_its_predecessor_and_is_woken_by_it() {
    for (b, awaited) in [(HOURLY_WINDOW, [1, 2, 3]), (HOURLY, [1, 1, 1])] {
        let rig = a_after_b(b);
        rig.tick_at("02-01T03:00");
        rig.lose_messages();
        rig.pipeline
            .handle(Stage::Export, &Message::Lane("shop.a/exports".into()))
            .unwrap();
        assert_eq!(rig.history("a")[0], "02-01T01:00 running");

        rig.pass("02-01T03:01");
        assert_eq!(rig.published_rows("a"), 18);
        let runs = rig.runs("a").into_iter();
        assert_eq!(
            Vec::from_iter(runs.filter_map(|run| run.after[0].run)),
            awaited
        );
    }
}

#[test]
fn a_drain_gets_the_predecessor_going_too() {
    let rig = a_after_b(HOURLY);
    rig.tick_at("02-01T01:00");
    rig.lose_messages();
    rig.pipeline.drain(&[id("a")]).unwrap();
    assert_eq!(rig.published_rows("a"), 6);
}

#[test]
fn a_failed_predecessor_fails_the_slot_by_name() {
    let rig = a_after_b(HOURLY);
    rig.break_source("b");
    rig.pass("02-01T01:00");
    rig.mend_source("b");
    rig.pass("02-01T02:00");
    assert_eq!(rig.history("a"), ["02-01T01:00 failed", "02-01T02:00 6"]);
    let problem = rig.runs("a").remove(0).problem.unwrap();
    assert_eq!(problem.message, "it runs after shop.b, whose run 1 failed");
    assert_eq!(rig.gaps("a"), [at("02-01T01:00")]);
}

#[test]
fn a_predecessor_that_will_never_have_the_slot_is_not_waited_for() {
    let rig = a_after_b(&HOURLY.replace("hourly", "daily"));
    rig.pass("02-01T01:00");
    let problem = rig.runs("a").remove(0).problem.unwrap();
    assert!(problem.message.contains("has not run"), "{problem}");

    rig.run_as("b", "02-01T01:00", Trigger::Now);
    rig.pass("02-01T02:00");
    assert_eq!(rig.history("a")[1], "02-01T02:00 6");
}

#[test]
fn a_slot_that_was_run_too_early_does_not_do_as_a_predecessor() {
    let rig = a_after_b(HOURLY_WINDOW);
    rig.run_as("b", "02-01T01:00", Trigger::At);
    rig.pass("02-01T01:00");
    assert_eq!(rig.runs("a")[0].after[0].run, Some(2));
}

#[test]
fn a_paused_predecessor_holds_the_slots_back_and_loses_none() {
    let rig = a_after_b(HOURLY);
    rig.pipeline.pause(&id("b")).unwrap();
    rig.pass("02-01T02:00");
    assert_eq!(rig.runs("a"), []);
    rig.pipeline.resume(&id("b")).unwrap();
    rig.pass("02-01T02:01");
    assert_eq!(rig.history("a"), ["02-01T01:00 6", "02-01T02:00 6"]);
}
