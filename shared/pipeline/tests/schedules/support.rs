//! A project on a manual clock, whose source has a row for every ten minutes of 2027.

use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use sluss_pipeline::{Pipeline, Request, Requested};
use sluss_platform::{ManualClock, Message, Platform, Stage, Unwatched, local};
use sluss_spec::SourceId;
use sluss_spec::definitions::{Settings, SourceText, read_definitions};
use sluss_spec::records::{Run, Trigger};
use tempfile::TempDir;
use uuid::Uuid;

/// Six rows a slot.
pub const HOURLY_WINDOW: &str = "scheduleCycle: hourly
whereClause: at >= '[__SCHEDULEDTIME_MINUS_1_HOURS__]' and at < '[__SCHEDULEDTIME__]'";
pub const HOURLY_SINCE_LAST: &str = "scheduleCycle: hourly
whereClause: at >= '[__LASTEXECUTION__]' and at < '[__SCHEDULEDTIME__]'";
pub const HOURLY: &str = "scheduleCycle: hourly\nwhereClause: at < '2027-01-02'";

pub struct Rig {
    pub pipeline: Pipeline,
    pub clock: Arc<ManualClock>,
    folder: TempDir,
    url: String,
    schema: String,
}

/// `01-02T03:04`, in 2027 and UTC.
pub fn at(time: &str) -> Timestamp {
    format!("2027-{time}Z").parse().unwrap()
}

pub fn id(alias: &str) -> SourceId {
    format!("shop.{alias}").parse().unwrap()
}

fn settings() -> Settings {
    Settings {
        time_zone: "Europe/Stockholm".into(),
        ..Settings::default()
    }
}

impl Rig {
    /// Each export is an alias and its other keys, and reads a view of that name.
    pub fn new(now: &str, exports: &[(&str, &str)]) -> Self {
        let url = std::env::var("SLUSS_TEST_POSTGRES_URL").expect("use scripts/with-postgres");
        let folder = TempDir::new().unwrap();
        std::fs::write(folder.path().join(".env"), format!("SHOP_URL={url}")).unwrap();
        let clock = Arc::new(ManualClock::new(at(now)));
        let platform = local::open_with_clock(folder.path(), &settings(), clock.clone()).unwrap();
        let rig = Self {
            pipeline: Pipeline::new(platform, Arc::new(Unwatched)),
            schema: format!("schedules_{}", Uuid::new_v4().simple()),
            clock,
            folder,
            url,
        };
        rig.sql(&format!("create schema {}", rig.schema));
        exports.iter().for_each(|(alias, _)| rig.mend_source(alias));
        rig.apply(exports);
        rig
    }

    pub fn apply(&self, exports: &[(&str, &str)]) {
        let mut text = "kind: connection\nsystem: shop\ntype: database\noperator: postgresql\n\
                        url: ${secret:SHOP_URL}\n"
            .to_owned();
        for (alias, keys) in exports {
            let from = format!("fromClause: {}.{alias}", self.schema);
            text += &format!("---\nkind: export\nsystem: shop\nalias: {alias}\n{from}\n{keys}\n");
        }
        let path = "shop.yaml".to_owned();
        let definitions = read_definitions(&[SourceText { path, text }], &settings()).unwrap();
        crate::definitions::apply(&self.pipeline, &settings(), &definitions);
    }

    pub fn mend_source(&self, alias: &str) {
        self.sql(&format!(
            "create view {}.{alias} as
             select generate_series(timestamptz '2027-01-01Z', '2028-01-01Z', '10 minutes') as at",
            self.schema
        ));
    }

    pub fn break_source(&self, alias: &str) {
        self.sql(&format!("drop view {}.{alias}", self.schema));
    }

    fn sql(&self, sql: &str) {
        let mut psql = Command::new("psql");
        let status = psql.args(["-Xq", &self.url, "-c", sql]).status().unwrap();
        assert!(status.success(), "{sql}");
    }

    /// As another process would have it.
    pub fn another_platform(&self) -> Platform {
        local::open_with_clock(self.folder.path(), &settings(), self.clock.clone()).unwrap()
    }

    pub fn tick_at(&self, time: &str) {
        self.clock.set(at(time));
        self.pipeline.tick().unwrap();
    }

    /// Ticks, and does the work that the queues tell of.
    pub fn pass(&self, time: &str) {
        self.tick_at(time);
        self.work();
    }

    /// Unlike a drain, this finds no work that has no message.
    pub fn work(&self) {
        self.work_on(&Stage::ALL);
    }

    pub fn work_on(&self, stages: &[Stage]) {
        self.empty_queues(stages, |stage, message| {
            self.pipeline.handle(stage, message).unwrap()
        });
    }

    pub fn lose_messages(&self) {
        self.empty_queues(&Stage::ALL, |_, _| {});
    }

    fn empty_queues(&self, stages: &[Stage], take: impl Fn(Stage, &Message)) {
        let queue = &self.pipeline.platform().queue;
        let receive = |stage| {
            Some((
                stage,
                queue.receive(stage, Duration::from_secs(60)).unwrap()?,
            ))
        };
        while let Some((stage, received)) = stages.iter().copied().find_map(receive) {
            take(stage, &received.message);
            queue.acknowledge(stage, &received.receipt).unwrap();
        }
    }

    pub fn run_as(&self, alias: &str, slot: &str, trigger: Trigger) -> Requested {
        let request = Request {
            slot: at(slot),
            trigger,
            after: Vec::new(),
            again: false,
        };
        let requested = self.pipeline.request_run(&id(alias), &request).unwrap();
        self.work();
        requested
    }

    /// Oldest first.
    pub fn runs(&self, alias: &str) -> Vec<Run> {
        let runs = self.pipeline.store().runs(&id(alias), 1000).unwrap();
        runs.into_iter().rev().collect()
    }

    /// Each run as its slot, and its rows or else its state.
    pub fn history(&self, alias: &str) -> Vec<String> {
        let line = |run: &Run| {
            let result = run
                .rows
                .map_or(run.state.to_string(), |rows| rows.to_string());
            format!("{} {result}", run.slot.strftime("%m-%dT%H:%M"))
        };
        self.runs(alias).iter().map(line).collect()
    }

    pub fn gaps(&self, alias: &str) -> Vec<Timestamp> {
        let gaps = self.pipeline.store().gaps(&id(alias)).unwrap();
        gaps.iter().map(|gap| gap.slot).collect()
    }

    pub fn published_rows(&self, alias: &str) -> u64 {
        let store = self.pipeline.store();
        let tables = store.tables(&store.source(&id(alias)).unwrap()).unwrap();
        tables.table(alias).map_or(0, |table| table.rows)
    }
}
