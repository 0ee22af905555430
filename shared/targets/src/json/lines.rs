//! Rows as JSON lines, with each value spelled as a query spells it.

use std::io::Write;

use arrow::array::RecordBatch;
use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use sluss_formats::{decimal_text, hex};
use sluss_spec::contract::Column;
use sluss_spec::{DataType, Error, Result};

use crate::cells::{Cells, Values};

const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);

pub fn encode(batch: &RecordBatch, columns: &[Column]) -> Result<Vec<u8>> {
    let cells = Cells::of(batch, columns);
    let keys = columns.iter().enumerate().map(|(index, column)| {
        let before = if index == 0 { '{' } else { ',' };
        Ok(format!("{before}{}:", serde_json::to_string(&column.name)?))
    });
    let keys: Vec<String> = keys.collect::<Result<_>>()?;
    let mut lines = Vec::new();
    for row in 0..batch.num_rows() {
        for ((key, cells), column) in keys.iter().zip(&cells).zip(columns) {
            lines.extend(key.as_bytes());
            if cells.is_null(row) {
                lines.extend(b"null");
            } else {
                write_value(&mut lines, &cells.values, row, column.data_type)?;
            }
        }
        lines.extend(b"}\n");
    }
    Ok(lines)
}

fn write_value(out: &mut Vec<u8>, values: &Values, row: usize, data_type: DataType) -> Result<()> {
    match *values {
        Values::Text(texts) => serde_json::to_writer(out, texts.value(row))?,
        Values::Integer(integers) => serde_json::to_writer(out, &integers[row])?,
        Values::Decimal(unscaled, scale) => {
            serde_json::to_writer(out, &decimal_text(&unscaled[row].to_string(), scale as i8))?
        }
        Values::Float(floats) => match floats[row] {
            f64::INFINITY => out.extend(br#""Infinity""#),
            f64::NEG_INFINITY => out.extend(br#""-Infinity""#),
            float if float.is_nan() => out.extend(br#""NaN""#),
            float => write!(out, "{float:?}")?,
        },
        Values::Boolean(flags) => serde_json::to_writer(out, &flags.value(row))?,
        Values::Date(days) => {
            let midnight = from_1970(SignedDuration::from_hours(i64::from(days[row]) * 24))?;
            write!(out, "\"{}\"", midnight.date())?
        }
        Values::Timestamp(micros) => {
            let at = from_1970(SignedDuration::from_micros(micros[row]))?;
            let places = if at.subsec_nanosecond() == 0 { 0 } else { 6 };
            let zone = match data_type {
                DataType::TimestampTz => "+00:00",
                _ => "",
            };
            write!(out, "\"{} {:.places$}{zone}\"", at.date(), at.time())?
        }
        Values::Binary(bytes) => serde_json::to_writer(out, &hex(bytes.value(row)))?,
    }
    Ok(())
}

fn from_1970(duration: SignedDuration) -> Result<DateTime> {
    EPOCH.checked_add(duration).map_err(Error::internal)
}
