//! The values of one column, from their binary form into an Arrow array.

use std::io::Write;
use std::mem;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, BooleanBufferBuilder, GenericByteArray, NullBufferBuilder,
    PrimitiveArray,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{
    ArrowPrimitiveType, BinaryType, ByteArrayType, DataType as ArrowType, Date32Type,
    Decimal128Type, Float64Type, Int64Type, TimestampMicrosecondType, Utf8Type,
};
use sluss_formats::arrow_type;
use sluss_spec::DataType;
use uuid::Uuid;

use super::{Problem, numeric, time};

const JSONB_VERSION: u8 = 1;

/// The form in which a column's values arrive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    Bool,
    Int2,
    Int4,
    Int8,
    Oid,
    Float4,
    Float8,
    /// Read as a Decimal of this shape.
    Numeric {
        precision: u8,
        scale: u8,
    },
    /// A numeric that the server has cast to text.
    NumericText,
    Money,
    Date,
    Time,
    Timestamp {
        zoned: bool,
    },
    Text,
    Jsonb,
    Uuid,
    Bytes,
}

/// Fills the buffers that become the array. A column uses only those that its wire form needs,
/// which leaves one branch for each value.
pub(super) struct ColumnDecoder {
    wire: Wire,
    nulls: NullBufferBuilder,
    flags: BooleanBufferBuilder,
    days: Vec<i32>,
    integers: Vec<i64>,
    floats: Vec<f64>,
    decimals: Vec<i128>,
    bytes: Vec<u8>,
    /// Into `bytes`. A batch is far smaller than the 2 GiB that they can count.
    offsets: Vec<i32>,
}

impl ColumnDecoder {
    pub fn new(wire: Wire) -> Self {
        Self {
            wire,
            nulls: NullBufferBuilder::new(0),
            flags: BooleanBufferBuilder::new(0),
            days: Vec::new(),
            integers: Vec::new(),
            floats: Vec::new(),
            decimals: Vec::new(),
            bytes: Vec::new(),
            offsets: vec![0],
        }
    }

    /// Adds nothing when it fails.
    #[inline]
    pub fn push(&mut self, value: &[u8]) -> Result<(), Problem> {
        match self.wire {
            Wire::Bool => self.flags.append(fixed(value)? != [0]),
            Wire::Int2 => self.integers.push(i16::from_be_bytes(fixed(value)?).into()),
            Wire::Int4 => self.integers.push(i32::from_be_bytes(fixed(value)?).into()),
            Wire::Int8 => self.integers.push(int8(value)?),
            Wire::Oid => self.integers.push(u32::from_be_bytes(fixed(value)?).into()),
            Wire::Float4 => self.floats.push(widen(f32::from_be_bytes(fixed(value)?))),
            Wire::Float8 => self.floats.push(f64::from_be_bytes(fixed(value)?)),
            Wire::Numeric { precision, scale } => {
                self.decimals
                    .push(numeric::unscaled(value, precision, scale)?);
            }
            Wire::NumericText => self.push_bytes(numeric::finite_text(value)?),
            Wire::Money => self.decimals.push(int8(value)?.into()),
            Wire::Date => self
                .days
                .push(time::date(i32::from_be_bytes(fixed(value)?))?),
            Wire::Time => self.push_bytes(time::Clock::at(int8(value)?)?.text()),
            Wire::Timestamp { zoned } => self.integers.push(time::timestamp(int8(value)?, zoned)?),
            Wire::Text | Wire::Bytes => self.push_bytes(value),
            Wire::Jsonb => {
                self.push_bytes(
                    value
                        .strip_prefix(&[JSONB_VERSION])
                        .ok_or(Problem::Malformed)?,
                );
            }
            Wire::Uuid => {
                let uuid = Uuid::from_bytes(fixed(value)?).hyphenated();
                self.push_bytes(uuid.encode_lower(&mut Uuid::encode_buffer()).as_bytes());
            }
        }
        self.nulls.append_non_null();
        Ok(())
    }

    pub fn push_null(&mut self) {
        use Wire::*;
        match self.wire {
            Bool => self.flags.append(false),
            Date => self.days.push(0),
            Int2 | Int4 | Int8 | Oid | Timestamp { .. } => self.integers.push(0),
            Float4 | Float8 => self.floats.push(0.0),
            Numeric { .. } | Money => self.decimals.push(0),
            NumericText | Time | Text | Jsonb | Uuid | Bytes => self.push_bytes(&[]),
        }
        self.nulls.append_null();
    }

    /// The values so far, or `None` if they are text that is not UTF-8.
    pub fn take(&mut self, data_type: Option<DataType>) -> Option<ArrayRef> {
        let nulls = self.nulls.finish();
        let data_type = arrow_type(data_type.unwrap_or(DataType::TEXT));
        match data_type {
            ArrowType::Boolean => Some(Arc::new(BooleanArray::new(self.flags.finish(), nulls))),
            ArrowType::Date32 => primitives::<Date32Type>(&mut self.days, nulls, data_type),
            ArrowType::Int64 => primitives::<Int64Type>(&mut self.integers, nulls, data_type),
            ArrowType::Timestamp(..) => {
                primitives::<TimestampMicrosecondType>(&mut self.integers, nulls, data_type)
            }
            ArrowType::Float64 => primitives::<Float64Type>(&mut self.floats, nulls, data_type),
            ArrowType::Decimal128(..) => {
                primitives::<Decimal128Type>(&mut self.decimals, nulls, data_type)
            }
            ArrowType::Binary => self.take_bytes::<BinaryType>(nulls),
            _ => self.take_bytes::<Utf8Type>(nulls),
        }
    }

    #[inline]
    fn push_bytes(&mut self, value: &[u8]) {
        self.bytes.extend_from_slice(value);
        self.offsets.push(self.bytes.len() as i32);
    }

    fn take_bytes<T: ByteArrayType<Offset = i32>>(
        &mut self,
        nulls: Option<NullBuffer>,
    ) -> Option<ArrayRef> {
        let offsets = OffsetBuffer::new(renew(&mut self.offsets).into());
        self.offsets.push(0);
        let array = GenericByteArray::<T>::try_new(offsets, renew(&mut self.bytes).into(), nulls);
        Some(Arc::new(array.ok()?))
    }
}

fn primitives<T: ArrowPrimitiveType>(
    values: &mut Vec<T::Native>,
    nulls: Option<NullBuffer>,
    data_type: ArrowType,
) -> Option<ArrayRef> {
    let array = PrimitiveArray::<T>::try_new(renew(values).into(), nulls).ok()?;
    Some(Arc::new(array.with_data_type(data_type)))
}

/// Takes the values, and leaves room for a little more than as many again.
fn renew<T>(values: &mut Vec<T>) -> Vec<T> {
    let room = values.len() + values.len() / 8;
    mem::replace(values, Vec::with_capacity(room))
}

#[inline]
fn fixed<const WIDTH: usize>(value: &[u8]) -> Result<[u8; WIDTH], Problem> {
    value.try_into().map_err(|_| Problem::Malformed)
}

#[inline]
fn int8(value: &[u8]) -> Result<i64, Problem> {
    fixed(value).map(i64::from_be_bytes)
}

/// The double with the digits that PostgreSQL shows for a `real`: 0.1, not 0.10000000149011612.
/// It always rounds back to the same `real`.
pub(super) fn widen(real: f32) -> f64 {
    let by_digits = || {
        let mut buffer = [0; 24];
        let mut free = &mut buffer[..];
        write!(free, "{real:e}").ok()?;
        let unused = free.len();
        let digits = str::from_utf8(&buffer[..buffer.len() - unused]).ok()?;
        digits
            .parse()
            .ok()
            .filter(|&wide: &f64| wide as f32 == real)
    };
    by_digits().unwrap_or(real.into())
}
