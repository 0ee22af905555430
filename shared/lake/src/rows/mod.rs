//! A table's rows as a list of files, before any commit: reading, adding, removing, compacting.

mod changes;
mod compact;
mod deletes;
mod scan;
mod set;
mod shelf;

pub use changes::{Changes, changes};
pub use compact::needs_compaction;
pub(crate) use deletes::{DELETE_PATH_ID, dead_positions, write_deletes};
pub use scan::scan;
pub(crate) use scan::{Piece, integers, pieces};
pub use set::RowSet;
pub use shelf::{Doomed, Shelf};
