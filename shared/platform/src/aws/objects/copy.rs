//! Copies inside S3.

use std::ops::Range;

use aws_sdk_s3::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_s3::types::{CompletedPart, MetadataDirective, TaggingDirective};
use futures::{StreamExt, TryStreamExt, stream};
use sluss_spec::{Error, ErrorKind, Result};

use super::keys::Address;
use super::multipart::{MOST_PARTS, Multipart};
use super::reader::{PRECONDITION_FAILED, header};
use super::{S3Objects, describe, encrypted};
use crate::ObjectInfo;
use crate::aws::errors::status;

/// One request can copy 5 GB, but parts are copied side by side.
const PART_BYTES: u64 = 128 << 20;
const PARTS_IN_FLIGHT: usize = 16;
/// How often the source may be replaced between measuring it and copying it.
const TRIES: u32 = 100;

pub fn copy(objects: &S3Objects, from: &Address, to: &Address) -> Result<ObjectInfo> {
    let doing = format!("copying {} to {}", from.at, to.at);
    for _ in 0..TRIES {
        match Copying::measure(objects, from, to, &doing)?.run() {
            Err(error) if error.kind == ErrorKind::Conflict => {}
            copied => return copied,
        }
    }
    Err(Error::transient("it keeps being replaced").within(doing))
}

struct Copying<'a> {
    objects: &'a S3Objects,
    source: String,
    etag: Option<String>,
    bytes: u64,
    to: &'a Address,
    doing: &'a str,
}

impl<'a> Copying<'a> {
    fn measure(
        objects: &'a S3Objects,
        from: &Address,
        to: &'a Address,
        doing: &'a str,
    ) -> Result<Self> {
        let request = (objects.s3().head_object())
            .bucket(&from.bucket)
            .key(&from.at.key)
            .set_version_id(from.at.version.clone());
        let head = (objects.wait(request.send())).map_err(|error| describe(doing, error))?;
        Ok(Self {
            objects,
            source: from.as_copy_source(),
            bytes: head.content_length().unwrap_or_default().unsigned_abs(),
            etag: head.e_tag,
            to,
            doing,
        })
    }

    fn run(&self) -> Result<ObjectInfo> {
        if self.bytes <= PART_BYTES {
            return self.whole();
        }
        let multipart = Multipart::start(self.objects, self.to, None)?;
        let parts = stream::iter((1..).zip(part_ranges(self.bytes)))
            .map(|(number, range)| self.part(&multipart.id, number, range))
            .buffered(PARTS_IN_FLIGHT)
            .try_collect();
        let parts = self.objects.wait(parts)?;
        multipart.complete(parts, self.bytes)
    }

    /// The SDK notices an error inside an answer of 200.
    fn whole(&self) -> Result<ObjectInfo> {
        let request = (self.objects.s3().copy_object())
            .bucket(&self.to.bucket)
            .key(&self.to.at.key)
            .copy_source(&self.source)
            .set_copy_source_if_match(self.etag.clone())
            // Only the bytes, as with parts. Keeping a sender's tags would take more permissions.
            .metadata_directive(MetadataDirective::Replace)
            .tagging_directive(TaggingDirective::Replace);
        let answer = (self.objects.wait(encrypted!(request, self.objects).send()))
            .map_err(|error| self.failure(error))?;
        Ok(self.to.written(answer.version_id, self.bytes))
    }

    async fn part(&self, upload: &str, number: i32, range: Range<u64>) -> Result<CompletedPart> {
        let request = (self.objects.s3().upload_part_copy())
            .bucket(&self.to.bucket)
            .key(&self.to.at.key)
            .upload_id(upload)
            .part_number(number)
            .copy_source(&self.source)
            .set_copy_source_if_match(self.etag.clone())
            .copy_source_range(header(range));
        let answer = request.send().await.map_err(|error| self.failure(error))?;
        Ok(CompletedPart::builder()
            .part_number(number)
            .set_e_tag(answer.copy_part_result.and_then(|part| part.e_tag))
            .build())
    }

    fn failure<E>(&self, error: SdkError<E>) -> Error
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
    {
        match status(&error) {
            Some(PRECONDITION_FAILED) => Error::conflict("the source was replaced"),
            _ => describe(self.doing, error),
        }
    }
}

fn part_ranges(bytes: u64) -> impl Iterator<Item = Range<u64>> {
    let size = PART_BYTES.max(bytes.div_ceil(MOST_PARTS));
    (0..bytes.div_ceil(size)).map(move |index| index * size..bytes.min((index + 1) * size))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_cover_an_object_within_s3s_limits() {
        for bytes in [PART_BYTES + 1, PART_BYTES * 2, 5_000_000_001, 5 << 40] {
            let parts: Vec<_> = part_ranges(bytes).collect();
            assert!(parts.len() as u64 <= MOST_PARTS);
            assert_eq!((parts[0].start, parts[parts.len() - 1].end), (0, bytes));
            for [part, next] in parts.array_windows() {
                assert!(part.end == next.start && !next.is_empty());
                assert!((5 << 20..=5 << 30).contains(&(part.end - part.start)));
            }
        }
    }
}
