//! A process's lock file and scratch folder. The system frees the lock however the process ends.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::folders::if_present;
use crate::Presence;

pub struct Process {
    id: String,
    /// Holds `ID.lock` and `ID/` for each process.
    home: PathBuf,
    scratch: PathBuf,
    _lock: File,
}

impl Process {
    /// The caller keeps other processes from starting meanwhile.
    pub fn start(home: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(&home)?;
        let id = Uuid::new_v4().simple().to_string();
        let lock = File::create_new(lock_file(&home, &id))?;
        lock.lock()?;
        let process = Self {
            scratch: home.join(&id),
            id,
            home,
            _lock: lock,
        };
        fs::create_dir(&process.scratch)?;
        process.sweep(&process.home)?;
        Ok(process)
    }

    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// Removes from `folder` each `ID` and `ID.*` of a process that has ended.
    pub fn sweep(&self, folder: &Path) -> io::Result<()> {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            let owner = path.file_stem().and_then(|stem| stem.to_str());
            if owner.is_some_and(|id| self.has_ended(id)) {
                remove(&path);
            }
        }
        Ok(())
    }
}

impl Presence for Process {
    fn id(&self) -> &str {
        &self.id
    }

    fn has_ended(&self, id: &str) -> bool {
        match if_present(File::open(lock_file(&self.home, id))) {
            // Shared, so that two who ask at once do not take each other for the owner.
            Ok(Some(file)) => file.try_lock_shared().is_ok(),
            Ok(None) => true,
            Err(_) => false,
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        remove(&self.scratch);
        remove(&lock_file(&self.home, &self.id));
    }
}

fn lock_file(home: &Path, id: &str) -> PathBuf {
    home.join(format!("{id}.lock"))
}

/// What cannot be removed now is left for the next sweep.
fn remove(path: &Path) {
    let _ = if path.is_dir() {
        fs::remove_dir_all(path)
    } else {
        fs::remove_file(path)
    };
}
