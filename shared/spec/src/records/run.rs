use std::fmt::{self, Display};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::DeliveryId;
use crate::{Error, SourceId};

/// One run of an export.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub export: SourceId,
    /// Counts from 1 within the export.
    pub id: u64,
    pub slot: Timestamp,
    pub state: RunState,
    pub requested_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    pub rows: Option<u64>,
    pub delivery: Option<DeliveryId>,
    pub problem: Option<Error>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum RunState {
    Running,
    Succeeded,
    Failed,
}

impl Display for RunState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
