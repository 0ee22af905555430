//! What an export is asked for, and what it hands back.

use jiff::Timestamp;
use sluss_platform::{ObjectInfo, Progress};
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
    /// Counts rows, toward the source's own estimate of them, or 0 if it has none.
    pub progress: &'a dyn Progress,
    /// Makes the attempt fail soon, also while it waits for the source.
    pub cancelled: &'a CancellationToken,
}

/// The parts that together are one delivery.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extract {
    /// In the source's order. With no rows there is one empty part; otherwise none is empty.
    pub parts: Vec<ObjectInfo>,
    pub rows: u64,
}
