//! CSV, JSON and Parquet into Arrow under a contract.

mod checksum;
mod columns;
pub mod extract;
pub mod parallel;
mod parquet;

pub use columns::arrow_type;
