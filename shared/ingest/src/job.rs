//! What an export is asked for, and what it hands back.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sluss_platform::{Deadline, ObjectInfo, Progress};
use sluss_spec::definitions::{Connection, Export};
use tokio_util::sync::CancellationToken;

/// One attempt at one run of an export.
pub struct ExportJob<'a> {
    pub connection: &'a Connection,
    /// With its time tokens replaced.
    pub export: &'a Export,
    pub slot: Timestamp,
    /// Where in Landing this attempt's parts go. Their keys start with it.
    pub prefix: &'a str,
    pub deadline: Deadline,
    /// Counts rows, toward the source's own estimate of them, or 0 if it has none.
    pub progress: &'a dyn Progress,
    /// Makes the attempt fail soon, also while it waits for the source.
    pub cancelled: &'a CancellationToken,
}

/// The parts that together are one delivery.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extract {
    /// In the source's order. There is at least one, which may be empty.
    pub parts: Vec<ObjectInfo>,
    pub rows: u64,
}

impl Extract {
    pub fn append(&mut self, more: Self) {
        self.parts.extend(more.parts);
        self.rows += more.rows;
    }
}

/// A share of an export that does not fit one invocation: a range of the source's key.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KeyRange {
    /// The key's columns, and the bounds of what is left to read, in the operator's own words.
    pub(crate) key: String,
    pub(crate) after: Option<String>,
    pub(crate) through: Option<String>,
    /// How many rows to read before looking at the time again.
    pub(crate) page_rows: u64,
    /// What has been read.
    pub extract: Extract,
}
