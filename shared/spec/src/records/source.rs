use serde::{Deserialize, Serialize};

use super::{DeliveryId, Location};
use crate::SourceId;
use crate::definitions::TargetMethod;

/// Where a source stands. Only the holder of the source's lease changes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceState {
    pub source: SourceId,
    /// The method when the sourcefile names none, fixed at the first accepted delivery.
    pub default_method: Option<TargetMethod>,
    pub contract: Option<Location>,
    /// The one pointer to all its tables: a [`TableSet`].
    pub tables: Option<Location>,
    /// The newest delivery that passed validation.
    pub newest: Option<Accepted>,
}

impl SourceState {
    pub fn new(source: SourceId) -> Self {
        Self {
            source,
            default_method: None,
            contract: None,
            tables: None,
            newest: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Accepted {
    pub delivery: DeliveryId,
    pub rows: u64,
}

/// The tables of a source as one commit left them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TableSet {
    /// The generation of the contract that their files were written under.
    pub generation: u32,
    /// The method that they were written by.
    pub method: Option<TargetMethod>,
    pub tables: Vec<TableEntry>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableEntry {
    /// Without the system: `orders`, `orders__lines`.
    pub name: String,
    pub rows: u64,
    /// The Iceberg metadata file.
    pub metadata: Location,
}

/// A Parquet file whose columns carry Iceberg field ids.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DataFile {
    pub at: Location,
    pub rows: u64,
    pub bytes: u64,
}
