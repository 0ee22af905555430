//! What a snapshot says that it added, removed and holds.

use std::collections::HashMap;

use iceberg::spec::{DataFile, Operation, Snapshot, Summary};
use sluss_spec::{Error, Result};

use super::WriteMode;

const TOTAL: [&str; 3] = ["total-data-files", "total-records", "total-files-size"];
const ADDED: [&str; 3] = ["added-data-files", "added-records", "added-files-size"];
const REMOVED: [&str; 3] = [
    "deleted-data-files",
    "deleted-records",
    "removed-files-size",
];
const DELETES: [&str; 3] = [
    "total-delete-files",
    "total-position-deletes",
    "total-equality-deletes",
];

#[derive(Clone, Copy, Default)]
struct Totals {
    files: u64,
    rows: u64,
    bytes: u64,
}

impl Totals {
    fn of_snapshot(snapshot: &Snapshot) -> Result<Self> {
        let [files, rows, bytes] = TOTAL.map(|key| {
            let value = snapshot.summary().additional_properties.get(key);
            value
                .and_then(|value| value.parse().ok())
                .ok_or_else(|| Error::internal(format!("the snapshot has no {key}")))
        });
        Ok(Self {
            files: files?,
            rows: rows?,
            bytes: bytes?,
        })
    }

    fn plus(self, files: &[DataFile]) -> Self {
        files.iter().fold(self, |totals, file| Self {
            files: totals.files + 1,
            rows: totals.rows + file.record_count(),
            bytes: totals.bytes + file.file_size_in_bytes(),
        })
    }

    fn under(self, keys: [&str; 3]) -> impl Iterator<Item = (String, String)> {
        let values = [self.files, self.rows, self.bytes].map(|value| value.to_string());
        keys.map(str::to_owned).into_iter().zip(values)
    }
}

/// The summary of a new snapshot, and the number of rows in it.
pub(super) fn summarize(
    parent: Option<&Snapshot>,
    mode: WriteMode,
    added: &[DataFile],
) -> Result<(Summary, u64)> {
    let nothing = Totals::default();
    let before = parent.map_or(Ok(nothing), Totals::of_snapshot)?;
    let mut properties = HashMap::new();
    let (operation, total) = match mode {
        WriteMode::Append => (Operation::Append, before.plus(added)),
        WriteMode::Overwrite => {
            properties.extend(before.under(REMOVED));
            (Operation::Overwrite, nothing.plus(added))
        }
    };
    properties.extend(nothing.plus(added).under(ADDED));
    properties.extend(total.under(TOTAL));
    properties.extend(nothing.under(DELETES));
    let summary = Summary {
        operation,
        additional_properties: properties,
    };
    Ok((summary, total.rows))
}
