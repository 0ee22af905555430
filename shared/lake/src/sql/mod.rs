//! SQL in a DuckDB that can read the files it is given, and nothing else.

mod failure;
mod query;
mod repeats;
mod session;
mod shape;
mod statement;
pub mod syntax;
mod views;

pub use failure::missing_table;
pub use query::{RowSink, query};
pub use repeats::repeated_rows;
pub use session::{connect, without_excerpt};
pub use shape::Value;
pub use views::Catalogued;
