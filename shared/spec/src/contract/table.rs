use serde::{Deserialize, Serialize};

use crate::DataType;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    /// Without the system: `orders`, `orders__lines`.
    pub name: String,
    pub columns: Vec<Column>,
}

/// A column of a Trusted file or a Published table. Every column may hold NULL.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Column {
    /// The Iceberg field id. It outlives renames, and no other field ever gets it.
    pub id: i32,
    pub name: String,
    pub data_type: DataType,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}
