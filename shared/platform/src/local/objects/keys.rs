//! How keys and versions correspond to files.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sluss_spec::records::Location;
use sluss_spec::text::quoted;
use sluss_spec::{Error, Result};

use crate::ObjectInfo;

/// Holds the unfinished files of a zone that is on a file system of its own.
pub const STAGING_FOLDER: &str = ".sluss-staging";

const LONGEST_SEGMENT_BYTES: usize = 255;

/// Refuses a key that is not the path of a file inside its zone.
pub fn check(key: &str) -> Result<()> {
    for segment in key.split('/') {
        let problem = match segment {
            "" => "has an empty part".to_owned(),
            "." | ".." | STAGING_FOLDER => format!("has the part {segment}"),
            _ if segment.contains('\0') => "holds a NUL character".to_owned(),
            _ if segment.len() > LONGEST_SEGMENT_BYTES => {
                format!("has a part of more than {LONGEST_SEGMENT_BYTES} bytes")
            }
            _ => continue,
        };
        let message = format!("the key {} {problem}", quoted(key));
        return Err(Error::invalid(message).remedy("use another name"));
    }
    Ok(())
}

/// The key that leads to `file`, if any does.
pub fn of_file<'a>(zone_folder: &Path, file: &'a Path) -> Option<&'a str> {
    let key = file.strip_prefix(zone_folder).ok()?.to_str()?;
    check(key).is_ok().then_some(key)
}

pub fn describe(at: &Location, file: &Metadata) -> ObjectInfo {
    let (inode, bytes) = (file.ino(), file.len());
    let version = format!(
        "{inode:x}-{:x}-{:x}-{bytes:x}",
        file.mtime(),
        file.mtime_nsec()
    );
    let at = Location {
        version: Some(version),
        ..at.clone()
    };
    ObjectInfo { at, bytes }
}

/// Describes `file` if it is the object, and the version, that `at` means.
pub fn matching(at: &Location, file: &Metadata) -> Option<ObjectInfo> {
    let info = describe(at, file);
    (file.is_file() && (at.version.is_none() || at.version == info.at.version)).then_some(info)
}
