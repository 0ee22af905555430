//! What a snapshot says that it added, removed and holds.

use std::collections::HashMap;

use iceberg::spec::{DataContentType, ManifestStatus, Operation, Summary};

use super::manifests::Entry;

/// The keys for data files, their rows, delete files, their rows, and the bytes of both.
type Keys = [&'static str; 5];

const TOTAL: Keys = [
    "total-data-files",
    "total-records",
    "total-delete-files",
    "total-position-deletes",
    "total-files-size",
];
const ADDED: Keys = [
    "added-data-files",
    "added-records",
    "added-delete-files",
    "added-position-deletes",
    "added-files-size",
];
const REMOVED: Keys = [
    "deleted-data-files",
    "deleted-records",
    "removed-delete-files",
    "removed-position-deletes",
    "removed-files-size",
];

pub(super) fn summarize(operation: Operation, entries: &[Entry]) -> Summary {
    let mut counts: HashMap<&str, u64> = TOTAL.into_iter().map(|key| (key, 0)).collect();
    counts.insert("total-equality-deletes", 0);
    for Entry { status, file, .. } in entries {
        let groups: &[Keys] = match status {
            ManifestStatus::Existing => &[TOTAL],
            ManifestStatus::Added => &[TOTAL, ADDED],
            ManifestStatus::Deleted => &[REMOVED],
        };
        for [data_files, records, delete_files, deletes, bytes] in groups {
            let (files, rows) = match file.content_type() {
                DataContentType::Data => (data_files, records),
                _ => (delete_files, deletes),
            };
            *counts.entry(files).or_default() += 1;
            *counts.entry(rows).or_default() += file.record_count();
            *counts.entry(bytes).or_default() += file.file_size_in_bytes();
        }
    }
    let properties = (counts.into_iter()).map(|(key, count)| (key.to_owned(), count.to_string()));
    Summary {
        operation,
        additional_properties: properties.collect(),
    }
}
