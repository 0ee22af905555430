//! Iceberg tables, and sandboxed SQL over them.
