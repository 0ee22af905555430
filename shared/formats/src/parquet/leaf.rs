//! Gives a plain Arrow array of any type the Sluss type that holds its values exactly.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, StringArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{
    DataType as ArrowType, Decimal256Type, Field, Int64Type, TimeUnit, TimestampMicrosecondType,
};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use sluss_spec::text::quoted;
use sluss_spec::{DataType, Error, Result};

use crate::columns::{Typed, arrow_type, decimal_text};
use crate::value::time::{MICROS_A_DAY, time_text, timestamp_text};

/// The type can differ between batches, as when only some timestamps are finer than a microsecond.
pub fn typed(field: &Field, array: &ArrayRef) -> Result<Typed> {
    use ArrowType as A;
    let unread = || {
        Error::data(format!(
            "the column {} has the type {}, which Sluss does not read",
            quoted(field.name()),
            array.data_type()
        ))
        .remedy("have it written as text")
    };
    let cast = |to: &ArrowType| {
        let strict = CastOptions {
            safe: false,
            ..CastOptions::default()
        };
        cast_with_options(array, to, &strict).map_err(|_| unread())
    };
    let cast_to = |data_type| {
        Ok(Typed {
            array: cast(&arrow_type(data_type))?,
            data_type,
        })
    };
    match (array.data_type(), field.extension_type_name()) {
        (A::Dictionary(_, values), _) => typed(field, &cast(values)?),
        (A::Boolean, _) => cast_to(DataType::Boolean),
        (A::UInt64, _) => cast_to(DataType::Integer).or_else(|_| {
            cast_to(DataType::Decimal {
                precision: 20,
                scale: 0,
            })
        }),
        (integer, _) if integer.is_integer() => cast_to(DataType::Integer),
        (float, _) if float.is_floating() => cast_to(DataType::Float),
        (
            A::Decimal32(p, s) | A::Decimal64(p, s) | A::Decimal128(p, s) | A::Decimal256(p, s),
            _,
        ) => {
            if *p <= DataType::MAX_PRECISION && (0..=*p as i8).contains(s) {
                return cast_to(DataType::Decimal {
                    precision: *p,
                    scale: *s as u8,
                });
            }
            let wide = cast(&A::Decimal256(76, *s))?;
            let digits = wide.as_primitive::<Decimal256Type>().iter();
            Ok(texts(
                digits.map(|value| value.map(|value| decimal_text(&value.to_string(), *s))),
                DataType::TEXT,
            ))
        }
        (A::Utf8 | A::LargeUtf8 | A::Utf8View, Some("arrow.json")) => cast_to(DataType::Json),
        (A::Utf8 | A::LargeUtf8 | A::Utf8View, _) => cast_to(DataType::TEXT),
        (A::FixedSizeBinary(16), Some("arrow.uuid")) => {
            let uuid = |bytes| {
                uuid::Uuid::from_slice(bytes)
                    .ok()
                    .map(|uuid| uuid.to_string())
            };
            Ok(texts(
                array
                    .as_fixed_size_binary()
                    .iter()
                    .map(|bytes| bytes.and_then(uuid)),
                DataType::TEXT,
            ))
        }
        (A::Binary | A::LargeBinary | A::BinaryView | A::FixedSizeBinary(_), _) => {
            cast_to(DataType::Binary)
        }
        (A::Date32 | A::Date64, _) => cast_to(DataType::Date),
        (A::Timestamp(unit, zone), _) => Ok(timestamps(
            cast(&A::Int64)?.as_primitive(),
            *unit,
            zone.is_some(),
        )),
        (A::Time32(unit) | A::Time64(unit), _) => Ok(times(cast(&A::Int64)?.as_primitive(), *unit)),
        (A::Duration(_), _) => {
            let options = FormatOptions::default();
            let formatter = ArrayFormatter::try_new(array, &options).map_err(|_| unread())?;
            let text = |row| {
                array
                    .is_valid(row)
                    .then(|| formatter.value(row).to_string())
            };
            Ok(texts((0..array.len()).map(text), DataType::TEXT))
        }
        // Intervals among them, as the Parquet reader drops a part of each.
        _ => Err(unread()),
    }
}

fn texts(values: impl Iterator<Item = Option<String>>, data_type: DataType) -> Typed {
    let array = Arc::new(StringArray::from_iter(values));
    Typed { array, data_type }
}

fn nanos_in(unit: TimeUnit) -> i128 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

fn timestamps(counts: &Int64Array, unit: TimeUnit, zoned: bool) -> Typed {
    let micros = match unit {
        TimeUnit::Microsecond => Ok(counts.clone()),
        TimeUnit::Nanosecond => counts.try_unary::<_, Int64Type, _>(|nanos| {
            (nanos % 1000 == 0).then_some(nanos / 1000).ok_or(())
        }),
        _ => counts.try_unary(|count| count.checked_mul(nanos_in(unit) as i64 / 1000).ok_or(())),
    };
    let Ok(micros) = micros else {
        let text = |count| timestamp_text(i128::from(count) * nanos_in(unit), zoned);
        return texts(counts.iter().map(|count| count.map(text)), DataType::TEXT);
    };
    let data_type = if zoned {
        DataType::TimestampTz
    } else {
        DataType::Timestamp
    };
    let array = micros
        .reinterpret_cast::<TimestampMicrosecondType>()
        .with_data_type(arrow_type(data_type));
    Typed {
        array: Arc::new(array),
        data_type,
    }
}

fn times(counts: &Int64Array, unit: TimeUnit) -> Typed {
    let nanos = |count: i64| count.saturating_mul(nanos_in(unit) as i64);
    let is_time = |nanos: i64| nanos % 1000 == 0 && (0..=MICROS_A_DAY * 1000).contains(&nanos);
    let all_are_times = counts.iter().flatten().map(nanos).all(is_time);
    let data_type = if all_are_times {
        DataType::Time
    } else {
        DataType::TEXT
    };
    texts(
        counts.iter().map(|count| count.map(nanos).map(time_text)),
        data_type,
    )
}
