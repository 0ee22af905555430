//! How Sluss's types are held in Arrow.

use arrow::datatypes::{DataType as ArrowType, TimeUnit};
use arrow::error::ArrowError;
use sluss_spec::{DataType, Error};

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

/// Arrow refuses only arrays that were put together wrongly, which no input can cause.
pub(crate) fn arrow_fault(error: ArrowError) -> Error {
    Error::internal(error)
}
