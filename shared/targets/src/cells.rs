//! The values of a scanned batch, for the encoders that go row by row.

use arrow::array::{Array, AsArray, BinaryArray, BooleanArray, RecordBatch, StringArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{
    Date32Type, Decimal128Type, Float64Type, Int64Type, TimestampMicrosecondType,
};
use sluss_spec::DataType;
use sluss_spec::contract::Column;

pub struct Cells<'a> {
    nulls: Option<&'a NullBuffer>,
    pub values: Values<'a>,
}

pub enum Values<'a> {
    /// Also times of day and JSON.
    Text(&'a StringArray),
    Integer(&'a [i64]),
    /// Unscaled, and the scale.
    Decimal(&'a [i128], u8),
    Float(&'a [f64]),
    Boolean(&'a BooleanArray),
    /// Days from 1970.
    Date(&'a [i32]),
    /// Microseconds from 1970, with or without a zone.
    Timestamp(&'a [i64]),
    Binary(&'a BinaryArray),
}

impl<'a> Cells<'a> {
    /// `columns` are those that the batch was scanned with.
    pub fn of(batch: &'a RecordBatch, columns: &[Column]) -> Vec<Self> {
        let arrays = batch.columns().iter().zip(columns);
        arrays
            .map(|(array, column)| Self::new(array, column.data_type))
            .collect()
    }

    fn new(array: &'a dyn Array, data_type: DataType) -> Self {
        let values = match data_type {
            DataType::Varchar(_) | DataType::Time | DataType::Json => {
                Values::Text(array.as_string())
            }
            DataType::Integer => Values::Integer(array.as_primitive::<Int64Type>().values()),
            DataType::Decimal { scale, .. } => {
                Values::Decimal(array.as_primitive::<Decimal128Type>().values(), scale)
            }
            DataType::Float => Values::Float(array.as_primitive::<Float64Type>().values()),
            DataType::Boolean => Values::Boolean(array.as_boolean()),
            DataType::Date => Values::Date(array.as_primitive::<Date32Type>().values()),
            DataType::Timestamp | DataType::TimestampTz => {
                Values::Timestamp(array.as_primitive::<TimestampMicrosecondType>().values())
            }
            DataType::Binary => Values::Binary(array.as_binary()),
        };
        let nulls = array.nulls();
        Self { nulls, values }
    }

    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.is_some_and(|nulls| nulls.is_null(row))
    }
}
