//! How many threads are worth running.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::available_parallelism;

static LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);

/// At least one.
pub fn cores() -> usize {
    let visible = available_parallelism().map_or(1, NonZero::get);
    visible.min(LIMIT.load(Relaxed))
}

/// For a process that sees more cores than it is given time on.
pub fn limit_cores(most: usize) {
    LIMIT.store(most.max(1), Relaxed);
}
