//! Writing a snapshot's manifests and its manifest list.

use futures::executor::block_on;
use iceberg::io::{FileIO, OutputFile};
use iceberg::spec::{
    DataContentType, DataFile, ManifestEntry, ManifestFile, ManifestListWriter, ManifestStatus,
    ManifestWriter, ManifestWriterBuilder, PartitionSpec, SchemaRef,
};
use sluss_platform::Objects;
use sluss_spec::Result;

use super::folder::Folder;
use super::iceberg_error;

/// A file, and what a snapshot does with it.
pub(super) struct Entry {
    pub status: ManifestStatus,
    pub file: DataFile,
    /// The snapshot that added it, and its sequence number.
    origin: (i64, i64),
}

impl Entry {
    pub fn added(file: DataFile) -> Self {
        Self {
            status: ManifestStatus::Added,
            file,
            origin: (0, 0),
        }
    }

    /// Sluss writes an entry's origin in full, so nothing is inherited from its manifest.
    pub fn carried(entry: ManifestEntry, status: ManifestStatus) -> Self {
        Self {
            status,
            origin: (entry.snapshot_id.zip(entry.sequence_number)).unwrap_or_default(),
            file: entry.data_file,
        }
    }
}

pub(super) struct SnapshotWriter<'a> {
    pub objects: &'a dyn Objects,
    pub folder: &'a Folder,
    pub schema: SchemaRef,
    pub id: i64,
    pub parent: Option<i64>,
    pub sequence_number: i64,
}

impl SnapshotWriter<'_> {
    /// Writes one manifest of data files and one of deletes, which compaction keeps short. Returns
    /// the URL of their list.
    pub fn write(&self, entries: Vec<Entry>) -> Result<String> {
        let is_data = |entry: &Entry| entry.file.content_type() == DataContentType::Data;
        let (data, deletes): (Vec<_>, Vec<_>) = entries.into_iter().partition(is_data);
        let mut manifests = Vec::new();
        if !data.is_empty() {
            manifests.push(self.write_manifest(data, ManifestWriterBuilder::build_v2_data)?);
        }
        if !deletes.is_empty() {
            manifests.push(self.write_manifest(deletes, ManifestWriterBuilder::build_v2_deletes)?);
        }
        self.write_avro("snap", async |output| {
            let url = output.location().to_owned();
            let file = output.writer().await?;
            let mut list = ManifestListWriter::v2(file, self.id, self.parent, self.sequence_number);
            list.add_manifests(manifests.into_iter())?;
            list.close().await?;
            Ok(url)
        })
    }

    fn write_manifest(
        &self,
        entries: Vec<Entry>,
        build: fn(ManifestWriterBuilder) -> ManifestWriter,
    ) -> Result<ManifestFile> {
        self.write_avro("manifest", async |output| {
            let (schema, unpartitioned) = (self.schema.clone(), PartitionSpec::unpartition_spec());
            let builder = ManifestWriterBuilder::new(output, Some(self.id), schema, unpartitioned);
            let mut writer = build(builder);
            for Entry {
                status,
                file,
                origin: (snapshot, number),
            } in entries
            {
                match status {
                    ManifestStatus::Added => writer.add_file(file, self.sequence_number)?,
                    ManifestStatus::Existing => {
                        writer.add_existing_file(file, snapshot, number, Some(number))?
                    }
                    ManifestStatus::Deleted => {
                        writer.add_delete_file(file, number, Some(number))?
                    }
                }
            }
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
