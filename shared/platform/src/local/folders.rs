//! Making, locking and walking folders.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

/// Makes `folder` and its missing parents, so that they survive a loss of power.
pub fn create(folder: &Path) -> io::Result<()> {
    let missing = folder.ancestors().take_while(|path| !path.is_dir()).count();
    if missing > 0 {
        fs::create_dir_all(folder)?;
    }
    folder.ancestors().skip(1).take(missing).try_for_each(sync)
}

pub fn sync(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

/// Keeps out all others who lock `folder`, threads and processes alike, until the file is dropped.
pub fn lock(folder: &Path) -> io::Result<File> {
    let file = File::open(folder)?;
    file.lock()?;
    Ok(file)
}

/// Gives `None` for a path that leads nowhere.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        result => result.map(Some),
    }
}

/// The files at or below `path`. Those that are deleted during the walk are left out.
pub fn files(path: &Path) -> impl Iterator<Item = io::Result<walkdir::DirEntry>> + use<> {
    walkdir::WalkDir::new(path)
        .into_iter()
        .filter_map(|entry| if_present(entry.map_err(io::Error::from)).transpose())
        .filter(|entry| {
            entry
                .as_ref()
                .map_or(true, |entry| entry.file_type().is_file())
        })
}
