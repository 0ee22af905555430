//! A data file's entry in a manifest, with the counts and bounds by which readers skip the file.

use std::collections::HashMap;

use iceberg::spec::{
    self, DataContentType, DataFileBuilder, DataFileFormat, Datum, NestedField, PrimitiveType,
    Schema,
};
use parquet::basic::{LogicalType, TimeUnit};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::statistics::Statistics;
use sluss_formats::stored::row_groups;
use sluss_platform::Objects;
use sluss_spec::records::DataFile;
use sluss_spec::{Error, Result};

use crate::rows::DELETE_PATH_ID;

/// Of a wider table, only the first columns and the technical ones are measured.
const MEASURED_COLUMNS: usize = 100;
const LONGEST_BOUND_BYTES: usize = 64;

pub(super) fn describe(
    objects: &dyn Objects,
    file: &DataFile,
    url: &str,
    schema: &Schema,
) -> Result<spec::DataFile> {
    let groups = row_groups(objects, &file.at)?;
    let mut values = HashMap::new();
    let mut nulls = HashMap::new();
    let mut lower_bounds = HashMap::new();
    let mut upper_bounds = HashMap::new();
    for field in measured_fields(schema) {
        let Some(chunks) = groups
            .first()
            .and_then(|group| chunks_of(group.footer(), field.id))
        else {
            continue;
        };
        values.insert(field.id, file.rows);
        if let Some(count) = chunks.iter().copied().map(null_count).sum::<Option<u64>>() {
            nulls.insert(field.id, count);
        }
        if let Some((lower, upper)) = bounds(&chunks, field) {
            lower_bounds.insert(field.id, lower);
            upper_bounds.insert(field.id, upper);
        }
    }
    parquet_file(DataContentType::Data, url, file)
        .value_counts(values)
        .null_value_counts(nulls)
        .lower_bounds(lower_bounds)
        .upper_bounds(upper_bounds)
        .build()
        .map_err(Error::internal)
}

/// Readers find the data file that deletes belong to by its bounds, or by its reference.
pub(super) fn describe_deletes(
    file: &DataFile,
    url: &str,
    data_url: &str,
) -> Result<spec::DataFile> {
    let bounds = HashMap::from([(DELETE_PATH_ID, Datum::string(data_url))]);
    parquet_file(DataContentType::PositionDeletes, url, file)
        .referenced_data_file(Some(data_url.to_owned()))
        .lower_bounds(bounds.clone())
        .upper_bounds(bounds)
        .build()
        .map_err(Error::internal)
}

fn parquet_file(content: DataContentType, url: &str, file: &DataFile) -> DataFileBuilder {
    let mut builder = DataFileBuilder::default();
    builder
        .content(content)
        .file_format(DataFileFormat::Parquet)
        .file_path(url.to_owned())
        .record_count(file.rows)
        .file_size_in_bytes(file.bytes);
    builder
}

fn measured_fields(schema: &Schema) -> impl Iterator<Item = &NestedField> {
    let fields = schema.as_struct().fields().iter().enumerate();
    fields
        .filter(|(index, field)| *index < MEASURED_COLUMNS || field.name.starts_with("__"))
        .map(|(_, field)| field.as_ref())
}

/// The column's part of each row group.
fn chunks_of(footer: &ParquetMetaData, field_id: i32) -> Option<Vec<&ColumnChunkMetaData>> {
    let columns = footer.file_metadata().schema_descr().columns();
    let index = columns.iter().position(|column| {
        let info = column.self_type().get_basic_info();
        info.has_id() && info.id() == field_id
    })?;
    let groups = footer.row_groups().iter();
    groups.map(|group| group.columns().get(index)).collect()
}

fn null_count(chunk: &ColumnChunkMetaData) -> Option<u64> {
    chunk.statistics()?.null_count_opt()
}

/// There are bounds only if every chunk that holds a value has them.
fn bounds(chunks: &[&ColumnChunkMetaData], field: &NestedField) -> Option<(Datum, Datum)> {
    let field_type = field.field_type.as_primitive_type()?;
    chunks
        .iter()
        .filter(|chunk| null_count(chunk) != Some(chunk.num_values().unsigned_abs()))
        .map(|chunk| chunk_bounds(chunk, field_type))
        .reduce(|known, next| {
            let ((lower, upper), (min, max)) = (known?, next?);
            Some((
                if min < lower { min } else { lower },
                if max > upper { max } else { upper },
            ))
        })?
}

fn chunk_bounds(chunk: &ColumnChunkMetaData, field_type: &PrimitiveType) -> Option<(Datum, Datum)> {
    // The deprecated statistics order bytes as signed.
    let statistics = chunk.statistics().filter(|s| !s.is_min_max_deprecated())?;
    let in_microseconds = matches!(
        chunk.column_descr().logical_type_ref(),
        Some(LogicalType::Timestamp {
            unit: TimeUnit::MICROS,
            ..
        })
    );
    // Parquet and Iceberg encode a bound alike, but for a decimal that is stored as an integer.
    let reversed = match (field_type, statistics) {
        (PrimitiveType::Decimal { .. }, Statistics::Int32(_) | Statistics::Int64(_)) => true,
        (PrimitiveType::Decimal { .. }, Statistics::FixedLenByteArray(_))
        | (PrimitiveType::Boolean, Statistics::Boolean(_))
        | (PrimitiveType::Date, Statistics::Int32(_))
        | (PrimitiveType::Long, Statistics::Int64(_))
        // A writer that shortens a maximum also raises it, so it is still a bound.
        | (PrimitiveType::String, Statistics::ByteArray(_)) => false,
        (PrimitiveType::Timestamp | PrimitiveType::Timestamptz, _) if in_microseconds => false,
        // Doubles among them: Parquet's bounds leave NaN out, and it does not count them.
        _ => return None,
    };
    let datum = |bound: Option<&[u8]>| {
        let mut bytes = bound.filter(|b| b.len() <= LONGEST_BOUND_BYTES)?.to_vec();
        if reversed {
            bytes.reverse();
        }
        Datum::try_from_bytes(&bytes, field_type.clone()).ok()
    };
    datum(statistics.min_bytes_opt()).zip(datum(statistics.max_bytes_opt()))
}
