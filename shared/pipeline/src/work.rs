//! Work items, and the lanes in which they wait.

use std::fmt::{self, Display};
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sluss_platform::{Key, Range, Stage};
use sluss_spec::records::DeliveryId;
use sluss_spec::{Error, Result, SourceId};

use crate::store::{Store, Stored, keys};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Work {
    pub source: SourceId,
    pub task: Task,
    /// It waits behind the work of this delivery or run, and ahead of the next one's.
    pub position: u64,
    pub failures: u32,
    pub not_before: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Task {
    /// The run with this number.
    Export(u64),
    Archive(DeliveryId),
    /// Empties Landing of a delivery that Raw has.
    Clear(DeliveryId),
    Trust(DeliveryId),
    /// Brings the tables in line with a delivery's state: its rows, or only its rejects.
    Publish(DeliveryId),
    /// Builds the tables anew from Raw.
    Rebuild,
    /// Brings the catalog in line with the tables. It goes ahead of the lane's other work.
    Register,
}

/// The work of one source that must not overlap, in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lane {
    pub source: SourceId,
    kind: &'static str,
}

const EXPORTS: &str = "exports";
const LANDING: &str = "landing";
/// Validation and publishing share a lane, as both change the contract.
const TABLES: &str = "tables";

impl Work {
    /// Work in the position of its own run or delivery.
    pub fn new(source: &SourceId, task: Task) -> Self {
        Self::behind(source, task, task.number())
    }

    pub fn behind(source: &SourceId, task: Task, position: u64) -> Self {
        Self {
            source: source.clone(),
            task,
            position,
            failures: 0,
            not_before: None,
        }
    }

    pub fn lane(&self) -> Lane {
        Lane::of(&self.source, self.task.stage())
    }

    /// The same work always has the same key.
    pub fn key(&self) -> Key {
        let rank = match self.task {
            Task::Export(_) | Task::Archive(_) | Task::Trust(_) => 1,
            Task::Clear(_) | Task::Publish(_) => 2,
            Task::Rebuild => 3,
            Task::Register => 0,
        };
        let (position, number) = (
            keys::number(self.position),
            keys::number(self.task.number()),
        );
        self.lane().key(&format!("{position}/{rank}/{number}"))
    }
}

impl Task {
    pub fn stage(self) -> Stage {
        match self {
            Self::Export(_) => Stage::Export,
            Self::Archive(_) | Self::Clear(_) => Stage::Archive,
            Self::Trust(_) => Stage::Trust,
            Self::Publish(_) | Self::Rebuild | Self::Register => Stage::Publish,
        }
    }

    fn number(self) -> u64 {
        match self {
            Self::Export(number) | Self::Archive(number) | Self::Clear(number) => number,
            Self::Trust(number) | Self::Publish(number) => number,
            Self::Rebuild | Self::Register => 0,
        }
    }
}

impl Lane {
    pub fn of(source: &SourceId, stage: Stage) -> Self {
        let kind = match stage {
            Stage::Export => EXPORTS,
            Stage::Archive => LANDING,
            Stage::Trust | Stage::Publish => TABLES,
        };
        let source = source.clone();
        Self { source, kind }
    }

    /// Upstream first.
    pub fn all_of(source: &SourceId) -> [Self; 3] {
        [Stage::Export, Stage::Archive, Stage::Trust].map(|stage| Self::of(source, stage))
    }

    fn key(&self, rest: &str) -> Key {
        keys::in_list(keys::WORK, &self.source, &format!("{}/{rest}", self.kind))
    }

    /// Its first items.
    pub fn waiting(&self, store: &Store, limit: usize) -> Result<Vec<Stored<Work>>> {
        store.scan(Range {
            limit: Some(limit),
            ..keys::starting_as(self.key(""))
        })
    }

    pub fn head(&self, store: &Store) -> Result<Option<Stored<Work>>> {
        Ok(self.waiting(store, 1)?.pop())
    }
}

impl Display for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.source, self.kind)
    }
}

impl FromStr for Lane {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let source = name.split('/').next().unwrap_or_default().parse()?;
        let lane = Self::all_of(&source)
            .into_iter()
            .find(|lane| lane.to_string() == name);
        lane.ok_or_else(|| Error::internal(format!("there is no lane {name}")))
    }
}
