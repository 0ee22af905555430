/// How far one piece of work has come, in a unit of the work's choosing.
pub trait Progress: Send + Sync {
    /// Starts, or starts over, with about `total` units to do.
    fn start(&self, total: u64);

    fn advance(&self, units: u64);
}

/// For work that nobody watches.
pub struct Unwatched;

impl Progress for Unwatched {
    fn start(&self, _: u64) {}

    fn advance(&self, _: u64) {}
}
