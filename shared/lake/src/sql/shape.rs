//! Results as exact text.
//!
//! Arrow cannot hold every DuckDB value, and DuckDB's JSON passes decimals through floats. So DuckDB
//! casts each column to a carrier type, mostly text, and the value is finished here.

use std::fmt::{Debug, Write};

use arrow::array::{Array, AsArray};
use arrow::datatypes::{Float32Type, Float64Type};
use duckdb::core::{LogicalTypeHandle, LogicalTypeId};

use super::syntax::{identifier, joined};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Null,
    Boolean(bool),
    /// An integer or a finite float, valid as a JSON number.
    Number(String),
    Text(String),
    /// A list, a struct or a map, as JSON.
    Nested(String),
}

impl Value {
    fn into_json(self) -> String {
        match self {
            Self::Null => "null".to_owned(),
            Self::Boolean(value) => value.to_string(),
            Self::Number(json) | Self::Nested(json) => json,
            Self::Text(text) => json_string(text),
        }
    }

    fn into_json_key(self) -> String {
        match self {
            Self::Text(text) => json_string(text),
            other => json_string(other.into_json()),
        }
    }
}

/// A DuckDB type, as far as it matters to how a value is written.
pub(super) enum Shape {
    Boolean,
    Integer,
    Float,
    Double,
    Decimal,
    Timestamp,
    TimestampTz,
    Binary,
    /// Whatever DuckDB's own text suits.
    Text,
    List(Box<Shape>),
    Map(Box<Shape>, Box<Shape>),
    /// The fields of a `row(1, 2)` have empty names.
    Struct(Vec<(String, Shape)>),
}

impl Shape {
    pub fn of(logical: &LogicalTypeHandle) -> Self {
        use LogicalTypeId as Id;
        let child = |index| Self::of(&logical.child(index));
        match logical.id() {
            Id::Boolean => Self::Boolean,
            Id::Tinyint | Id::Smallint | Id::Integer | Id::Bigint | Id::Hugeint => Self::Integer,
            Id::UTinyint | Id::USmallint | Id::UInteger | Id::UBigint => Self::Integer,
            Id::UHugeint | Id::Bignum => Self::Integer,
            Id::Float => Self::Float,
            Id::Double => Self::Double,
            Id::Decimal => Self::Decimal,
            Id::Timestamp | Id::TimestampS | Id::TimestampMs | Id::TimestampNs => Self::Timestamp,
            Id::TimestampTZ => Self::TimestampTz,
            Id::Blob => Self::Binary,
            Id::List | Id::Array => Self::List(child(0).into()),
            Id::Map => Self::Map(child(0).into(), child(1).into()),
            Id::Struct => {
                let fields = 0..logical.num_children();
                Self::Struct(
                    fields
                        .map(|at| (logical.child_name(at), child(at)))
                        .collect(),
                )
            }
            _ => Self::Text,
        }
    }

    /// The type to cast to.
    pub fn carrier(&self) -> String {
        match self {
            Self::Boolean => "BOOLEAN".to_owned(),
            Self::Float => "FLOAT".to_owned(),
            Self::Double => "DOUBLE".to_owned(),
            Self::Binary => "BLOB".to_owned(),
            Self::Integer | Self::Decimal | Self::Timestamp | Self::TimestampTz | Self::Text => {
                "VARCHAR".to_owned()
            }
            Self::List(item) => format!("{}[]", item.carrier()),
            Self::Map(key, value) => format!("MAP({}, {})", key.carrier(), value.carrier()),
            Self::Struct(fields) => {
                let fields = fields.iter().enumerate().map(|(index, (name, shape))| {
                    let name = match name.as_str() {
                        "" => format!("field_{index}"),
                        name => identifier(name),
                    };
                    format!("{name} {}", shape.carrier())
                });
                format!("STRUCT({})", joined(fields))
            }
        }
    }

    /// `None` if the array is not of the carrier type.
    pub fn read(&self, array: &dyn Array, row: usize) -> Option<Value> {
        if array.is_null(row) {
            return Some(Value::Null);
        }
        let text = || Some(array.as_string_opt::<i32>()?.value(row));
        Some(match self {
            Self::Boolean => Value::Boolean(array.as_boolean_opt()?.value(row)),
            Self::Integer => Value::Number(text()?.to_owned()),
            Self::Float => float(array.as_primitive_opt::<Float32Type>()?.value(row)),
            Self::Double => float(array.as_primitive_opt::<Float64Type>()?.value(row)),
            Self::Decimal => Value::Text(decimal(text()?)),
            Self::Timestamp => Value::Text(timestamp(text()?)),
            Self::TimestampTz => Value::Text(zoned_timestamp(text()?)),
            Self::Binary => Value::Text(hex(array.as_binary_opt::<i32>()?.value(row))),
            Self::Text => Value::Text(text()?.to_owned()),
            Self::List(shape) => {
                let items = array.as_list_opt::<i32>()?.value(row);
                json_array((0..items.len()).map(|index| shape.read(&items, index)))?
            }
            Self::Map(key, value) => {
                let entries = array.as_map_opt()?.value(row);
                let [keys, values] = entries.columns() else {
                    return None;
                };
                let members = (0..entries.len())
                    .map(|index| key.read(keys, index).zip(value.read(values, index)));
                json_object(members)?
            }
            Self::Struct(fields) => {
                let columns = fields.iter().zip(array.as_struct_opt()?.columns());
                let values = columns.map(|((_, shape), column)| shape.read(column, row));
                if fields.iter().all(|(name, _)| name.is_empty()) {
                    json_array(values)?
                } else {
                    let names = fields.iter().map(|(name, _)| Value::Text(name.clone()));
                    json_object(names.zip(values).map(|(name, value)| Some((name, value?))))?
                }
            }
        })
    }
}

fn float(value: impl Into<f64> + Debug + Copy) -> Value {
    match value.into() {
        f64::INFINITY => Value::Text("Infinity".to_owned()),
        f64::NEG_INFINITY => Value::Text("-Infinity".to_owned()),
        wide if wide.is_nan() => Value::Text("NaN".to_owned()),
        // Unlike Display, Debug uses an exponent for the very large and the very small.
        _ => Value::Number(format!("{value:?}")),
    }
}

/// DuckDB writes `.50` for a type that has no whole digits.
fn decimal(text: &str) -> String {
    match text.split_once('.') {
        Some((sign @ ("" | "-"), fraction)) => format!("{sign}0.{fraction}"),
        _ => text.to_owned(),
    }
}

/// DuckDB drops the zeros that end a fraction.
fn timestamp(text: &str) -> String {
    match text.split_once('.') {
        Some((seconds, fraction)) if fraction.len() <= 6 => format!("{seconds}.{fraction:0<6}"),
        Some((seconds, fraction)) => format!("{seconds}.{fraction:0<9}"),
        None => text.to_owned(),
    }
}

fn zoned_timestamp(text: &str) -> String {
    match text.strip_suffix("+00") {
        Some(in_utc) => timestamp(in_utc) + "+00:00",
        None => text.to_owned(),
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(r"\x".to_owned(), |mut text, byte| {
        // Writing to a String cannot fail.
        let _ = write!(text, "{byte:02x}");
        text
    })
}

fn json_string(text: String) -> String {
    serde_json::Value::String(text).to_string()
}

fn json_array(items: impl Iterator<Item = Option<Value>>) -> Option<Value> {
    let items = items.map(|item| Some(item?.into_json()));
    let items: Vec<_> = items.collect::<Option<_>>()?;
    Some(Value::Nested(format!("[{}]", items.join(","))))
}

fn json_object(members: impl Iterator<Item = Option<(Value, Value)>>) -> Option<Value> {
    let members = members.map(|member| {
        let (key, value) = member?;
        Some(format!("{}:{}", key.into_json_key(), value.into_json()))
    });
    let members: Vec<_> = members.collect::<Option<_>>()?;
    Some(Value::Nested(format!("{{{}}}", members.join(","))))
}
