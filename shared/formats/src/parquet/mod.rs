//! Reading and writing Parquet.

mod bytes;
mod int96;
mod leaf;
mod nested;
mod read;
mod walk;
mod write;

pub(crate) use read::{StoredRowGroup, count_rows, open};
pub(crate) use write::Source;
pub use write::{Encoder, FileSeries, RowGroup, write_error, writer_properties};
