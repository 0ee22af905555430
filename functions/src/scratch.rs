//! An invocation's temporary files. Lambda keeps `/tmp` after a timeout or a crash, so each
//! invocation first removes what others have left.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tempfile::TempDir;

/// Is removed when dropped.
pub struct Scratch {
    folder: TempDir,
    /// An emulator runs all functions on one disk. The system frees this however the process ends.
    _in_use: File,
}

impl Scratch {
    pub fn enter(home: &Path) -> io::Result<Self> {
        fs::create_dir_all(home)?;
        // A folder that is made but not yet locked would look left behind.
        let _turn = locked(home)?;
        for entry in fs::read_dir(home)? {
            let path = entry?.path();
            if File::open(&path).is_ok_and(|folder| folder.try_lock().is_ok()) {
                // Its owner may have just removed it.
                fs::remove_dir_all(path).ok();
            }
        }
        let folder = TempDir::new_in(home)?;
        Ok(Self {
            _in_use: locked(folder.path())?,
            folder,
        })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn locked(folder: &Path) -> io::Result<File> {
    let file = File::open(folder)?;
    file.lock()?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entering_removes_what_was_left_but_not_what_is_in_use() {
        let home = TempDir::new().unwrap();
        let running = Scratch::enter(home.path()).unwrap();
        let left = home.path().join("timed-out");
        fs::create_dir_all(left.join("spill")).unwrap();

        let entered = Scratch::enter(home.path()).unwrap();
        assert!(!left.exists());
        assert!(running.path().exists());

        drop((running, entered));
        assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0);
    }
}
