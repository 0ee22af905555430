//! Tells that a file has changed without reading it.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::files::{DEFINITIONS_FOLDER, SETTINGS_FILE};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    inode: u64,
    pub bytes: u64,
    modified: (i64, i64),
    /// Seconds and nanoseconds. Unlike the time of modification, no program can set it back.
    pub changed: (i64, i64),
}

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        Self {
            inode: file.ino(),
            bytes: file.len(),
            modified: (file.mtime(), file.mtime_nsec()),
            changed: (file.ctime(), file.ctime_nsec()),
        }
    }

    /// Moving a file counts as a change, though its content stays.
    pub fn is_moved_from(self, before: Self) -> bool {
        let changed = before.changed;
        Self { changed, ..self } == before
    }
}

/// What cannot be looked at is left out, and is reported when the definitions are read.
pub fn definition_stamps(project: &Path) -> Vec<(PathBuf, Stamp)> {
    let walk = |name| {
        WalkDir::new(project.join(name))
            .follow_links(true)
            .sort_by_file_name()
    };
    let entries = [SETTINGS_FILE, DEFINITIONS_FOLDER]
        .into_iter()
        .flat_map(walk)
        .flatten();
    let is_shown =
        |entry: &walkdir::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
    entries
        .filter(|entry| entry.file_type().is_file() && is_shown(entry))
        .filter_map(|entry| Some((entry.path().to_owned(), Stamp::of(&entry.metadata().ok()?))))
        .collect()
}
