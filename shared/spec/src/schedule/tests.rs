use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::definitions::Export;

fn at(text: &str) -> Timestamp {
    text.parse().unwrap()
}

fn schedule(zone: &TimeZone, mut keys: Value) -> Schedule {
    for key in ["system", "alias", "fromClause"] {
        keys[key] = "a".into();
    }
    let export: Export = serde_json::from_value(keys).unwrap();
    Schedule::of(&export, zone).unwrap().unwrap()
}

fn cycle(cycle: &str, interval: u32, start: Option<&str>) -> Value {
    json!({
        "scheduleCycle": cycle,
        "scheduleCycleInterval": interval,
        "scheduleDoNotStartBeforeTime": start,
    })
}

/// On the clock in Stockholm.
fn slots(keys: Value, after: &str, count: usize) -> Vec<String> {
    let zone = TimeZone::get("Europe/Stockholm").unwrap();
    let schedule = schedule(&zone, keys);
    let all = std::iter::successors(Some(at(after)), |slot| schedule.due_after(*slot));
    let show = |slot: Timestamp| {
        let slot = slot.to_zoned_datetime(zone.clone());
        slot.strftime("%m-%d %H:%M%:::z").to_string()
    };
    all.skip(1).take(count).map(show).collect()
}

fn render(text: &str, slot: Timestamp, zone: &TimeZone, schedule: Option<&Schedule>) -> String {
    let times = Times {
        slot,
        execution: at("2026-08-14T01:02:03Z"),
        last_execution: None,
        zone,
        schedule,
    };
    let template: Template = text.parse().unwrap();
    template.render(&times, &TimeFormat::TIMESTAMP).unwrap()
}

#[test]
fn a_daily_slot_comes_once_on_the_days_when_clocks_change() {
    for keys in [
        cycle("daily", 1, Some("02:30")),
        json!({"cron": "30 2 * * *"}),
    ] {
        assert_eq!(
            slots(keys.clone(), "2027-03-27T00:00Z", 3),
            ["03-27 02:30+01", "03-28 03:00+02", "03-29 02:30+02"]
        );
        assert_eq!(
            slots(keys, "2027-10-30T00:00Z", 3),
            ["10-30 02:30+02", "10-31 02:30+02", "11-01 02:30+01"]
        );
    }
}

#[test]
fn hours_keep_their_pace_while_the_clock_is_put_back() {
    assert_eq!(
        slots(cycle("hourly", 1, Some("0:15")), "2027-10-31T00:00Z", 3),
        ["10-31 02:15+02", "10-31 02:15+01", "10-31 03:15+01"]
    );
}

#[test]
fn a_date_is_the_first_slot_and_a_short_month_moves_no_other() {
    let keys = cycle("monthly", 1, Some("2027-01-31 06:00"));
    assert_eq!(
        slots(keys, "2026-06-01T00:00Z", 3),
        ["01-31 06:00+01", "02-28 06:00+01", "03-31 06:00+02"]
    );
}

#[test]
fn seven_days_start_on_mondays_and_three_months_are_quarters() {
    let from = "2027-01-02T00:00Z";
    assert_eq!(slots(cycle("daily", 7, None), from, 1), ["01-04 00:00+01"]);
    assert_eq!(
        slots(cycle("monthly", 3, None), from, 1),
        ["04-01 00:00+02"]
    );
}

#[test]
fn every_time_unit_and_format_is_written_in_utc() {
    let zone = TimeZone::get("America/Denver").unwrap();
    let cases = [
        ("SCHEDULEDTIME", "20260813040506"),
        ("EXECUTIONTIME", "20260814010203"),
        ("LASTEXECUTION_AS_ISO", "1900-01-01T00:00:00Z"),
        ("LASTEXECUTION_AS_[YY]", "00"),
        ("SCHEDULEDTIME_MINUS_7_SECONDS", "20260813040459"),
        ("SCHEDULEDTIME_MINUS_6_MINUTES", "20260813035906"),
        ("SCHEDULEDTIME_MINUS_5_HOURS", "20260812230506"),
        ("SCHEDULEDTIME_MINUS_13_DAYS", "20260731040506"),
        ("SCHEDULEDTIME_MINUS_1_WEEKS_AS_DATE", "2026-08-06"),
    ];
    let formats = [
        ("TIMESTAMP", "20260813040506"),
        ("DATETIME", "2026-08-13 04:05:06"),
        ("DATECOMPACT", "20260813"),
        ("TIME", "04:05:06"),
        ("EPOCH", "1786593906"),
        ("EPOCHMS", "1786593906000"),
        ("HIVE", "year=2026/month=8/day=13"),
        ("HIVE_PADDED", "year=2026/month=08/day=13"),
        ("HIVE_YEAR", "year=2026"),
        ("HIVE_YEAR_PADDED", "year=2026"),
        ("HIVE_MONTH", "year=2026/month=8"),
        ("HIVE_MONTH_PADDED", "year=2026/month=08"),
        ("HIVE_HOUR", "year=2026/month=8/day=13/hour=4"),
        ("HIVE_HOUR_PADDED", "year=2026/month=08/day=13/hour=04"),
        (
            "[YYYY]/[YY]_[MM][DD] %d [HH].[MI].[SS]",
            "2026/26_0813 %d 04.05.06",
        ),
    ];
    let cases = cases.map(|(token, shown)| (token.to_owned(), shown));
    let formats = formats.map(|(format, shown)| (format!("SCHEDULEDTIME_AS_{format}"), shown));
    for (token, shown) in cases.into_iter().chain(formats) {
        let text = format!("a[1] '[__{token}__]' å");
        let rendered = render(&text, at("2026-08-13T04:05:06Z"), &zone, None);
        assert_eq!(rendered, format!("a[1] '{shown}' å"));
    }
}

#[test]
fn a_malformed_token_is_refused_with_the_reason() {
    for (text, reason) in [
        ("[__SCHEDULEDTIME_PLUS_1_DAYS__]", "no PLUS"),
        ("[__SCHEDULED__]", "SCHEDULEDTIME, EXECUTIONTIME"),
        ("[__SCHEDULEDTIME_MINUS_1_MONTHS__]", "SECONDS, MINUTES"),
        ("[__SCHEDULEDTIME_MINUS_-1_DAYS__]", "whole number"),
        (
            "[__SCHEDULEDTIME_MINUS_99999999999999999999_DAYS__]",
            "years",
        ),
        ("[__SCHEDULEDTIME_MINUS_1__]", "malformed"),
        ("[__SCHEDULEDTIME_AS_DATETME__]", "did you mean DATETIME"),
        ("[__SCHEDULEDTIME_AS_[YYY]__]", "not a time format"),
        ("[__SCHEDULEDTIME_]", "end with __]"),
        ("[_SCHEDULEDTIME__]", "start with [__"),
    ] {
        let error = text.parse::<Template>().unwrap_err().to_string();
        assert!(error.contains(reason), "{text}: {error}");
    }
}

/// With clock changes of an hour, of half an hour, and at midnight.
fn zones() -> impl Strategy<Value = TimeZone> {
    let names = [
        "Europe/Stockholm",
        "Australia/Lord_Howe",
        "America/Santiago",
    ];
    select(names.map(|name| TimeZone::get(name).unwrap()).to_vec())
}

/// Each with the length of its cycle, as a token says it.
fn even_schedules() -> impl Strategy<Value = (Value, String)> {
    let units = vec![
        ("minutely", "MINUTES"),
        ("hourly", "HOURS"),
        ("daily", "DAYS"),
    ];
    let cycles = (select(units), 1..9_u32, 0..4, 0..60).prop_map(
        |((name, unit), interval, hour, minute)| {
            let keys = cycle(name, interval, Some(&format!("{hour}:{minute:02}")));
            (keys, format!("{interval}_{unit}"))
        },
    );
    let crons = select(vec![
        ("*/15 * * * *", "15_MINUTES"),
        ("20 * * * *", "1_HOURS"),
        ("0 */2 * * *", "2_HOURS"),
        ("30 2 * * *", "24_HOURS"),
        ("15 0 * * SUN", "1_WEEKS"),
    ]);
    let crons = crons.prop_map(|(cron, length)| (json!({"cron": cron}), length.to_owned()));
    prop_oneof![cycles, crons]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

    #[test]
    fn windows_of_one_cycle_meet_across_any_clock_change(
        zone in zones(),
        (keys, length) in even_schedules(),
        change in 0..8_usize,
        share in 0.0..1.0,
    ) {
        let schedule = schedule(&zone, keys);
        let change = zone.following(at("2026-01-01T00:00Z")).nth(change).unwrap().timestamp();
        let mut slot = (0..3).fold(change, |slot, _| schedule.before(slot).unwrap());
        for _ in 0..10 {
            let next = schedule.after(slot).unwrap();
            let start = format!("[__SCHEDULEDTIME_MINUS_{length}_AS_ISO__]");
            prop_assert_eq!(at(&render(&start, next, &zone, Some(&schedule))), slot);

            let between = slot + SignedDuration::mul_f64(next.duration_since(slot), share);
            prop_assert_eq!(schedule.at_or_before(between), Some(slot));
            prop_assert_eq!(schedule.after(between), Some(next));
            slot = next;
        }
    }

    #[test]
    fn no_text_makes_a_reader_panic(
        pieces in prop::collection::vec(select(vec![
            "[__", "__]", "[", "]", "_", "SCHEDULEDTIME", "_MINUS_", "9", "_DAYS", "_AS_", "[YY]",
            "å", " ", "*", "/", "-", "0", ":", "2027-03-28", "L", "#",
        ]), 0..12),
    ) {
        let text = pieces.concat();
        let _ = (text.parse::<Start>(), read_cron(&text));
        if text.parse::<Template>().is_ok() {
            let rendered = render(&text, at("2027-03-28T01:00Z"), &TimeZone::UTC, None);
            prop_assert!(!rendered.contains("[__"));
        }
    }
}
