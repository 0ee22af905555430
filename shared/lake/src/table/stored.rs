//! Reading a table as one commit left it.

use iceberg::spec::{
    FormatVersion, Manifest, ManifestEntry, ManifestFile, ManifestList, NestedFieldRef,
    TableMetadata,
};
use sluss_platform::{CatalogColumn, CatalogTable, Objects};
use sluss_spec::records::{DataFile, TableEntry};
use sluss_spec::{Context, Result};

use super::folder::Folder;
use super::iceberg_error;

pub struct StoredTable<'a> {
    objects: &'a dyn Objects,
    pub(super) entry: &'a TableEntry,
    pub(super) folder: Folder,
    pub(super) metadata: TableMetadata,
}

impl<'a> StoredTable<'a> {
    pub fn open(objects: &'a dyn Objects, entry: &'a TableEntry) -> Result<Self> {
        let at = &entry.metadata;
        let metadata: TableMetadata =
            serde_json::from_slice(&objects.get(at)?).within(|| format!("reading {at}"))?;
        Ok(Self {
            objects,
            entry,
            folder: Folder::recorded(at, metadata.location())?,
            metadata,
        })
    }

    pub(crate) fn columns(&self) -> &[NestedFieldRef] {
        self.metadata.current_schema().as_struct().fields()
    }

    pub fn for_catalog(&self) -> Result<CatalogTable> {
        let column = |field: &NestedFieldRef| CatalogColumn {
            name: field.name.clone(),
            iceberg_type: field.field_type.to_string(),
            description: field.doc.clone(),
        };
        Ok(CatalogTable {
            name: self.entry.name.clone(),
            folder_url: self.folder.url().to_owned(),
            metadata_url: self.folder.url_of(&self.entry.metadata)?,
            columns: self.columns().iter().map(column).collect(),
        })
    }

    /// In the order of their commits.
    pub fn data_files(&self) -> Result<Vec<DataFile>> {
        let mut files = Vec::new();
        for manifest in self.manifests()? {
            for entry in self.live_entries(&manifest)? {
                files.push(DataFile {
                    at: self.folder.locate(entry.file_path())?,
                    rows: entry.record_count(),
                    bytes: entry.file_size_in_bytes(),
                });
            }
        }
        Ok(files)
    }

    /// Those of the current snapshot, oldest first.
    pub(super) fn manifests(&self) -> Result<Vec<ManifestFile>> {
        let Some(snapshot) = self.metadata.current_snapshot() else {
            return Ok(Vec::new());
        };
        let list = self.parse(snapshot.manifest_list(), |bytes| {
            ManifestList::parse_with_version(bytes, FormatVersion::V2)
        })?;
        Ok(list.consume_entries().into_iter().collect())
    }

    pub(super) fn live_entries(&self, manifest: &ManifestFile) -> Result<Vec<ManifestEntry>> {
        let parsed = self.parse(&manifest.manifest_path, Manifest::parse_avro)?;
        let (entries, _) = parsed.into_parts();
        let live = entries.into_iter().filter(|entry| entry.is_alive());
        Ok(live.map(std::sync::Arc::unwrap_or_clone).collect())
    }

    fn parse<T>(&self, url: &str, parse: impl FnOnce(&[u8]) -> iceberg::Result<T>) -> Result<T> {
        let at = self.folder.locate(url)?;
        parse(&self.objects.get(&at)?)
            .map_err(iceberg_error)
            .within(|| format!("reading {at}"))
    }
}
