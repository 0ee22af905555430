use serde::{Deserialize, Serialize};

use crate::DataType;

/// What one delivery's accepted rows look like.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub tables: Vec<TableProfile>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableProfile {
    pub name: String,
    pub rows: u64,
    pub columns: Vec<ColumnProfile>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ColumnProfile {
    pub name: String,
    pub data_type: DataType,
    pub nulls: u64,
    pub empties: u64,
    /// Approximate.
    pub distinct: u64,
    /// Left out for a sensitive field.
    pub values: Option<ValueProfile>,
}

/// Values are text, and long ones are cut short.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ValueProfile {
    pub minimum: Option<String>,
    pub maximum: Option<String>,
    pub mean: Option<f64>,
    pub lengths: Option<Lengths>,
    pub commonest: Vec<CommonValue>,
    /// False when there were too many distinct values to count all: the counts are lower bounds.
    pub commonest_is_exact: bool,
}

/// In characters for text, and in bytes for binary values.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lengths {
    pub minimum: u64,
    pub maximum: u64,
    pub mean: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommonValue {
    pub value: String,
    pub count: u64,
}
