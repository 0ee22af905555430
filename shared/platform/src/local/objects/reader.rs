use std::fs::File;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use jiff::Timestamp;
use sluss_spec::records::Location;
use sluss_spec::{Context, Error, Result};

use super::keys;
use crate::local::folders::if_present;
use crate::{Object, ObjectInfo};

const BUFFER_BYTES: usize = 64 << 10;

/// Holds its file open, so that it reads one version whatever happens to the key.
pub struct FileObject {
    info: ObjectInfo,
    written_at: Timestamp,
    file: Arc<File>,
}

impl FileObject {
    pub fn open(path: &Path, at: &Location) -> Result<Self> {
        let reading = || format!("reading {at}");
        let missing = || Error::not_found(format!("{at} is not there"));
        let file = if_present(File::open(path))
            .within(reading)?
            .ok_or_else(missing)?;
        let stat = file.metadata().within(reading)?;
        Ok(Self {
            info: keys::matching(at, &stat).ok_or_else(missing)?,
            written_at: stat.modified()?.try_into().unwrap_or_default(),
            file: Arc::new(file),
        })
    }
}

impl Object for FileObject {
    fn info(&self) -> &ObjectInfo {
        &self.info
    }

    fn written_at(&self) -> Timestamp {
        self.written_at
    }

    fn read_range(&self, Range { start, end }: Range<u64>) -> Result<Bytes> {
        let ObjectInfo { at, bytes } = &self.info;
        let length = end
            .checked_sub(start)
            .filter(|_| end <= *bytes)
            .and_then(|length| usize::try_from(length).ok())
            .ok_or_else(|| {
                Error::internal(format!(
                    "{at} has {bytes} bytes, and none from {start} to {end}"
                ))
            })?;
        let mut buffer = vec![0; length];
        self.file
            .read_exact_at(&mut buffer, start)
            .within(|| format!("reading {at}"))?;
        Ok(buffer.into())
    }

    fn stream_from(&self, offset: u64) -> Result<Box<dyn Read + Send>> {
        let file = self.file.clone();
        Ok(Box::new(BufReader::with_capacity(
            BUFFER_BYTES,
            Stream { file, offset },
        )))
    }
}

/// Keeps its own position, so that streams of one file do not disturb each other.
struct Stream {
    file: Arc<File>,
    offset: u64,
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.file.read_at(buffer, self.offset)?;
        self.offset += read as u64;
        Ok(read)
    }
}
