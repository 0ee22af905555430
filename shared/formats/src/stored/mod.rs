//! The Parquet files that Sluss has written, read and written again by field id.

mod read;

pub use read::{StoredGroup, row_groups};

pub use crate::parquet::{Encoder, FileSeries, RowGroup, write_error, writer_properties};
