//! How Sluss's types are held in Arrow, and how a held value reads as text.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{
    DataType as ArrowType, Date32Type, Decimal128Type, Float64Type, Int64Type, TimeUnit,
    TimestampMicrosecondType,
};
use arrow::error::ArrowError;
use sluss_spec::{DataType, Error};

use crate::value::{hex, time};

pub(crate) const UTC: &str = "+00:00";

pub fn arrow_type(data_type: DataType) -> ArrowType {
    match data_type {
        DataType::Varchar(_) | DataType::Time | DataType::Json => ArrowType::Utf8,
        DataType::Integer => ArrowType::Int64,
        DataType::Decimal { precision, scale } => ArrowType::Decimal128(precision, scale as i8),
        DataType::Float => ArrowType::Float64,
        DataType::Boolean => ArrowType::Boolean,
        DataType::Date => ArrowType::Date32,
        DataType::Timestamp => ArrowType::Timestamp(TimeUnit::Microsecond, None),
        DataType::TimestampTz => ArrowType::Timestamp(TimeUnit::Microsecond, Some(UTC.into())),
        DataType::Binary => ArrowType::Binary,
    }
}

/// An array of the [`arrow_type`] of `data_type`.
#[derive(Clone)]
pub(crate) struct Typed {
    pub array: ArrayRef,
    pub data_type: DataType,
}

/// The exact text of a value that is not NULL, in an array of the [`arrow_type`] of `data_type`.
pub(crate) fn value_text(array: &dyn Array, data_type: DataType, row: usize) -> String {
    match data_type {
        DataType::Varchar(_) | DataType::Time | DataType::Json => {
            array.as_string::<i32>().value(row).to_owned()
        }
        DataType::Integer => array.as_primitive::<Int64Type>().value(row).to_string(),
        DataType::Decimal { scale, .. } => {
            let value = array.as_primitive::<Decimal128Type>().value(row);
            decimal_text(&value.to_string(), scale as i8)
        }
        DataType::Float => format!("{:?}", array.as_primitive::<Float64Type>().value(row)),
        DataType::Boolean => array.as_boolean().value(row).to_string(),
        DataType::Date => time::date_text(array.as_primitive::<Date32Type>().value(row)),
        DataType::Timestamp | DataType::TimestampTz => {
            let micros = array.as_primitive::<TimestampMicrosecondType>().value(row);
            time::timestamp_text(
                i128::from(micros) * 1000,
                data_type == DataType::TimestampTz,
            )
        }
        DataType::Binary => hex(array.as_binary::<i32>().value(row)),
    }
}

/// Arrow's own formatting cuts a value that is past its stated precision, which a file may hold.
pub fn decimal_text(unscaled: &str, scale: i8) -> String {
    let (sign, digits) = unscaled.split_at(usize::from(unscaled.starts_with('-')));
    let places = usize::from(scale.unsigned_abs());
    if scale <= 0 {
        return format!("{unscaled}{}", "0".repeat(places));
    }
    let padded = format!("{digits:0>width$}", width = places + 1);
    let (whole, fraction) = padded.split_at(padded.len() - places);
    format!("{sign}{whole}.{fraction}")
}

/// The bytes that an array's values take.
pub(crate) fn bytes_of(array: &dyn Array) -> usize {
    array
        .to_data()
        .get_slice_memory_size()
        .unwrap_or_else(|_| array.get_buffer_memory_size())
}

/// Arrow refuses only arrays that were put together wrongly, which no input can cause.
pub(crate) fn arrow_fault(error: ArrowError) -> Error {
    Error::internal(error)
}
