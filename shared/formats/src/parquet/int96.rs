//! Spark's and Impala's old timestamps. They span more years than 64 bits of nanoseconds do, and
//! are finer than microseconds, so either unit alone would bend some of them without a word.

use std::sync::Arc;

use arrow::datatypes::{DataType as ArrowType, FieldRef, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type as PhysicalType;
use parquet::column::reader::{get_column_reader, get_typed_column_reader};
use parquet::data_type::Int96Type;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::bytes::ObjectBytes;

/// Has each INT96 column read in microseconds, unless its values need nanoseconds.
pub fn with_exact_units(
    bytes: &ObjectBytes,
    file: ArrowReaderMetadata,
) -> Result<ArrowReaderMetadata> {
    let mut in_micros = Vec::new();
    for (index, column) in file.parquet_schema().columns().iter().enumerate() {
        let is_int96 = column.physical_type() == PhysicalType::INT96;
        in_micros.push(is_int96 && fits_micros(bytes, file.metadata(), index)?);
    }
    if !in_micros.contains(&true) {
        return Ok(file);
    }
    let mut in_micros = in_micros.into_iter();
    let fields: Vec<_> = file
        .schema()
        .fields()
        .iter()
        .map(|field| retyped(field, &mut in_micros))
        .collect();
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    ArrowReaderMetadata::try_new(file.metadata().clone(), options)
}

fn fits_micros(bytes: &ObjectBytes, file: &ParquetMetaData, column: usize) -> Result<bool> {
    let (mut any_finer, mut any_far) = (false, false);
    for row_group in file.row_groups() {
        let chunk = row_group.column(column);
        let pages = SerializedPageReader::new(
            Arc::new(bytes.clone()),
            chunk,
            row_group.num_rows() as usize,
            None,
        )?;
        let reader = get_column_reader(chunk.column_descr_ptr(), Box::new(pages));
        let mut reader = get_typed_column_reader::<Int96Type>(reader);
        loop {
            let (mut definitions, mut repetitions, mut values) =
                (Vec::new(), Vec::new(), Vec::new());
            let (records, ..) = reader.read_records(
                8192,
                Some(&mut definitions),
                Some(&mut repetitions),
                &mut values,
            )?;
            if records == 0 {
                break;
            }
            for value in values {
                any_finer |= value
                    .to_nanos()
                    .wrapping_sub(value.to_micros().wrapping_mul(1000))
                    != 0;
                any_far |= value.to_micros().checked_mul(1000).is_none();
            }
        }
    }
    if any_finer && any_far {
        let message = "an INT96 column has both nanoseconds and years outside 1678 to 2261";
        return Err(ParquetError::General(message.to_owned()));
    }
    Ok(!any_finer)
}

/// Takes one flag for each leaf, in the file's order.
fn retyped(field: &FieldRef, in_micros: &mut dyn Iterator<Item = bool>) -> FieldRef {
    let data_type = match field.data_type() {
        ArrowType::Struct(fields) => ArrowType::Struct(
            fields
                .iter()
                .map(|field| retyped(field, in_micros))
                .collect(),
        ),
        ArrowType::List(item) => ArrowType::List(retyped(item, in_micros)),
        ArrowType::LargeList(item) => ArrowType::LargeList(retyped(item, in_micros)),
        ArrowType::FixedSizeList(item, size) => {
            ArrowType::FixedSizeList(retyped(item, in_micros), *size)
        }
        ArrowType::Map(entries, sorted) => ArrowType::Map(retyped(entries, in_micros), *sorted),
        leaf => match (in_micros.next(), leaf) {
            (Some(true), ArrowType::Timestamp(_, zone)) => {
                ArrowType::Timestamp(TimeUnit::Microsecond, zone.clone())
            }
            _ => leaf.clone(),
        },
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}
