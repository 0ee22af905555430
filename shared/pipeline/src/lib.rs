//! Work items, leases, retries and commits: the one place that knows what follows what.
//!
//! Work waits in metadata, in lanes that each run one item at a time under a lease. An item ends in
//! one transaction, fenced by that lease, which records its result, removes it and adds the work
//! that follows. Queue messages only say that a lane is worth a look.

mod decisions;
mod definitions;
mod drain;
mod intake;
mod lease;
mod runner;
mod stages;
mod store;
mod work;

use std::sync::Arc;

use sluss_platform::{Platform, Progress, Unwatched};

pub use store::Store;

#[derive(Clone)]
pub struct Pipeline {
    platform: Platform,
    store: Store,
    watcher: Arc<dyn Watcher>,
}

/// Is told of the work that this process does.
pub trait Watcher: Send + Sync {
    /// `activity` is in words, and lasts until the result is dropped.
    fn watch(&self, activity: &str) -> Box<dyn Progress>;

    /// Something has failed and will be tried again.
    fn retrying(&self, _message: &str) {}
}

impl Watcher for Unwatched {
    fn watch(&self, _: &str) -> Box<dyn Progress> {
        Box::new(Unwatched)
    }
}

impl Pipeline {
    pub fn new(platform: Platform, watcher: Arc<dyn Watcher>) -> Self {
        Self {
            store: Store::new(&platform),
            platform,
            watcher,
        }
    }

    pub fn platform(&self) -> &Platform {
        &self.platform
    }

    pub fn store(&self) -> &Store {
        &self.store
    }
}
