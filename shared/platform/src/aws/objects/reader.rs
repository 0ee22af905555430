//! Reads one write of an object, however often the connection drops.

use std::io::{self, Read};
use std::ops::Range;

use aws_sdk_s3::primitives::ByteStream;
use bytes::{Buf, Bytes};
use jiff::Timestamp;
use sluss_spec::{Error, Result};

use super::keys::Address;
use super::{S3Objects, describe};
use crate::aws::errors::{root_cause, status};
use crate::{Object, ObjectInfo};

/// Opening fetches this much, so a small object takes one request.
const HEAD_BYTES: u64 = 256 << 10;
/// How many connections in a row may drop without giving a byte.
const TRIES: u32 = 4;

pub const PRECONDITION_FAILED: u16 = 412;
const RANGE_NOT_SATISFIABLE: u16 = 416;

#[derive(Clone)]
pub struct S3Object {
    objects: S3Objects,
    bucket: String,
    info: ObjectInfo,
    written_at: Timestamp,
    /// Keeps later requests to the same bytes where there are no versions.
    etag: Option<String>,
    head: Bytes,
}

impl S3Object {
    pub fn open(objects: S3Objects, address: Address) -> Result<Self> {
        let at = &address.at;
        let whole = (objects.s3().get_object())
            .bucket(&address.bucket)
            .key(&at.key)
            .set_version_id(at.version.clone());
        let first = whole.clone().range(header(0..HEAD_BYTES));
        let answer = match objects.wait(first.send()) {
            // An empty object has no first byte.
            Err(error) if status(&error) == Some(RANGE_NOT_SATISFIABLE) => {
                objects.wait(whole.send())
            }
            answer => answer,
        };
        let answer = answer.map_err(|error| describe(&format!("reading {at}"), error))?;

        let bytes = match answer.content_range() {
            Some(range) => (range.rsplit_once('/')).and_then(|(_, total)| total.parse().ok()),
            None => answer.content_length().map(i64::unsigned_abs),
        };
        let bytes = bytes.ok_or_else(|| Error::internal(format!("S3 gave no size for {at}")))?;
        let written_at = (answer.last_modified)
            .and_then(|time| Timestamp::from_second(time.secs()).ok())
            .ok_or_else(|| Error::internal(format!("S3 gave no time for {at}")))?;
        // If the connection drops here, the first read fetches these bytes again.
        let is_bounded = answer.content_range.is_some() || bytes <= HEAD_BYTES;
        let head = is_bounded.then(|| objects.wait(answer.body.collect()).ok());
        Ok(Self {
            info: address.written(answer.version_id, bytes),
            written_at,
            bucket: address.bucket,
            etag: answer.e_tag,
            head: (head.flatten().map(|head| head.into_bytes())).unwrap_or_default(),
            objects,
        })
    }

    fn download(&self, range: Range<u64>) -> Result<Download> {
        let ObjectInfo { at, bytes } = &self.info;
        if range.start > range.end || range.end > *bytes {
            let message = format!("{at} has {bytes} bytes, and {range:?} were asked for");
            return Err(Error::internal(message));
        }
        let in_head = |offset: u64| offset.min(self.head.len() as u64) as usize;
        let chunk = self.head.slice(in_head(range.start)..in_head(range.end));
        Ok(Download {
            object: self.clone(),
            unfetched: range.start + chunk.len() as u64..range.end,
            chunk,
            body: None,
        })
    }

    /// The answer, and where in the object it starts. HTTP lets a server send the whole object
    /// instead of a range, as MiniStack does for a version.
    fn request(&self, range: Range<u64>) -> Result<(ByteStream, u64)> {
        let at = &self.info.at;
        let request = (self.objects.s3().get_object())
            .bucket(&self.bucket)
            .key(&at.key)
            .set_version_id(at.version.clone())
            .set_if_match(self.etag.clone())
            .range(header(range.clone()));
        match self.objects.wait(request.send()) {
            Ok(answer) if answer.content_range.is_some() => Ok((answer.body, range.start)),
            Ok(answer) => Ok((answer.body, 0)),
            Err(error) if status(&error) == Some(PRECONDITION_FAILED) => Err(Error::not_found(
                format!("{at} was replaced while it was being read"),
            )),
            Err(error) => Err(describe(&format!("reading {at}"), error)),
        }
    }
}

impl Object for S3Object {
    fn info(&self) -> &ObjectInfo {
        &self.info
    }

    fn written_at(&self) -> Timestamp {
        self.written_at
    }

    fn read_range(&self, range: Range<u64>) -> Result<Bytes> {
        let mut download = self.download(range.clone())?;
        if download.unfetched.is_empty() {
            return Ok(download.chunk);
        }
        let mut bytes = vec![0; (range.end - range.start) as usize];
        download.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }

    fn stream_from(&self, offset: u64) -> Result<Box<dyn Read + Send>> {
        let end = self.info.bytes;
        Ok(Box::new(self.download(offset.min(end)..end)?))
    }
}

struct Download {
    object: S3Object,
    /// Fetched, and not yet read.
    chunk: Bytes,
    unfetched: Range<u64>,
    /// With the place of its next byte.
    body: Option<(ByteStream, u64)>,
}

impl Download {
    fn fetch(&mut self) -> Result<Bytes> {
        let mut cause = String::new();
        for _ in 0..TRIES {
            let (mut body, start) = match self.body.take() {
                Some(body) => body,
                None => self.object.request(self.unfetched.clone())?,
            };
            cause = match self.object.objects.wait(body.next()) {
                Some(Ok(chunk)) => {
                    let end = start + chunk.len() as u64;
                    let in_chunk = |place: u64| (place.clamp(start, end) - start) as usize;
                    let wanted = in_chunk(self.unfetched.start)..in_chunk(self.unfetched.end);
                    self.unfetched.start += wanted.len() as u64;
                    self.body = Some((body, end));
                    return Ok(chunk.slice(wanted));
                }
                Some(Err(error)) => root_cause(&error),
                None => "the answer ended early".to_owned(),
            };
        }
        let at = &self.object.info.at;
        Err(Error::transient(format!("reading {at}: {cause}")))
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() && !self.unfetched.is_empty() {
            self.chunk = self.fetch()?;
        }
        let count = buffer.len().min(self.chunk.len());
        self.chunk.copy_to_slice(&mut buffer[..count]);
        Ok(count)
    }
}

/// For a range that is not empty.
pub fn header(range: Range<u64>) -> String {
    format!("bytes={}-{}", range.start, range.end - 1)
}
