use std::fmt::{self, Display};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sluss_spec::Result;
use sluss_spec::records::Location;

/// Each stage has a queue of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Export,
    Archive,
    Trust,
    Publish,
}

impl Stage {
    pub const ALL: [Self; 4] = [Self::Export, Self::Archive, Self::Trust, Self::Publish];

    pub fn name(self) -> &'static str {
        match self {
            Self::Export => "export",
            Self::Archive => "archive",
            Self::Trust => "trust",
            Self::Publish => "publish",
        }
    }
}

impl Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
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

/// The messages that a stage has set aside.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeadLetters {
    pub count: u64,
    /// What can be done with them, each with a label.
    pub next_steps: Vec<(&'static str, String)>,
}

pub trait Queue: Send + Sync {
    /// A platform may cut a `delay` of more than 15 minutes short.
    fn send(&self, stage: Stage, message: &Message, delay: Duration) -> Result<()>;

    /// Takes a message without waiting, and hides it from other receivers for `hidden_for`.
    fn receive(&self, stage: Stage, hidden_for: Duration) -> Result<Option<Received>>;

    /// Removes a received message for good.
    fn acknowledge(&self, stage: Stage, receipt: &str) -> Result<()>;

    /// `None` when nothing has been set aside. The count may lag by a minute.
    fn dead_letters(&self, stage: Stage) -> Result<Option<DeadLetters>>;
}
