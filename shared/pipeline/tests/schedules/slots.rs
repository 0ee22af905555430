//! Which slots run, and what each reads.

use sluss_pipeline::Requested;
use sluss_platform::Stage;
use sluss_spec::records::Trigger;

use crate::support::*;

#[test]
fn half_past_two_runs_once_a_day_and_its_windows_meet_when_clocks_change() {
    let keys = "scheduleCycle: daily\nscheduleDoNotStartBeforeTime: '02:30'
whereClause: at >= '[__SCHEDULEDTIME_MINUS_1_DAYS__]' and at < '[__SCHEDULEDTIME__]'";
    let seasons = [
        (
            "03-27T00:00",
            ["03-27T01:30 144", "03-28T01:00 141", "03-29T00:30 141"],
        ),
        (
            "10-30T00:00",
            ["10-30T00:30 144", "10-31T00:30 144", "11-01T01:30 150"],
        ),
    ];
    for (start, expected) in seasons {
        let rig = Rig::new(start, &[("a", keys)]);
        for _ in 0..3 * 48 - 1 {
            rig.clock.advance(std::time::Duration::from_mins(30));
            rig.pipeline.tick().unwrap();
            rig.work();
        }
        assert_eq!(rig.history("a"), expected);
    }
}

#[test]
fn downtime_is_caught_up_slot_by_slot_only_where_slots_differ() {
    let rig = Rig::new(
        "02-01T00:05",
        &[("window", HOURLY_WINDOW), ("whole", HOURLY)],
    );
    rig.tick_at("02-01T23:59");
    rig.tick_at("02-01T23:59");
    assert_eq!(rig.runs("window").len(), 20, "a tick's work is bounded");
    rig.work();
    rig.pass("02-01T23:59");
    let every_hour: Vec<_> = (1..24)
        .map(|hour| format!("02-01T{hour:02}:00 6"))
        .collect();
    assert_eq!(rig.history("window"), every_hour);
    assert_eq!(rig.published_rows("window"), 23 * 6);
    assert_eq!(rig.history("whole"), ["02-01T23:00 144"]);
}

#[test]
fn a_failed_window_is_a_gap_until_it_is_run_or_the_next_one_covers_it() {
    let aliases = ["window", "since"];
    let rig = Rig::new(
        "01-01T00:05",
        &[("window", HOURLY_WINDOW), ("since", HOURLY_SINCE_LAST)],
    );
    rig.pass("01-01T01:00");
    aliases.iter().for_each(|alias| rig.break_source(alias));
    rig.pass("01-01T02:00");
    aliases.iter().for_each(|alias| rig.mend_source(alias));
    rig.pass("01-01T03:00");
    assert_eq!(
        rig.history("since"),
        ["01-01T01:00 6", "01-01T02:00 failed", "01-01T03:00 12"]
    );
    assert_eq!(rig.gaps("since"), []);
    assert_eq!(rig.gaps("window"), [at("01-01T02:00")]);

    let fill = |slot| rig.run_as("window", slot, Trigger::Backfill);
    assert_eq!(fill("01-01T01:00"), Requested::Delivered(1));
    assert_eq!(fill("01-01T02:00"), Requested::Waiting(4));
    assert_eq!(rig.gaps("window"), []);
    assert_eq!(aliases.map(|alias| rig.published_rows(alias)), [18, 18]);
}

#[test]
fn last_execution_is_moved_by_no_backfill_no_older_slot_and_no_future_one() {
    let rig = Rig::new("01-01T05:30", &[("a", HOURLY_SINCE_LAST)]);
    let last = || rig.pipeline.store().last_execution(&id("a")).unwrap();
    rig.run_as("a", "01-01T05:00", Trigger::Backfill);
    assert_eq!((rig.runs("a")[0].rows, last()), (Some(6), None));
    rig.run_as("a", "01-01T03:00", Trigger::At);
    rig.run_as("a", "01-01T02:00", Trigger::At);
    assert_eq!(last(), Some(at("01-01T03:00")));
    rig.run_as("a", "01-02T00:00", Trigger::At);
    assert_eq!(last(), Some(at("01-01T05:30")));
}

#[test]
fn the_schedule_leaves_out_a_slot_that_a_user_has_run_unless_that_was_too_early() {
    let rig = Rig::new("02-01T00:05", &[("a", HOURLY_WINDOW)]);
    rig.clock.set(at("02-01T01:30"));
    rig.run_as("a", "02-01T01:00", Trigger::At);
    rig.run_as("a", "02-01T02:00", Trigger::At);
    rig.pass("02-01T02:00");
    assert_eq!(
        rig.history("a"),
        ["02-01T01:00 6", "02-01T02:00 6", "02-01T02:00 6"]
    );
}

#[test]
fn a_paused_export_starts_nothing_and_catches_up_when_resumed() {
    let rig = Rig::new("02-01T00:05", &[("a", HOURLY_WINDOW)]);
    rig.pipeline.pause(&id("a")).unwrap();
    rig.pass("02-01T02:30");
    rig.apply(&[("a", HOURLY_WINDOW)]);
    rig.pass("02-01T02:31");
    assert_eq!(rig.runs("a"), []);
    rig.pipeline.resume(&id("a")).unwrap();
    rig.pass("02-01T02:32");
    assert_eq!(rig.history("a"), ["02-01T01:00 6", "02-01T02:00 6"]);
}

#[test]
fn a_schedule_follows_its_definition() {
    let rig = Rig::new("02-01T00:05", &[("a", HOURLY), ("b", HOURLY)]);
    rig.pass("02-01T01:00");
    rig.clock.set(at("02-01T00:59"));
    rig.apply(&[(
        "a",
        &HOURLY.replace("scheduleCycle: hourly", "cron: '0,20 * * * *'"),
    )]);
    for time in ["02-01T01:00", "02-01T01:20", "02-01T02:00"] {
        rig.pass(time);
    }
    assert_eq!(
        rig.history("a"),
        ["02-01T01:00 144", "02-01T01:20 144", "02-01T02:00 144"]
    );
    assert_eq!(rig.history("b"), ["02-01T01:00 144"]);
}

#[test]
fn aborted_runs_deliver_nothing_and_leave_their_gaps_known() {
    let rig = Rig::new("02-01T00:05", &[("a", HOURLY_WINDOW)]);
    rig.tick_at("02-01T02:00");
    assert_eq!(rig.pipeline.abort(&id("a")).unwrap().len(), 2);
    rig.pass("02-01T03:00");
    assert_eq!(
        rig.history("a"),
        [
            "02-01T01:00 aborted",
            "02-01T02:00 aborted",
            "02-01T03:00 6"
        ]
    );
    assert_eq!(rig.gaps("a"), [at("02-01T01:00"), at("02-01T02:00")]);
    assert_eq!(rig.published_rows("a"), 6);
}

#[test]
fn a_window_in_the_same_commit_as_a_complete_extract_adds_to_it() {
    let rig = Rig::new("02-01T00:05", &[("a", HOURLY)]);
    rig.pass("02-01T01:00");
    rig.tick_at("02-01T02:00");
    rig.work_on(&[Stage::Export]);
    rig.apply(&[("a", HOURLY_WINDOW)]);
    rig.pass("02-01T03:00");
    assert_eq!(rig.published_rows("a"), 144 + 6);
}
