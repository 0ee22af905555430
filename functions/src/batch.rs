//! A batch from SQS. Lambda deletes each message that the answer does not name as failed.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use sluss_platform::Stage;
use sluss_platform::aws::messages_in;
use sluss_spec::{Error, ErrorKind, Result};

use crate::function::Invocation;
use crate::log::{self, Level};

/// Long enough that five tries outlast a service's bad few minutes.
const RETRY_AFTER: Duration = Duration::from_secs(60);
/// For a message that no wait will mend, and that belongs in the dead-letter queue.
const GIVE_UP_AFTER: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
pub struct Batch {
    #[serde(rename = "Records")]
    records: Vec<Record>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    message_id: String,
    #[serde(default)]
    receipt_handle: String,
    body: String,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    batch_item_failures: Vec<Failure>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Failure {
    item_identifier: String,
}

pub fn answer(invocation: &Invocation, stage: Stage, batch: Batch) -> Answer {
    let mut answer = Answer::default();
    for record in batch.records {
        match handle(invocation, stage, &record) {
            Ok(()) => invocation.report.count("MessagesHandled", 1),
            Err(error) => {
                fail(invocation, stage, &record, &error);
                answer.batch_item_failures.push(Failure {
                    item_identifier: record.message_id,
                });
            }
        }
    }
    answer
}

fn handle(invocation: &Invocation, stage: Stage, record: &Record) -> Result<()> {
    messages_in(&record.body)?
        .iter()
        .try_for_each(|message| invocation.pipeline.handle(stage, message))
}

/// Left alone, the message would stay hidden for the queue's whole visibility timeout.
fn fail(invocation: &Invocation, stage: Stage, record: &Record, error: &Error) {
    let Invocation {
        function, report, ..
    } = invocation;
    let log = |level, error: &Error| {
        let fields = json!({ "messageId": record.message_id, "kind": error.kind });
        report.log(level, log::summary(error), fields);
    };
    report.count("MessagesFailed", 1);
    log(Level::Error, error);

    let delay = match error.kind {
        ErrorKind::Invalid => GIVE_UP_AFTER,
        _ => RETRY_AFTER,
    };
    let receipt = &record.receipt_handle;
    if let Err(error) = (function.aws).show_again(&function.resources, stage, receipt, delay) {
        log(Level::Warn, &error);
    }
}
