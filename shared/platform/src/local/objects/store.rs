//! Puts finished files into zones and takes them out.
//!
//! Both happen under the zone's lock. Without it, a delete could remove a newer version than the
//! one it checked, or prune the folder that a file is about to enter.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use sluss_spec::records::{Location, Zone};
use sluss_spec::{Error, Result};
use tempfile::{NamedTempFile, TempPath};

use super::keys;
use crate::local::folders::{self, if_present};
use crate::local::process::Process;
use crate::local::zones::Zones;
use crate::{Message, ObjectInfo, Presence, Queue, RESERVED_PREFIX, Stage};

pub struct Store {
    zones: Zones,
    process: Arc<Process>,
    queue: Arc<dyn Queue>,
}

impl Store {
    pub fn new(zones: Zones, process: Arc<Process>, queue: Arc<dyn Queue>) -> Self {
        Self {
            zones,
            process,
            queue,
        }
    }

    pub fn folder(&self, zone: Zone) -> PathBuf {
        self.zones.folder(zone)
    }

    pub fn path(&self, at: &Location) -> Result<PathBuf> {
        keys::check(&at.key)?;
        Ok(self.folder(at.zone).join(&at.key))
    }

    pub fn lock(&self, zone: Zone) -> io::Result<File> {
        folders::lock(&self.folder(zone))
    }

    /// Has `make` create a temporary file, at a path from which it can be renamed into `zone`.
    pub fn stage<F>(
        &self,
        zone: Zone,
        make: impl FnMut(&Path) -> io::Result<F>,
    ) -> io::Result<NamedTempFile<F>> {
        let zone_folder = self.folder(zone);
        let mut staging = self.process.scratch().to_owned();
        if fs::metadata(&zone_folder)?.dev() != fs::metadata(&staging)?.dev() {
            staging = zone_folder.join(keys::STAGING_FOLDER);
            fs::create_dir_all(&staging)?;
            self.process.sweep(&staging)?;
        }
        let owner = format!("{}.", self.process.id());
        tempfile::Builder::new()
            .prefix(&owner)
            .make_in(staging, make)
    }

    /// Makes a staged file, whose bytes are already durable, the object at `at`.
    ///
    /// `staged` is removed even after the rename, which does nothing between two links to one file.
    pub fn install(&self, staged: TempPath, at: &Location) -> Result<ObjectInfo> {
        let path = self.path(at)?;
        let info = keys::describe(at, &fs::metadata(&staged)?);

        let turn = self.lock(at.zone)?;
        let folder = move_into_place(&staged, &path).map_err(explain_clash)?;
        drop(turn);
        folder.sync_all()?;

        if at.zone == Zone::Landing && !at.key.starts_with(RESERVED_PREFIX) {
            let landed = Message::Landed(info.at.clone());
            self.queue.send(Stage::Archive, &landed, Duration::ZERO)?;
        }
        Ok(info)
    }

    /// Removes the object, and the folders that it leaves empty.
    pub fn remove(&self, at: &Location) -> Result<()> {
        let path = self.path(at)?;
        let root = self.folder(at.zone);

        let turn = self.lock(at.zone)?;
        let file = if_present(fs::metadata(&path))?;
        if file.and_then(|file| keys::matching(at, &file)).is_none() {
            return Ok(());
        }
        fs::remove_file(&path)?;
        let mut parents = path.ancestors().skip(1);
        let kept = parents.find(|folder| *folder == root || fs::remove_dir(folder).is_err());
        let kept = File::open(kept.unwrap_or(&root))?;
        drop(turn);
        Ok(kept.sync_all()?)
    }
}

/// Gives the folder that the file entered, to be synced once the lock is free.
fn move_into_place(staged: &Path, path: &Path) -> io::Result<File> {
    let folder = path.parent().unwrap_or(path);
    folders::create(folder)?;
    fs::rename(staged, path)?;
    File::open(folder)
}

fn explain_clash(error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::AlreadyExists | ErrorKind::IsADirectory | ErrorKind::NotADirectory => {
            Error::refused("one name would be both a file and a folder").remedy("use another name")
        }
        _ => error.into(),
    }
}
