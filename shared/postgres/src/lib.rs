//! Sessions on PostgreSQL, for exports from it and copies to it.

mod connect;
mod errors;
mod session;
mod tls;
mod url;

pub use connect::{Server, connect};
pub use errors::{explain, lost};
pub use session::Session;
