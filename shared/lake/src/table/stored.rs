//! Reading a table as one commit left it.

use std::collections::HashMap;

use iceberg::spec::{
    DataContentType, Datum, FormatVersion, Manifest, ManifestEntry, ManifestFile, ManifestList,
    NestedFieldRef, PrimitiveLiteral, Snapshot, TableMetadata,
};
use sluss_platform::{CatalogColumn, CatalogTable, Objects};
use sluss_spec::contract::Technical;
use sluss_spec::records::{DataFile, DeliveryId, LiveFile, TableEntry};
use sluss_spec::{Context, Result};

use super::folder::Folder;
use super::iceberg_error;

pub struct StoredTable<'a> {
    pub(super) objects: &'a dyn Objects,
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

    /// In the order of their rows.
    pub fn files(&self) -> Result<Vec<LiveFile>> {
        let is_data = |entry: &ManifestEntry| entry.content_type() == DataContentType::Data;
        let (data, deletes): (Vec<_>, Vec<_>) = self.entries()?.into_iter().partition(is_data);
        let deletes: HashMap<String, &ManifestEntry> = (deletes.iter())
            .filter_map(|entry| Some((entry.data_file.referenced_data_file()?, entry)))
            .collect();
        let file = |entry: &ManifestEntry| -> Result<DataFile> {
            Ok(DataFile {
                at: self.folder.locate(entry.file_path())?,
                rows: entry.record_count(),
                bytes: entry.file_size_in_bytes(),
            })
        };
        let live = |entry: &ManifestEntry| {
            let first = delivery_bound(entry.data_file.lower_bounds()).unwrap_or(0);
            let last = delivery_bound(entry.data_file.upper_bounds()).unwrap_or(DeliveryId::MAX);
            Ok(LiveFile {
                data: file(entry)?,
                deletes: deletes
                    .get(entry.file_path())
                    .copied()
                    .map(file)
                    .transpose()?,
                deliveries: first..=last,
            })
        };
        data.iter().map(live).collect()
    }

    /// The data files and deletes of the current snapshot.
    pub(super) fn entries(&self) -> Result<Vec<ManifestEntry>> {
        let mut entries = Vec::new();
        if let Some(snapshot) = self.metadata.current_snapshot() {
            for manifest in self.manifests(snapshot)? {
                entries.extend(self.live_entries(&manifest)?);
            }
        }
        Ok(entries)
    }

    pub(super) fn manifests(&self, snapshot: &Snapshot) -> Result<Vec<ManifestFile>> {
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

fn delivery_bound(bounds: &HashMap<i32, Datum>) -> Option<DeliveryId> {
    match bounds.get(&(Technical::Delivery as i32))?.literal() {
        PrimitiveLiteral::Long(id) => Some(id.unsigned_abs()),
        _ => None,
    }
}
