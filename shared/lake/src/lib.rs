//! Iceberg tables, and sandboxed SQL over them.

mod sql;
mod table;

pub use sql::{Catalogued, RowSink, Value, missing_table, query, repeated_rows};
pub use table::{StoredTable, TableChange, WriteMode, table_folder, write_table};
