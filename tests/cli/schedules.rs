//! `whereClause`, time tokens, and the commands that act on slots.

use serde_json::{Value, json};

use crate::support::{Project, Running, pick, text};

const DAILY_WINDOW: &str = "scheduleCycle: daily
whereClause: at >= '[__SCHEDULEDTIME_MINUS_1_DAYS__]' and at < '[__SCHEDULEDTIME__]'";

/// An order at noon on each of the first nine days of 2026, with the day as its id.
fn with_days(keys: &str) -> Project {
    let project = Project::new();
    project.database().run(
        "create table orders as
         select id, timestamptz '2025-12-31 12:00Z' + id * interval '1 day' as at
         from generate_series(1, 9) id",
    );
    project.export("orders", keys);
    project
}

fn ids(project: &Project) -> Value {
    project.rows("select list(id order by id) from shop.orders")[0][0].clone()
}

#[test]
fn a_where_clause_keeps_its_meaning_in_every_range_of_a_large_table() {
    let project = Project::new();
    project.database().run(
        "create table orders (id int, pad char(900)) with (fillfactor = 10);
         insert into orders select id, '' from generate_series(1, 2500) id",
    );
    for clause in [
        "id = 1 or id = 2500",
        "WHERE id = 1 or id = 2500 -- ends",
        "where(id in (1, 2500));",
    ] {
        project.export("orders", &format!("whereClause: '{clause}'"));
        project.sluss("run").succeeds();
        assert_eq!(ids(&project), json!([1, 2500]), "{clause}");
    }
}

#[test]
fn check_tries_the_where_clause() {
    let project = with_days(DAILY_WINDOW);
    project.sluss("check").succeeds();
    for (clause, reason) in [
        ("nope > 1", "\"nope\" does not exist"),
        ("id = 1) or (id = 2", "syntax error"),
        ("true); select (1", "multiple commands"),
        ("at > [__SCHEDULEDTIME__]", "in single quotes"),
    ] {
        project.export("orders", &format!("whereClause: {clause}"));
        project
            .sluss("check")
            .fails()
            .says(&["whereClause", reason]);
    }
    project.export(
        "orders",
        "whereClause: at > '[__SCHEDULEDTIME_PLUS_1_DAYS__]'",
    );
    let outcome = project.sluss("check").refuses_to_start();
    outcome.says(&["export_orders.yaml:5:", "no PLUS"]);
}

#[test]
fn windows_meet_over_both_clock_changes() {
    let project = Project::new();
    project.write("sluss.yaml", "timeZone: Europe/Stockholm");
    project.database().run(
        "create table orders as
         select generate_series(timestamptz '2025-03-01Z', '2025-11-30Z', '10 minutes') as at",
    );
    project.export(
        "orders",
        &format!("{DAILY_WINDOW}\nscheduleDoNotStartBeforeTime: 02:30"),
    );
    project
        .sluss("backfill shop.orders --from 2025-03-29 --to 2025-03-31T02:30")
        .succeeds();
    for day in 25..=27 {
        project
            .sluss(&format!("run --at 2025-10-{day}T02:30"))
            .succeeds();
    }
    let seasons = project.rows(
        "select count(*), count(distinct \"at\"), date_diff('minute', min(\"at\"), max(\"at\")) // 10 + 1
         from shop.orders group by month(\"at\") order by 1",
    );
    assert_eq!(seasons, json!([[426, 426, 426], [438, 438, 438]]));
}

#[test]
fn a_window_is_delivered_once_unless_it_is_withdrawn_or_asked_for_again() {
    let project = with_days(&format!(
        "{DAILY_WINDOW}\nsuffix: d[__SCHEDULEDTIME_AS_HIVE_MONTH__]"
    ));
    project.sluss("run --at 2026-01-03").succeeds();
    assert_eq!(
        project.trace(&["name"]),
        json!([["orders_dyear=2026/month=1"]])
    );
    project
        .sluss("run --at 2026-01-03T01:00+01:00")
        .succeeds()
        .says(&["already"]);
    project
        .sluss("backfill shop.orders --from 2026-01-02 --to 2026-01-04")
        .succeeds();
    assert_eq!(ids(&project), json!([1, 2, 3]));

    project.sluss("skip shop.orders --delivery 1").succeeds();
    project.sluss("run --at 2026-01-03").succeeds();
    project.sluss("run --at 2026-01-04 --again").succeeds();
    assert_eq!(ids(&project), json!([1, 2, 3, 3]));
}

#[test]
fn a_partial_run_with_no_rows_delivers_nothing_and_still_counts() {
    let clause = "whereClause: at >= '[__LASTEXECUTION__]' and at < '[__SCHEDULEDTIME__]'";
    let project = with_days(&format!("scheduleCycle: daily\n{clause}"));
    assert!(
        project
            .sluss("run --at 2026-01-01")
            .succeeds()
            .stdout
            .contains("no rows")
    );
    assert_eq!(
        (project.table_names().len(), project.files("landing").len()),
        (0, 0)
    );
    let status = project.report("status --schedules");
    assert!(text(&status[0]["lastExecution"]).starts_with("2026-01-01 00:00"));

    project.sluss("run --at 2026-01-03").succeeds();
    project.sluss("run").succeeds();
    assert_eq!(ids(&project), json!(Vec::from_iter(1..=9)));
    let outcome = project.sluss("backfill shop.orders --from 2026-01-02 --to 2026-01-02");
    outcome.refuses_to_start().says(&["--again"]);
}

#[test]
fn an_export_that_turns_partial_adds_to_its_last_complete_extract() {
    let project = with_days("whereClause: id < 3");
    project.sluss("run").succeeds();
    project.sluss("run").succeeds();
    project.export("orders", DAILY_WINDOW);
    project.sluss("run --at 2026-01-06").succeeds();
    assert_eq!(ids(&project), json!([1, 2, 5]));
    project.sluss("replay shop.orders").succeeds();
    assert_eq!(ids(&project), json!([1, 2, 5]));

    project.sourcefile("targetMethod: OVERWRITE");
    project
        .sluss("run")
        .refuses_to_start()
        .says(&["would lose rows"]);
}

#[test]
fn an_older_slot_never_overwrites_a_newer_one() {
    let project = with_days("scheduleCycle: daily");
    let run = |clause: &str, command: &str| {
        project.export(
            "orders",
            &format!("scheduleCycle: daily\nwhereClause: {clause}"),
        );
        project.sluss(command)
    };
    run("id = 5", "run --at 2026-01-05").succeeds();
    run("id = 4", "run --at 2026-01-04").succeeds();
    run(
        "id = 3",
        "backfill shop.orders --from 2026-01-03 --to 2026-01-03",
    )
    .succeeds();
    assert_eq!(project.states(), ["published", "superseded", "superseded"]);
    assert_eq!(ids(&project), json!([5]));

    // A held delivery is not superseded by an older slot either, and wins when it is released.
    run("false", "run --at 2026-01-08").fails();
    run("id = 6", "run --at 2026-01-06").succeeds();
    project.sluss("release shop.orders").succeeds();
    project.sluss("replay shop.orders").succeeds();
    assert_eq!(ids(&project), Value::Null);

    run("id = 7", "run --at 2999-01-01").succeeds();
    run("id = 8", "run").succeeds();
    assert_eq!(ids(&project), json!([8]));
}

#[test]
fn exports_of_one_command_run_in_the_order_of_after() {
    let project = with_days("after: [returns]");
    project.export("returns", "");
    let outcome = project.sluss("run").fails();
    outcome.says(&["it runs after shop.returns, whose run 1 failed"]);
    project.sluss("run shop.orders").succeeds();

    project
        .database()
        .run("create table returns as select 1 as id");
    project.sluss("run").succeeds();
    let in_order =
        "select o.__exportedAt > r.__exportedAt from shop.orders o, shop.returns r limit 1";
    assert_eq!(project.rows(in_order), json!([[true]]));
}

#[test]
fn status_shows_the_next_slot_and_a_pause() {
    let project = with_days("cron: '30 2 1 * *'\nscheduleDoNotStartBeforeTime: 2100-06-15");
    project.write("sluss.yaml", "timeZone: Europe/Stockholm");
    project.sluss("pause shop.orders").succeeds();
    let outcome = project.sluss("status").succeeds();
    outcome.says(&["shop.orders: paused; next slot 2100-07-01T02:30:00+02:00"]);
    project.sluss("resume").succeeds();
    let status = pick(&project.report("status --schedules"), &["state", "gaps"]);
    assert_eq!(status, json!([["scheduled", 0]]));
    project
        .sluss("pause shop.ordres")
        .refuses_to_start()
        .says(&["did you mean shop.orders"]);
}

#[test]
fn a_backfill_that_cannot_be_done_is_refused_before_it_starts() {
    let project = with_days("scheduleCycle: minutely");
    for (range, reason) in [
        ("--from 2000-01-01", "1,000 slots"),
        ("--from 2026-01-02 --to 2026-01-01", "no past slot"),
        ("--from 2999-01-01 --to 2999-01-02", "no past slot"),
        ("--from yesterday", "not a date and time"),
    ] {
        let outcome = project.sluss(&format!("backfill shop.orders {range}"));
        outcome.refuses_to_start().says(&[reason]);
    }
    assert!(project.report("status").is_empty());
}

#[test]
fn an_abort_stops_a_run_in_another_process_and_it_delivers_nothing() {
    let project = with_days("whereClause: pg_sleep(600) is not null");
    let running = Running::start(&mut project.command("run"));
    project.database().run(
        "do $$ begin
           while not exists (select from pg_stat_activity
                             where datname = current_database() and query like 'COPY%') loop
             perform pg_sleep(0.02), pg_stat_clear_snapshot();
           end loop;
         end $$",
    );
    project.write("definitions/broken.yaml", "kind: what");
    project.sluss("abort shop.orders").succeeds();
    running.end().fails().says(&["run 1 was aborted"]);
    assert_eq!(
        pick(&project.report("status"), &["state"]),
        json!([["aborted"]])
    );
    assert_eq!(
        (
            project.report("trace").len(),
            project.files("landing").len()
        ),
        (0, 0)
    );
    project
        .sluss("abort shop")
        .fails()
        .says(&["no run under way"]);
}
