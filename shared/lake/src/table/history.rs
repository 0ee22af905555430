//! A table's metadata file, whose history is bounded so that commits do not slow down.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use iceberg::spec::{
    FormatVersion, MAIN_BRANCH, PartitionSpec, Schema, SchemaRef, Snapshot, SortOrder,
    TableMetadata, TableMetadataBuilder, TableProperties,
};
use sluss_spec::Result;

use super::folder::Folder;
use super::{StoredTable, iceberg_error};

/// How many snapshots, and how many earlier metadata files, a metadata file lists.
const HISTORY: usize = 20;
/// The vectorised reader of older Iceberg releases for Spark refuses delta-encoded integers.
const VECTORIZED_READS: &str = "read.parquet.vectorization.enabled";

/// The next metadata file, which lacks only its snapshot.
pub(super) struct Draft {
    builder: TableMetadataBuilder,
    /// The current schema, with its id.
    pub schema: SchemaRef,
}

impl Draft {
    pub fn first(folder: &Folder, schema: Schema) -> Result<Self> {
        let log_length = TableProperties::PROPERTY_METADATA_PREVIOUS_VERSIONS_MAX;
        let start = || {
            // A builder renumbers the fields of its first schema, so that one is a placeholder.
            let placeholder = Schema::builder().build()?;
            let schema = schema.into_builder().with_schema_id(1).build()?;
            let builder = TableMetadataBuilder::new(
                placeholder,
                PartitionSpec::unpartition_spec(),
                SortOrder::unsorted_order(),
                folder.url().to_owned(),
                FormatVersion::V2,
                HashMap::from([
                    (log_length.to_owned(), HISTORY.to_string()),
                    (VECTORIZED_READS.to_owned(), false.to_string()),
                ]),
            )?;
            Self::new(builder, Arc::new(schema), &[0])
        };
        start().map_err(iceberg_error)
    }

    pub fn after(table: &StoredTable, schema: Schema) -> Result<Self> {
        let metadata = &table.metadata;
        let schema = numbered(schema, metadata).map_err(iceberg_error)?;

        let mut kept: Vec<_> = metadata.snapshots().collect();
        kept.sort_by_key(|snapshot| Reverse(snapshot.sequence_number()));
        let expired = kept.split_off(kept.len().min(HISTORY - 1));
        let expired: Vec<_> = expired.iter().map(|old| old.snapshot_id()).collect();
        let unused_schemas: Vec<_> = metadata
            .schemas_iter()
            .map(|schema| schema.schema_id())
            .filter(|&id| id != schema.schema_id())
            .filter(|&id| !kept.iter().any(|kept| kept.schema_id() == Some(id)))
            .collect();

        let url = table.folder.url_of(&table.entry.metadata)?;
        let builder = metadata.clone().into_builder(Some(url));
        Self::new(builder.remove_snapshots(&expired), schema, &unused_schemas)
            .map_err(iceberg_error)
    }

    fn new(
        builder: TableMetadataBuilder,
        schema: SchemaRef,
        unused_schemas: &[i32],
    ) -> iceberg::Result<Self> {
        let builder = builder
            .add_current_schema(Schema::clone(&schema))?
            .remove_schemas(unused_schemas)?;
        Ok(Self { builder, schema })
    }

    pub fn finish(self, snapshot: Snapshot) -> Result<TableMetadata> {
        let built = (self.builder.set_branch_snapshot(snapshot, MAIN_BRANCH))
            .and_then(TableMetadataBuilder::build);
        Ok(built.map_err(iceberg_error)?.metadata)
    }
}

/// `schema` under the id that the builder gives it: that of its like, or else the next.
fn numbered(schema: Schema, metadata: &TableMetadata) -> iceberg::Result<SchemaRef> {
    let known = || metadata.schemas_iter();
    if let Some(same) = known().find(|known| known.as_struct() == schema.as_struct()) {
        return Ok(same.clone());
    }
    let highest = known().map(|known| known.schema_id()).max().unwrap_or(0);
    let schema = schema.into_builder().with_schema_id(highest + 1).build()?;
    Ok(Arc::new(schema))
}
