//! The types that a column can have.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::{Error, Result, serde_as_text, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DataType {
    /// Text, of at most so many characters.
    Varchar(Option<u32>),
    Integer,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Float,
    Boolean,
    Date,
    /// Stored as text, because Athena has no time of day.
    Time,
    Timestamp,
    TimestampTz,
    Binary,
    Json,
}

impl DataType {
    /// Whether a `validFrom` can have it.
    pub fn can_order_versions(self) -> bool {
        matches!(
            self,
            Self::Date | Self::Timestamp | Self::TimestampTz | Self::Integer
        )
    }

    pub const TEXT: Self = Self::Varchar(None);
    pub const MAX_PRECISION: u8 = 38;
    /// What `Decimal` means without arguments.
    const DECIMAL: Self = Self::Decimal {
        precision: Self::MAX_PRECISION,
        scale: 9,
    };

    const NAMED: [(&str, Self); 11] = [
        ("Varchar", Self::TEXT),
        ("Integer", Self::Integer),
        ("Decimal", Self::DECIMAL),
        ("Float", Self::Float),
        ("Boolean", Self::Boolean),
        ("Date", Self::Date),
        ("Time", Self::Time),
        ("Timestamp", Self::Timestamp),
        ("TimestampTz", Self::TimestampTz),
        ("Binary", Self::Binary),
        ("Json", Self::Json),
    ];

    /// Whether files written for `self` can stay in a table whose column becomes `next`.
    pub fn promotes_to(self, next: Self) -> bool {
        match (self, next) {
            (Self::Varchar(_) | Self::Time | Self::Json, Self::TEXT) => true,
            (Self::Varchar(Some(old)), Self::Varchar(Some(new))) => old <= new,
            (
                Self::Decimal { precision, scale },
                Self::Decimal {
                    precision: next_precision,
                    scale: next_scale,
                },
            ) => scale == next_scale && precision <= next_precision,
            _ => self == next,
        }
    }

    /// `an Integer`, `a Decimal(12,2)`.
    pub fn with_article(self) -> String {
        let article = if self == Self::Integer { "an" } else { "a" };
        format!("{article} {self}")
    }

    fn with_arguments(self, arguments: &[u32]) -> Option<Self> {
        let decimal = |precision: u32, scale: u32| {
            let valid = (1..=Self::MAX_PRECISION.into()).contains(&precision) && scale <= precision;
            valid.then_some(Self::Decimal {
                precision: precision as u8,
                scale: scale as u8,
            })
        };
        match (self, arguments) {
            (Self::Varchar(_), &[length]) if length > 0 => Some(Self::Varchar(Some(length))),
            (Self::Decimal { .. }, &[precision]) => decimal(precision, 0),
            (Self::Decimal { .. }, &[precision, scale]) => decimal(precision, scale),
            _ => None,
        }
    }
}

impl FromStr for DataType {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        let invalid = |remedy: String| {
            Error::invalid(format!("{} is not a type", text::quoted(written))).remedy(remedy)
        };
        let compact = written.replace([' ', '_'], "");
        let (name, arguments) = match compact.split_once('(') {
            Some((name, arguments)) => (name, Some(arguments)),
            None => (compact.as_str(), None),
        };
        let name = name.replace('-', "");
        let known = Self::NAMED
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(&name));
        let Some((_, bare)) = known else {
            let names = Self::NAMED.map(|(name, _)| name);
            return Err(invalid(format!("use one of {}", names.join(", "))));
        };
        let Some(arguments) = arguments else {
            return Ok(*bare);
        };
        let numbers: Option<Vec<u32>> = arguments
            .strip_suffix(')')
            .and_then(|list| list.split(',').map(|number| number.parse().ok()).collect());
        numbers
            .and_then(|numbers| bare.with_arguments(&numbers))
            .ok_or_else(|| {
                invalid(
                    "only Varchar(n) and Decimal(p,s) take arguments, with s ≤ p ≤ 38; \
                     inside { }, put \"Decimal(12,2)\" in quotes"
                        .to_owned(),
                )
            })
    }
}

impl Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Varchar(None) => f.write_str("Varchar"),
            Self::Varchar(Some(length)) => write!(f, "Varchar({length})"),
            Self::Decimal { precision, scale } => write!(f, "Decimal({precision},{scale})"),
            plain => write!(f, "{plain:?}"),
        }
    }
}

serde_as_text!(DataType);

impl JsonSchema for DataType {
    fn schema_name() -> Cow<'static, str> {
        "DataType".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let examples = Self::NAMED.map(|(name, _)| name);
        json_schema!({ "type": "string", "format": "dataType", "examples": examples })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_read_back_as_they_are_written() {
        for (_, data_type) in DataType::NAMED {
            assert_eq!(data_type.to_string().parse(), Ok(data_type));
        }
        assert_eq!("timestamp_tz".parse(), Ok(DataType::TimestampTz));
        let decimal: DataType = "DECIMAL(12, 2)".parse().unwrap();
        assert_eq!(decimal.to_string(), "Decimal(12,2)");
    }

    #[test]
    fn impossible_arguments_are_refused() {
        for written in [
            "Decimal(39,2)",
            "Decimal(2,3)",
            "Decimal(12",
            "Varchar(0)",
            "Integer(4)",
        ] {
            assert!(written.parse::<DataType>().is_err(), "{written}");
        }
    }
}
