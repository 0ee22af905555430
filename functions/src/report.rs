//! What one invocation has done: log lines as it goes, and at its end one line of metrics in
//! CloudWatch's embedded format.

use std::collections::BTreeMap;
use std::fs;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use jiff::Timestamp;
use serde_json::{Value, json};
use sluss_pipeline::Watcher;
use sluss_platform::aws::RequestCounts;
use sluss_platform::{Progress, Unwatched};
use sluss_spec::{Error, SourceId};

use crate::log::{self, Level};

const NAMESPACE: &str = "Sluss";

pub struct Report {
    function: String,
    request: String,
    started: Instant,
    /// Only what has happened, because CloudWatch bills each metric by the hour.
    counts: Mutex<BTreeMap<String, u64>>,
}

impl Report {
    pub fn start(function: &str, request: &str) -> Self {
        Self {
            function: function.to_owned(),
            request: request.to_owned(),
            started: Instant::now(),
            counts: Mutex::default(),
        }
    }

    pub fn count(&self, metric: &str, times: u64) {
        if times > 0 {
            *self.counts().entry(metric.to_owned()).or_default() += times;
        }
    }

    pub fn log(&self, level: Level, message: &str, fields: Value) {
        let invocation = json!({ "Function": self.function, "requestId": self.request });
        log::write(level, message, [invocation, fields]);
    }

    /// The requests are only logged. As metrics they would cost more than they do themselves.
    pub fn finish(&self, requests: RequestCounts) {
        let counts = self.counts().clone().into_iter();
        let mut metrics: Vec<_> = counts.map(|(name, n)| (name, "Count", n)).collect();
        let milliseconds = self.started.elapsed().as_millis() as u64;
        metrics.push(("Duration".to_owned(), "Milliseconds", milliseconds));
        metrics.extend(peak_kilobytes().map(|peak| ("PeakMemory".to_owned(), "Kilobytes", peak)));

        let declare = |(name, unit, _): &(_, _, _)| json!({ "Name": name, "Unit": unit });
        let mut fields = json!({ "_aws": {
            "Timestamp": Timestamp::now().as_millisecond(),
            "CloudWatchMetrics": [{
                "Namespace": NAMESPACE,
                "Dimensions": [["Function"]],
                "Metrics": Vec::from_iter(metrics.iter().map(declare)),
            }],
        }});
        for (name, _, value) in metrics {
            fields[name] = value.into();
        }
        let named = (requests.iter()).map(|(operation, times)| (operation.to_string(), *times));
        fields["requests"] = Value::from_iter(named);
        self.log(Level::Info, "finished", fields);
    }

    fn counts(&self) -> MutexGuard<'_, BTreeMap<String, u64>> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Watcher for Report {
    fn watch(&self, activity: &str) -> Box<dyn Progress> {
        self.log(Level::Info, activity, Value::Null);
        Box::new(Unwatched)
    }

    fn retrying(&self, message: &str) {
        self.count("WorkRetried", 1);
        self.log(Level::Warn, message, Value::Null);
    }

    /// A source system's refusal can quote a row, so the reason is left to `sluss status`.
    fn gave_up(&self, source: &SourceId, error: &Error) {
        self.count("WorkFailed", 1);
        let message = format!("{source}: work has failed, and sluss status says why");
        self.log(Level::Error, &message, json!({ "kind": error.kind }));
    }
}

/// Since the process started, which may be several invocations ago.
fn peak_kilobytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let (_, rest) = status.split_once("VmHWM:")?;
    rest.split_whitespace().next()?.parse().ok()
}
