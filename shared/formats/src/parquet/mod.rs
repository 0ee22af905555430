//! Reading and writing Parquet.

use arrow::datatypes::Schema;
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use sluss_spec::Error;

/// A column with more distinct values than fit here gives its dictionary up early, which saves
/// most of the time that encoding would take.
const DICTIONARY_BYTES: usize = 32 << 10;

/// The settings of every Parquet file that Sluss writes.
pub(crate) fn writer_properties(_schema: &Schema) -> WriterProperties {
    WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_dictionary_page_size_limit(DICTIONARY_BYTES)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .build()
}

/// Keeps the kind of an error from the object being written, such as a full disk.
pub(crate) fn write_error(error: ParquetError) -> Error {
    match error {
        ParquetError::External(cause) => match cause.downcast::<std::io::Error>() {
            Ok(cause) => Error::from(*cause),
            Err(cause) => Error::internal(cause),
        },
        other => Error::internal(other),
    }
}
