//! How wide a type has to be.

use sluss_spec::DataType;

use crate::value::number::SHORT_DIGITS;

/// A type that holds every value of both.
pub fn widest(first: DataType, second: DataType) -> DataType {
    use DataType::{Date, Timestamp};
    match (first, second, digits_of(first).zip(digits_of(second))) {
        _ if second.promotes_to(first) => first,
        _ if first.promotes_to(second) => second,
        (.., Some((first, second))) => decimal(first.0.max(second.0), first.1.max(second.1), 0),
        // Bytes hold any text, and not the other way round.
        (DataType::Binary, ..) => first,
        (Date, Timestamp, _) | (Timestamp, Date, _) => Timestamp,
        _ => DataType::TEXT,
    }
}

/// How many digits an exact number can have before the mark, and after it.
pub fn digits_of(data_type: DataType) -> Option<(u32, u32)> {
    match data_type {
        DataType::Integer => Some((SHORT_DIGITS + 1, 0)),
        DataType::Decimal { precision, scale } => Some(((precision - scale).into(), scale.into())),
        _ => None,
    }
}

/// A Decimal of 18 or 38 digits, so that later values seldom outgrow it. Past that, exact text.
pub fn decimal(whole_digits: u32, scale: u32, least_precision: u8) -> DataType {
    let needed = whole_digits
        .saturating_add(scale)
        .max(least_precision.into());
    let precisions = [SHORT_DIGITS as u8, DataType::MAX_PRECISION];
    match precisions
        .into_iter()
        .find(|precision| needed <= u32::from(*precision))
    {
        Some(precision) => DataType::Decimal {
            precision,
            scale: scale as u8,
        },
        None => DataType::TEXT,
    }
}
