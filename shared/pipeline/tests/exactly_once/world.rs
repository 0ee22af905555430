//! A platform in a temporary folder, on which each message is handled by a worker of its own.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sluss_lake::{Catalogued, RowSink, Value};
use sluss_pipeline::Pipeline;
use sluss_platform::{ManualClock, Message, Platform, Presence, Range, Stage, Unwatched, local};
use sluss_spec::definitions::{Settings, SourceText, read_definitions};
use sluss_spec::records::{Delivery, Zone};
use sluss_spec::{Result, SourceId};
use tempfile::TempDir;

pub const PAST_ANY_LEASE: Duration = Duration::from_secs(600);

pub struct World {
    pub platform: Platform,
    pub clock: Arc<ManualClock>,
    pub source: SourceId,
    _folder: TempDir,
}

/// As on Lambda, where nobody can tell that a worker has died.
struct Unknowable;

impl Presence for Unknowable {
    fn id(&self) -> &str {
        "worker"
    }

    fn has_ended(&self, _: &str) -> bool {
        false
    }
}

impl World {
    pub fn new(definitions: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let clock = Arc::new(ManualClock::new("2027-01-02T03:00:05Z".parse().unwrap()));
        let platform =
            local::open_with_clock(folder.path(), &Settings::default(), clock.clone()).unwrap();
        let world = Self {
            platform: Platform {
                presence: Arc::new(Unknowable),
                ..platform
            },
            clock,
            source: "shop.orders".parse().unwrap(),
            _folder: folder,
        };
        world.define(definitions);
        world
    }

    pub fn define(&self, definitions: &str) {
        let file = SourceText {
            path: "shop.yaml".into(),
            text: definitions.into(),
        };
        let definitions = read_definitions(&[file], &Settings::default()).unwrap();
        crate::definitions::apply(&self.pipeline(), &Settings::default(), &definitions);
    }

    pub fn pipeline(&self) -> Pipeline {
        Pipeline::new(self.platform.clone(), Arc::new(Unwatched))
    }

    /// With no time left, so that each invocation does the least that it can.
    pub fn hurried(&self) -> Pipeline {
        self.pipeline().until(Instant::now())
    }

    pub fn drop_file(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let at = Zone::Landing.at(format!("shop/orders/{name}"));
        self.platform.objects.put(&at, bytes.as_ref()).unwrap();
    }

    /// Takes every message that is due off the queues.
    pub fn messages(&self) -> Vec<(Stage, Message)> {
        let queue = &self.platform.queue;
        let mut messages = Vec::new();
        for stage in Stage::ALL {
            while let Some(received) = queue.receive(stage, PAST_ANY_LEASE).unwrap() {
                queue.acknowledge(stage, &received.receipt).unwrap();
                messages.push((stage, received.message));
            }
        }
        messages
    }

    /// Handles messages until there are none, with `between` before each round. Returns how many
    /// rounds each stage has had work in.
    pub fn run_with(
        &self,
        pipeline: &Pipeline,
        mut between: impl FnMut(),
    ) -> HashMap<Stage, usize> {
        let mut rounds = HashMap::new();
        loop {
            between();
            let mut messages = Vec::new();
            for message in self.messages() {
                if !messages.contains(&message) {
                    messages.push(message);
                }
            }
            if messages.is_empty() {
                return rounds;
            }
            for stage in Stage::ALL
                .into_iter()
                .filter(|stage| messages.iter().any(|(of, _)| of == stage))
            {
                *rounds.entry(stage).or_default() += 1;
            }
            messages
                .iter()
                .for_each(|(stage, message)| pipeline.handle(*stage, message).unwrap());
        }
    }

    pub fn run(&self, pipeline: &Pipeline) -> HashMap<Stage, usize> {
        self.run_with(pipeline, || ())
    }

    pub fn deliveries(&self) -> Vec<Delivery> {
        self.pipeline().store().deliveries(&self.source).unwrap()
    }

    pub fn states(&self) -> Vec<String> {
        self.deliveries()
            .iter()
            .map(|delivery| delivery.state.to_string())
            .collect()
    }

    /// Each row as its values with `|` between them.
    pub fn query(&self, sql: &str) -> Vec<String> {
        let pipeline = self.pipeline();
        let store = pipeline.store();
        let tables = store
            .tables(&store.source(&self.source).unwrap())
            .unwrap()
            .tables;
        let catalogued = |entry| Catalogued {
            system: self.source.system.clone(),
            entry,
        };
        let mut rows = Rows::default();
        sluss_lake::query(
            &self.platform,
            &Vec::from_iter(tables.into_iter().map(catalogued)),
            sql,
            &mut rows,
        )
        .unwrap();
        rows.0
    }

    /// No work, lease, share or landed file.
    pub fn assert_nothing_is_left(&self) {
        let shares = |kind| (0..8).map(move |index| format!("{kind}-{index}"));
        let lanes = ["exports", "landing", "tables"]
            .map(String::from)
            .into_iter()
            .chain(shares("exports"))
            .chain(shares("tables"));
        let leases = lanes.map(|lane| format!("leases/shop.orders/{lane}"));
        for partition in (0..4)
            .map(|shard| format!("work/{shard}"))
            .chain(leases)
            .chain(["shares/shop.orders".into()])
        {
            assert_eq!(
                self.platform
                    .metadata
                    .scan(Range {
                        partition,
                        ..Range::default()
                    })
                    .unwrap(),
                []
            );
        }
        assert_eq!(self.platform.objects.list(Zone::Landing, "").unwrap(), []);
    }
}

#[derive(Default)]
struct Rows(Vec<String>);

impl RowSink for Rows {
    fn columns(&mut self, _: &[String]) -> Result<()> {
        Ok(())
    }

    fn row(&mut self, values: &[Value]) -> Result<()> {
        let text = |value: &Value| match value {
            Value::Null => "NULL".to_owned(),
            Value::Boolean(flag) => flag.to_string(),
            Value::Number(text) | Value::Text(text) | Value::Nested(text) => text.clone(),
        };
        self.0
            .push(Vec::from_iter(values.iter().map(text)).join("|"));
        Ok(())
    }
}

pub fn sourcefile(keys: &str) -> String {
    format!("kind: sourcefile\nsystem: shop\nsourceFilename: orders\n{keys}")
}

/// About 250 bytes a row, so that a few thousand make several chunks.
pub fn csv(ids: std::ops::Range<u32>) -> String {
    let rows = ids.map(|id| format!("{id},{id}.5,\"å \"\"{}\"\"\n\"\n", "x".repeat(220)));
    std::iter::once("id,amount,note\n".to_owned())
        .chain(rows)
        .collect()
}
