//! The contract in force for a source: declared and inferred fields, with their columns and ids.

mod table;

pub use table::{Column, Table};
