//! Unpartitioned Iceberg tables of format 2, read and written through the `Objects` port.

mod commit;
mod expiry;
mod folder;
mod history;
mod manifests;
mod metrics;
mod schema;
mod stored;
mod summary;

pub use commit::{TableChange, write_table};
pub use folder::{data_folder, is_table_file, table_folder};
use sluss_spec::Error;
pub use stored::StoredTable;

/// The `iceberg` crate is given only bytes in memory, so its errors never pass by themselves.
fn iceberg_error(error: iceberg::Error) -> Error {
    Error::internal(error)
}
