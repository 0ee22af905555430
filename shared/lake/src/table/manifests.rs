//! Writing a snapshot's manifests and its manifest list.

use futures::executor::block_on;
use iceberg::io::{FileIO, OutputFile};
use iceberg::spec::{
    DataFile, ManifestFile, ManifestListWriter, ManifestWriter, ManifestWriterBuilder,
    PartitionSpec, SchemaRef,
};
use sluss_platform::Objects;
use sluss_spec::Result;

use super::folder::Folder;
use super::{StoredTable, iceberg_error};

/// Manifests smaller than a tier are merged once they hold that many files between them. A file's
/// entry is thus rewritten at most once for each tier, and no commit rewrites many.
const TIERS: [u32; 3] = [512, 64, 8];

pub(super) struct SnapshotWriter<'a> {
    pub objects: &'a dyn Objects,
    pub folder: &'a Folder,
    pub schema: SchemaRef,
    pub id: i64,
    pub parent: Option<i64>,
    pub sequence_number: i64,
}

impl SnapshotWriter<'_> {
    /// The table's manifests, with the newest merged if they fill a tier. Files keep their order.
    pub fn carry_over(&self, table: &StoredTable) -> Result<Vec<ManifestFile>> {
        let mut manifests = table.manifests()?;
        let counts: Vec<u32> = manifests.iter().map(live_files).collect();
        if let Some(start) = merge_start(&counts) {
            let small = manifests.split_off(start);
            manifests.push(self.merge(table, &small)?);
        }
        Ok(manifests)
    }

    pub fn add(&self, files: Vec<DataFile>) -> Result<ManifestFile> {
        self.write_manifest(|writer| {
            files
                .into_iter()
                .try_for_each(|file| writer.add_file(file, self.sequence_number))
        })
    }

    /// Returns the list's URL.
    pub fn write_list(&self, manifests: Vec<ManifestFile>) -> Result<String> {
        self.write_avro("snap", async |output| {
            let url = output.location().to_owned();
            let file = output.writer().await?;
            let mut list = ManifestListWriter::v2(file, self.id, self.parent, self.sequence_number);
            list.add_manifests(manifests.into_iter())?;
            list.close().await?;
            Ok(url)
        })
    }

    fn merge(&self, table: &StoredTable, manifests: &[ManifestFile]) -> Result<ManifestFile> {
        let mut entries = Vec::new();
        for manifest in manifests {
            let live = table.live_entries(manifest)?;
            entries.extend(live.into_iter().map(|entry| (entry, manifest)));
        }
        self.write_manifest(|writer| {
            entries.into_iter().try_for_each(|(entry, manifest)| {
                // What an entry leaves out, it inherits from its manifest.
                let inherited = manifest.sequence_number;
                writer.add_existing_file(
                    entry.data_file,
                    entry.snapshot_id.unwrap_or(manifest.added_snapshot_id),
                    entry.sequence_number.unwrap_or(inherited),
                    entry.file_sequence_number.or(Some(inherited)),
                )
            })
        })
    }

    fn write_manifest(
        &self,
        fill: impl FnOnce(&mut ManifestWriter) -> iceberg::Result<()>,
    ) -> Result<ManifestFile> {
        self.write_avro("manifest", async |output| {
            let unpartitioned = PartitionSpec::unpartition_spec();
            let schema = self.schema.clone();
            let mut writer =
                ManifestWriterBuilder::new(output, Some(self.id), schema, unpartitioned)
                    .build_v2_data();
            fill(&mut writer)?;
            writer.write_manifest_file().await
        })
    }

    /// Lets one of the `iceberg` crate's writers fill a file in memory, then stores the file.
    fn write_avro<T>(
        &self,
        prefix: &str,
        write: impl AsyncFnOnce(OutputFile) -> iceberg::Result<T>,
    ) -> Result<T> {
        let at = self.folder.new_metadata_file(prefix, "avro");
        let url = self.folder.url_of(&at)?;
        let memory = FileIO::new_with_memory();
        let (written, bytes) = block_on(async {
            let written = write(memory.new_output(&url)?).await?;
            Ok((written, memory.new_input(&url)?.read().await?))
        })
        .map_err(iceberg_error)?;
        self.objects.put(&at, &bytes)?;
        Ok(written)
    }
}

fn live_files(manifest: &ManifestFile) -> u32 {
    manifest.added_files_count.unwrap_or(0) + manifest.existing_files_count.unwrap_or(0)
}

/// Given the number of files in each manifest, where the run to be merged starts.
fn merge_start(counts: &[u32]) -> Option<usize> {
    TIERS.into_iter().find_map(|tier| {
        let last_large = counts.iter().rposition(|&count| count >= tier);
        let start = last_large.map_or(0, |index| index + 1);
        (counts[start..].iter().sum::<u32>() >= tier).then_some(start)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_thousand_commits_leave_few_manifests_and_rewrite_little() {
        let mut counts = Vec::new();
        let mut rewritten = 0;
        for _ in 0..10_000 {
            if let Some(start) = merge_start(&counts) {
                let merged: u32 = counts.drain(start..).sum();
                assert!(merged <= 512);
                rewritten += merged;
                counts.push(merged);
            }
            counts.push(1);
            assert!(counts.len() <= 42);
        }
        assert!(rewritten <= 30_000);
    }
}
