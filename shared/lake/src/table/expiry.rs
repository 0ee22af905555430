//! Old snapshots, and the files that a table still refers to.

use std::collections::HashSet;

use iceberg::spec::SnapshotRef;
use jiff::Timestamp;
use sluss_spec::Result;
use sluss_spec::records::{Location, TableEntry};

use super::{StoredTable, iceberg_error};

impl StoredTable<'_> {
    /// When the oldest snapshot stopped being the current one.
    pub fn first_replaced_at(&self) -> Option<Timestamp> {
        let second = *self.snapshots().get(1)?;
        Timestamp::from_millisecond(second.timestamp_ms()).ok()
    }

    /// The table without the snapshots that had been replaced by `time`.
    pub fn expire(&self, time: Timestamp) -> Result<TableEntry> {
        let expired: Vec<i64> = (self.snapshots().windows(2))
            .filter(|pair| pair[1].timestamp_ms() <= time.as_millisecond())
            .map(|pair| pair[0].snapshot_id())
            .collect();
        if expired.is_empty() {
            return Ok(self.entry.clone());
        }
        let url = self.folder.url_of(&self.entry.metadata)?;
        let builder = self.metadata.clone().into_builder(Some(url));
        let built = (builder.remove_snapshots(&expired).build()).map_err(iceberg_error)?;
        Ok(TableEntry {
            metadata: self.folder.put_metadata(self.objects, &built.metadata)?,
            ..self.entry.clone()
        })
    }

    /// Every object that a reader of any of its snapshots may need.
    pub fn referenced(&self) -> Result<HashSet<Location>> {
        let mut urls = Vec::new();
        for snapshot in self.metadata.snapshots() {
            urls.push(snapshot.manifest_list().to_owned());
            for manifest in self.manifests(snapshot)? {
                let entries = self.live_entries(&manifest)?;
                urls.extend(entries.iter().map(|entry| entry.file_path().to_owned()));
                urls.push(manifest.manifest_path);
            }
        }
        let earlier = self.metadata.metadata_log().iter();
        urls.extend(earlier.map(|log| log.metadata_file.clone()));
        let located = urls.iter().map(|url| self.folder.locate(url));
        located.chain([Ok(self.entry.metadata.clone())]).collect()
    }

    /// Oldest first.
    fn snapshots(&self) -> Vec<&SnapshotRef> {
        let mut snapshots: Vec<_> = self.metadata.snapshots().collect();
        snapshots.sort_by_key(|snapshot| snapshot.sequence_number());
        snapshots
    }
}
