use std::time::Duration;

use serde::{Deserialize, Serialize};
use sluss_spec::Result;
use sluss_spec::records::Location;

/// Each stage has a queue of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Export,
    Archive,
    Trust,
    Publish,
}

impl Stage {
    pub const ALL: [Self; 4] = [Self::Export, Self::Archive, Self::Trust, Self::Publish];
}

/// A hint that there is work. Hints may be lost, repeated and reordered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Message {
    /// This version of an object was written to Landing.
    Landed(Location),
    /// The lane of this name has work waiting.
    Lane(String),
}

#[derive(Clone, Debug)]
pub struct Received {
    pub message: Message,
    pub receipt: String,
}

/// A message that has been received this often without an acknowledgement is set aside.
pub const MAX_RECEIVES: u32 = 5;

pub trait Queue: Send + Sync {
    fn send(&self, stage: Stage, message: &Message, delay: Duration) -> Result<()>;

    /// Takes a message without waiting, and hides it from other receivers for `hidden_for`.
    fn receive(&self, stage: Stage, hidden_for: Duration) -> Result<Option<Received>>;

    /// Removes a received message for good.
    fn acknowledge(&self, stage: Stage, receipt: &str) -> Result<()>;
}
