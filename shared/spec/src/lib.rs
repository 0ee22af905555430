//! Definitions, contracts and stored records. Nothing here does I/O.

pub mod contract;
mod data_type;
pub mod definitions;
mod error;
pub mod landing;
pub mod limits;
mod name;
pub mod records;
pub mod schedule;
pub mod text;

pub use data_type::DataType;
pub use error::{Context, Error, ErrorKind, Hint, Result};
pub use name::{Name, SourceId};

/// Stores a type as the text of its `Display`, read back by its `FromStr`.
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text = String::deserialize(deserializer)?;
                text.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use serde_as_text;
