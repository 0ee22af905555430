//! Rows in the binary format of COPY.

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Int64Type;
use sluss_formats::read_time;
use sluss_spec::contract::{Column, Technical};
use sluss_spec::text::{quoted, thousands};
use sluss_spec::{DataType, Error, Result};

use crate::cells::{Cells, Values};

/// The signature, no flags and no extension.
pub const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
pub const TRAILER: &[u8] = &(-1_i16).to_be_bytes();

/// Small enough that the server has the next piece while it works on one.
const PIECE_BYTES: usize = 64 << 10;
const NULL: [u8; 4] = (-1_i32).to_be_bytes();
/// PostgreSQL counts from 2000.
const DAYS_TO_2000: i32 = 10_957;
const MICROS_TO_2000: i64 = DAYS_TO_2000 as i64 * 86_400_000_000;

const NUMERIC_BASE: u64 = 10_000;
const NUMERIC_NEGATIVE: i16 = 0x4000;
/// Enough for 38 decimal digits and the padding of the last.
const MOST_NUMERIC_DIGITS: usize = 11;

/// The batch's rows, in pieces that are sent one by one.
pub fn tuples(batch: &RecordBatch, columns: &[Column]) -> Result<Vec<Vec<u8>>> {
    let cells = Cells::of(batch, columns);
    let count = (columns.len() as i16).to_be_bytes();
    let new_piece = || Vec::with_capacity(PIECE_BYTES + PIECE_BYTES / 8);
    let (mut pieces, mut out) = (Vec::new(), new_piece());
    for row in 0..batch.num_rows() {
        if out.len() >= PIECE_BYTES {
            pieces.push(std::mem::replace(&mut out, new_piece()));
        }
        out.extend(count);
        for (cells, column) in cells.iter().zip(columns) {
            match cells.values {
                _ if cells.is_null(row) => out.extend(NULL),
                Values::Text(texts) if column.data_type == DataType::Time => {
                    let micros = read_time(texts.value(row).as_bytes());
                    let micros = micros.ok_or_else(|| Error::internal("a Time is malformed"))?;
                    field(&mut out, &micros.to_be_bytes())
                }
                Values::Text(texts) => match texts.value(row).as_bytes() {
                    text if text.contains(&0) => return Err(has_nul(batch, row, column)),
                    text => field(&mut out, text),
                },
                Values::Integer(integers) => field(&mut out, &integers[row].to_be_bytes()),
                Values::Decimal(unscaled, scale) => numeric(&mut out, unscaled[row], scale),
                Values::Float(floats) => field(&mut out, &floats[row].to_be_bytes()),
                Values::Boolean(flags) => field(&mut out, &[flags.value(row).into()]),
                Values::Date(days) => field(&mut out, &(days[row] - DAYS_TO_2000).to_be_bytes()),
                Values::Timestamp(micros) => {
                    field(&mut out, &(micros[row] - MICROS_TO_2000).to_be_bytes())
                }
                Values::Binary(bytes) => field(&mut out, bytes.value(row)),
            }
        }
    }
    pieces.push(out);
    Ok(pieces)
}

#[inline]
fn field(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend((bytes.len() as i32).to_be_bytes());
    out.extend_from_slice(bytes);
}

/// A count, a weight, a sign and a scale, then digits in base 10,000 that line up with the point.
fn numeric(out: &mut Vec<u8>, unscaled: i128, scale: u8) {
    let fraction_digits = scale.div_ceil(4);
    let padding = 10_u64.pow(u32::from(fraction_digits * 4 - scale));
    let mut digits = [0; MOST_NUMERIC_DIGITS];
    let (mut rest, lowest) = divided(unscaled.unsigned_abs(), NUMERIC_BASE / padding);
    digits[0] = lowest * padding;
    let mut count = 1;
    while rest > 0 {
        (rest, digits[count]) = divided(rest, NUMERIC_BASE);
        count += 1;
    }
    let weight = count as i16 - 1 - i16::from(fraction_digits);
    let sign = if unscaled < 0 { NUMERIC_NEGATIVE } else { 0 };
    out.extend((8 + 2 * count as i32).to_be_bytes());
    let digits = digits[..count].iter().rev().map(|digit| *digit as i16);
    for word in [count as i16, weight, sign, scale.into()]
        .into_iter()
        .chain(digits)
    {
        out.extend(word.to_be_bytes());
    }
}

/// The quotient and the remainder. Most values fit 64 bits, which divide many times faster.
#[inline]
fn divided(value: u128, by: u64) -> (u128, u64) {
    match u64::try_from(value) {
        Ok(value) => ((value / by).into(), value % by),
        Err(_) => (value / u128::from(by), (value % u128::from(by)) as u64),
    }
}

fn has_nul(batch: &RecordBatch, row: usize, column: &Column) -> Error {
    let [delivery, number] = [Technical::Delivery, Technical::Row].map(|id| {
        let values = batch.column_by_name(id.name());
        values.map_or(0, |values| values.as_primitive::<Int64Type>().value(row))
    });
    Error::data(format!(
        "{} has a NUL character in row {} of delivery {delivery}, which PostgreSQL's text cannot hold",
        quoted(&column.name),
        thousands(number.unsigned_abs())
    ))
    .remedy("withdraw the delivery with sluss skip, or exclude the field and sluss replay")
}
