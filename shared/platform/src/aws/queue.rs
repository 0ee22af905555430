//! A standard SQS queue a stage. Its redrive policy sets messages aside.

use std::sync::Arc;
use std::time::Duration;

use aws_sdk_sqs::types::QueueAttributeName::{ApproximateNumberOfMessages, QueueArn};
use sluss_spec::{Context, Error, Result};

use super::clients::Clients;
use super::{Resources, describe, messages_in};
use crate::{DeadLetters, Message, Queue, Received, Stage};

const LONGEST_DELAY: Duration = Duration::from_mins(15);
const LONGEST_HIDING: Duration = Duration::from_hours(12);

pub struct SqsQueue {
    clients: Arc<Clients>,
    resources: Arc<Resources>,
}

impl SqsQueue {
    pub fn new(clients: Arc<Clients>, resources: Arc<Resources>) -> Self {
        Self { clients, resources }
    }

    pub fn show_again(&self, stage: Stage, receipt: &str, after: Duration) -> Result<()> {
        let request = (self.clients.sqs().change_message_visibility())
            .queue_url(self.resources.queue(stage)?)
            .receipt_handle(receipt)
            .visibility_timeout(whole_seconds(after.min(LONGEST_HIDING)));
        (self.clients.runtime.block_on(request.send()))
            .map(drop)
            .map_err(|error| describe(&format!("returning a message to the {stage} queue"), error))
    }

    /// A message's body and its receipt.
    fn receive_body(&self, stage: Stage, hidden_for: Duration) -> Result<Option<(String, String)>> {
        let request = (self.clients.sqs().receive_message())
            .queue_url(self.resources.queue(stage)?)
            .visibility_timeout(whole_seconds(hidden_for.min(LONGEST_HIDING)))
            .wait_time_seconds(0);
        let answer = (self.clients.runtime.block_on(request.send()))
            .map_err(|error| describe(&format!("reading the {stage} queue"), error))?;
        let message = answer.messages.unwrap_or_default().pop();
        Ok(message.and_then(|message| message.body.zip(message.receipt_handle)))
    }
}

impl Queue for SqsQueue {
    fn send(&self, stage: Stage, message: &Message, delay: Duration) -> Result<()> {
        let request = (self.clients.sqs().send_message())
            .queue_url(self.resources.queue(stage)?)
            .message_body(body(message)?)
            .delay_seconds(whole_seconds(delay.min(LONGEST_DELAY)));
        (self.clients.runtime.block_on(request.send()))
            .map(drop)
            .map_err(|error| describe(&format!("sending to the {stage} queue"), error))
    }

    fn receive(&self, stage: Stage, hidden_for: Duration) -> Result<Option<Received>> {
        while let Some((body, receipt)) = self.receive_body(stage, hidden_for)? {
            let messages = messages_in(&body).within(|| format!("reading the {stage} queue"))?;
            if let [message] = &messages[..] {
                let message = message.clone();
                return Ok(Some(Received { message, receipt }));
            }
            // Each message needs a receipt of its own.
            for message in &messages {
                self.send(stage, message, Duration::ZERO)?;
            }
            self.acknowledge(stage, &receipt)?;
        }
        Ok(None)
    }

    fn acknowledge(&self, stage: Stage, receipt: &str) -> Result<()> {
        let request = (self.clients.sqs().delete_message())
            .queue_url(self.resources.queue(stage)?)
            .receipt_handle(receipt);
        (self.clients.runtime.block_on(request.send()))
            .map(drop)
            .map_err(|error| describe(&format!("deleting from the {stage} queue"), error))
    }

    fn dead_letters(&self, stage: Stage) -> Result<Option<DeadLetters>> {
        let url = self.resources.dead_letter_queue(stage)?;
        let doing = format!("reading the {stage} dead-letter queue");
        let request = (self.clients.sqs().get_queue_attributes())
            .queue_url(url)
            .attribute_names(ApproximateNumberOfMessages)
            .attribute_names(QueueArn);
        let attributes = (self.clients.runtime.block_on(request.send()))
            .map_err(|error| describe(&doing, error))?
            .attributes
            .unwrap_or_default();
        let count = attributes.get(&ApproximateNumberOfMessages);
        let count = count.and_then(|count| count.parse().ok());
        let Some((count, arn)) = count.zip(attributes.get(&QueueArn)) else {
            return Err(Error::internal("SQS gave no count").within(doing));
        };
        Ok((count > 0).then(|| DeadLetters {
            count,
            next_steps: vec![
                (
                    "see them",
                    format!("aws sqs receive-message --queue-url {url}"),
                ),
                (
                    "try again",
                    format!("aws sqs start-message-move-task --source-arn {arn}"),
                ),
                (
                    "or discard",
                    format!("aws sqs purge-queue --queue-url {url}"),
                ),
            ],
        }))
    }
}

/// SQS takes only the characters of XML. Of the others, JSON leaves these two unescaped.
fn body(message: &Message) -> Result<String> {
    let json = serde_json::to_string(message)?;
    Ok(json
        .replace('\u{fffe}', r"\ufffe")
        .replace('\u{ffff}', r"\uffff"))
}

/// Rounded up, because a hint that comes early finds nothing to do.
fn whole_seconds(time: Duration) -> i32 {
    time.as_secs_f64().ceil() as i32
}
