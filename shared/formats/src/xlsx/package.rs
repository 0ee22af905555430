//! The zip that holds a workbook's parts.

use std::collections::HashMap;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::sync::Arc;

use bytes::Bytes;
use flate2::CrcReader;
use flate2::bufread::DeflateDecoder;
use sluss_platform::Object;
use sluss_spec::{Error, Result, limits};
use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use super::markup::{self, Tag};
use super::refusals::{damaged, encrypted, too_large};
use crate::input::expansion;
use crate::input::text::TextStream;

const BLOCK_BYTES: u64 = 256 << 10;
/// The zip's directory is held in memory, so what may be read in blocks is bounded.
const MOST_BLOCKS: usize = 256;

pub struct Package {
    file: Arc<dyn Object>,
    zip: ZipArchive<Blocks>,
    /// The index of each part, by its [`normal`] name.
    parts: HashMap<String, usize>,
}

impl Package {
    pub fn open(file: Arc<dyn Object>) -> Result<Self> {
        let zip = ZipArchive::new(Blocks::new(file.clone())).map_err(zip_fault)?;
        let (mut parts, mut stated_bytes) = (HashMap::new(), 0u64);
        for index in 0..zip.len() {
            let entry = zip.by_index_data(index).map_err(zip_fault)?;
            stated_bytes = stated_bytes.saturating_add(entry.size());
            parts.insert(normal(&String::from_utf8_lossy(entry.name_raw())), index);
        }
        let package = Self { file, zip, parts };
        if stated_bytes > package.most_bytes() {
            return Err(expansion::refusal("the workbook"));
        }
        Ok(package)
    }

    /// How far it may expand.
    pub fn most_bytes(&self) -> u64 {
        expansion::most_bytes(self.file.info().bytes)
    }

    pub fn has(&self, name: &str) -> bool {
        self.index_of(name).is_ok()
    }

    pub fn size_of(&self, name: &str) -> Result<u64> {
        let entry = self.zip.by_index_data(self.index_of(name)?);
        Ok(entry.map_err(zip_fault)?.size())
    }

    /// Streams a part. `zip` would lend its reader only for as long as the archive is borrowed.
    pub fn text(&mut self, name: &str) -> Result<TextStream<'static>> {
        let index = self.index_of(name)?;
        let entry = self.zip.by_index_raw(index).map_err(zip_fault)?;
        if entry.encrypted() {
            return Err(encrypted());
        }
        let start = entry
            .data_start()
            .filter(|start| *start <= self.file.info().bytes)
            .ok_or_else(|| damaged("it points past its end"))?;
        let stored = self.file.stream_from(start)?.take(entry.compressed_size());
        let stored = BufReader::with_capacity(BLOCK_BYTES as usize, stored);
        let bytes: Box<dyn Read + Send> = match entry.compression() {
            CompressionMethod::Stored => Box::new(stored),
            CompressionMethod::Deflated => Box::new(DeflateDecoder::new(stored)),
            _ => return Err(damaged("it is not compressed as workbooks are")),
        };
        TextStream::embedded(Box::new(Checked {
            bytes: CrcReader::new(bytes),
            bytes_left: entry.size(),
            crc: entry.crc32(),
        }))
    }

    /// Shows `visit` each tag of a part that describes the workbook.
    pub fn each_tag(&mut self, name: &str, visit: impl FnMut(Tag) -> Result<()>) -> Result<()> {
        if self.size_of(name)? > limits::RECORD_BYTES as u64 {
            return Err(too_large(
                "a description of the workbook's sheets or styles",
            ));
        }
        let whole = self.text(name)?.next_piece(|pending| {
            Ok(if pending.is_all {
                pending.bytes.len()
            } else {
                0
            })
        })?;
        whole.map_or(Ok(()), |whole| markup::each_tag(&whole, visit))
    }

    fn index_of(&self, name: &str) -> Result<usize> {
        let index = self.parts.get(&normal(name)).copied();
        index.ok_or_else(|| damaged(format!("it lacks {}", sluss_spec::text::quoted(name))))
    }
}

/// The names of parts ignore case, and some programs write them with backslashes.
fn normal(name: &str) -> String {
    name.replace('\\', "/")
        .trim_start_matches('/')
        .to_lowercase()
}

fn zip_fault(error: ZipError) -> Error {
    match error {
        ZipError::Io(error) => read_fault(error),
        other => damaged(other),
    }
}

/// Tells a broken file from a failure to fetch it.
fn read_fault(error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::UnexpectedEof | ErrorKind::InvalidInput | ErrorKind::InvalidData => {
            damaged(error)
        }
        _ => error.into(),
    }
}

/// Holds a part to its stated size, by which the limit on expansion was checked, and checksum.
struct Checked {
    bytes: CrcReader<Box<dyn Read + Send>>,
    bytes_left: u64,
    crc: u32,
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer).map_err(read_fault)?;
        self.bytes_left = self.bytes_left.checked_sub(count as u64).ok_or_else(|| {
            damaged("it expands past the size that it states, which the limit on expansion goes by")
        })?;
        if count == 0 && !buffer.is_empty() && self.bytes.crc().sum() != self.crc {
            return Err(damaged("its checksum is wrong").into());
        }
        Ok(count)
    }
}

/// An object as `zip` wants it, fetched a block at a time.
struct Blocks {
    file: Arc<dyn Object>,
    position: u64,
    /// The last block, and where it starts.
    block: (u64, Bytes),
    fetched: usize,
}

impl Blocks {
    fn new(file: Arc<dyn Object>) -> Self {
        Self {
            file,
            position: 0,
            block: (u64::MAX, Bytes::new()),
            fetched: 0,
        }
    }
}

impl Read for Blocks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = self.file.info().bytes;
        if self.position >= size {
            return Ok(0);
        }
        let start = self.position - self.position % BLOCK_BYTES;
        if start != self.block.0 {
            self.fetched += 1;
            if self.fetched > MOST_BLOCKS {
                return Err(damaged("its directory is missing or far too large").into());
            }
            let end = size.min(start + BLOCK_BYTES);
            self.block = (start, self.file.read_range(start..end)?);
        }
        let count = (&self.block.1[(self.position - start) as usize..]).read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Blocks {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.file.info().bytes.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
