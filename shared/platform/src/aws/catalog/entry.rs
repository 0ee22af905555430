//! A table's entry in Glue. Its parameters record whose it is and what Sluss last wrote.

use aws_sdk_glue::error::BuildError;
use aws_sdk_glue::types::{Column, StorageDescriptor, Table, TableInput};
use jiff::Timestamp;

use super::names;
use crate::{CatalogColumn, CatalogTable};

/// What Iceberg's engines read, and move when they commit.
const METADATA: &str = "metadata_location";
const OWN_METADATA: &str = "sluss.metadata_location";
const OWNER: &str = "sluss.owner";
const COMMITTED_AT: &str = "sluss.committed_at";

pub struct Entry(pub Table);

impl Entry {
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// `STACK/SYSTEM.SOURCE`
    pub fn owner(&self) -> Option<&str> {
        self.parameter(OWNER)
    }

    pub fn metadata_url(&self) -> Option<&str> {
        self.parameter(METADATA)
    }

    pub fn committed_at(&self) -> Option<Timestamp> {
        self.parameter(COMMITTED_AT)?.parse().ok()
    }

    pub fn has_foreign_commit(&self) -> bool {
        self.metadata_url() != self.parameter(OWN_METADATA)
    }

    fn parameter(&self, name: &str) -> Option<&str> {
        self.0.parameters()?.get(name).map(String::as_str)
    }
}

pub fn input(
    table: &CatalogTable,
    owner: &str,
    committed_at: Timestamp,
) -> Result<TableInput, BuildError> {
    let columns = table.columns.iter().map(column).collect::<Result<_, _>>()?;
    let storage = StorageDescriptor::builder()
        .location(&table.folder_url)
        .set_columns(Some(columns));
    TableInput::builder()
        .name(names::identifier(&table.name))
        .table_type("EXTERNAL_TABLE")
        .storage_descriptor(storage.build())
        .parameters("table_type", "ICEBERG")
        .parameters(METADATA, &table.metadata_url)
        .parameters(OWN_METADATA, &table.metadata_url)
        .parameters(OWNER, owner)
        .parameters(COMMITTED_AT, committed_at.to_string())
        .build()
}

fn column(column: &CatalogColumn) -> Result<Column, BuildError> {
    Column::builder()
        .name(names::column(&column.name))
        .r#type(names::column_type(&column.iceberg_type))
        .set_comment(column.description.as_deref().map(names::comment))
        .build()
}
