//! A process's id and scratch folder.

use std::io;
use std::path::Path;

use tempfile::TempDir;
use uuid::Uuid;

use crate::Presence;

pub struct Process {
    id: String,
    scratch: TempDir,
}

impl Process {
    pub fn start() -> io::Result<Self> {
        Ok(Self {
            id: Uuid::new_v4().simple().to_string(),
            scratch: TempDir::with_prefix("sluss-scratch-")?,
        })
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }
}

impl Presence for Process {
    fn id(&self) -> &str {
        &self.id
    }

    /// Nothing tells one function that another has died, so its leases are waited out.
    fn has_ended(&self, _: &str) -> bool {
        false
    }
}
