//! However many sessions read it, and whatever happens meanwhile, an extract is one point in time.

use std::collections::HashSet;
use std::sync::{Condvar, Mutex};
use std::thread::{self, ThreadId};
use std::time::Duration;

use sluss_formats::parallel::cores;
use sluss_platform::Progress;
use sluss_spec::ErrorKind::Transient;

use crate::support::{Fixture, Landed, Sql, assert_fails};

const ROWS: usize = 12_000;

/// Five rows a page make 2,400 pages, which is two ranges.
fn large_table() -> Fixture {
    Fixture::new(&format!(
        "CREATE TABLE t WITH (fillfactor = 10) AS
         SELECT generate_series(1, {ROWS}) AS id, repeat('x', 120) AS body;
         GRANT SELECT ON t TO {{role}}"
    ))
}

fn ranges() -> usize {
    cores().min(2)
}

#[track_caller]
fn assert_whole(landed: &Landed) {
    let ids: Vec<_> = (1..=ROWS).map(|id| id.to_string()).collect();
    assert!(landed.texts("id") == ids, "the rows are not 1 to {ROWS}");
    assert_eq!(landed.parts, ranges());
}

/// Acts when the snapshot is taken and no row is read yet. Then it holds the first reader until
/// there are so many.
struct Meanwhile<F> {
    act: F,
    readers: usize,
    seen: Mutex<HashSet<ThreadId>>,
    arrived: Condvar,
}

fn meanwhile<F: Fn()>(readers: usize, act: F) -> Meanwhile<F> {
    Meanwhile {
        act,
        readers,
        seen: Mutex::default(),
        arrived: Condvar::new(),
    }
}

impl<F: Fn() + Send + Sync> Progress for Meanwhile<F> {
    fn start(&self, _: u64) {
        (self.act)();
    }

    fn advance(&self, _: u64) {
        let mut seen = self.seen.lock().unwrap();
        seen.insert(thread::current().id());
        self.arrived.notify_all();
        let too_few = |seen: &mut HashSet<_>| seen.len() < self.readers;
        let waited = self
            .arrived
            .wait_timeout_while(seen, Duration::from_mins(2), too_few);
        assert!(!waited.unwrap().1.timed_out(), "no other session joined");
    }
}

#[test]
fn ranges_read_by_several_sessions_share_one_snapshot() {
    let fixture = large_table();
    let writes = meanwhile(ranges(), || {
        fixture.run(
            "DELETE FROM t WHERE id % 3 = 0;
             UPDATE t SET id = -id WHERE id % 3 = 1;
             INSERT INTO t SELECT generate_series(20000, 21000)",
        );
    });
    assert_whole(&fixture.export_watched(&fixture.url, "t", &writes).unwrap());
}

#[test]
fn a_materialized_view_is_read_in_ranges() {
    let fixture = large_table();
    fixture.run("CREATE MATERIALIZED VIEW kept WITH (fillfactor = 10) AS TABLE t");
    let watch = meanwhile(ranges(), || {});
    assert_whole(
        &fixture
            .export_watched(&fixture.url, "kept", &watch)
            .unwrap(),
    );
}

#[test]
fn an_empty_range_gives_no_part() {
    let fixture = large_table();
    fixture.run(&format!("DELETE FROM t WHERE id < {ROWS}"));
    let landed = fixture.export("t");
    assert_eq!(
        (landed.parts, landed.texts("id")),
        (1, vec![ROWS.to_string()])
    );
}

#[test]
fn a_queued_truncate_waits_and_stops_no_reader() {
    let fixture = large_table();
    thread::scope(|scope| {
        let truncate = meanwhile(1, || {
            scope.spawn(|| Sql::connect(&fixture.url).run("TRUNCATE t"));
            fixture.await_blocked_session();
        });
        assert_whole(
            &fixture
                .export_watched(&fixture.url, "t", &truncate)
                .unwrap(),
        );
    });
    assert_eq!(fixture.run("TABLE t"), []);
}

#[test]
fn a_reload_that_commits_as_the_export_begins_is_read_whole() {
    let by_table = "GRANT SELECT ON t TO {role}";
    // Does not allow LOCK TABLE.
    let by_column = "GRANT SELECT (id) ON t TO {role}";
    for grant in [by_table, by_column] {
        let fixture = Fixture::new("CREATE TABLE t AS SELECT 1 AS id");
        fixture.run(grant);
        fixture.run("BEGIN; TRUNCATE t; INSERT INTO t VALUES (2), (3)");
        let landed = thread::scope(|scope| {
            scope.spawn(|| {
                fixture.await_blocked_session();
                fixture.run("COMMIT");
            });
            fixture.export_as(&fixture.role_url(), "t").unwrap()
        });
        assert_eq!(landed.texts("id"), ["2", "3"], "{grant}");
    }
}

#[test]
fn one_connection_is_enough() {
    let fixture = large_table();
    fixture.run("ALTER ROLE {role} CONNECTION LIMIT 1");
    assert_whole(&fixture.export_as(&fixture.role_url(), "t").unwrap());
}

#[test]
fn a_schema_swapped_in_meanwhile_is_noticed() {
    let fixture = Fixture::new(
        "CREATE SCHEMA live; CREATE TABLE live.t AS SELECT 1 AS id;
         CREATE SCHEMA next; CREATE TABLE next.t (id int)",
    );
    let swap = meanwhile(1, || {
        fixture.run("ALTER SCHEMA live RENAME TO old; ALTER SCHEMA next RENAME TO live");
    });
    let outcome = fixture.export_watched(&fixture.url, "live.t", &swap);
    assert_fails(outcome, Transient, "another table took its name");
}
