//! Where other engines look tables up. It follows Sluss's commits and is never read back.

use jiff::Timestamp;
use sluss_spec::{Result, SourceId};

/// An Iceberg table as one commit left it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CatalogTable {
    /// Without the system: `orders`, `orders__lines`.
    pub name: String,
    pub folder_url: String,
    pub metadata_url: String,
    pub columns: Vec<CatalogColumn>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CatalogColumn {
    pub name: String,
    /// As Iceberg writes it: `long`, `decimal(12, 2)`.
    pub iceberg_type: String,
    pub description: Option<String>,
}

pub trait Catalog: Send + Sync {
    /// Makes `tables` all that the source has, unless a later commit has been registered.
    ///
    /// A table that someone else has made or committed to is left as it is. That is a `Refused`
    /// error, after the other tables have been registered.
    fn register(
        &self,
        source: &SourceId,
        committed_at: Timestamp,
        tables: &[CatalogTable],
    ) -> Result<()>;
}
