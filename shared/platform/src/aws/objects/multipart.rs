//! An object that is put together from parts. Dropping it unfinished aborts it.

use aws_sdk_s3::types::{ChecksumAlgorithm, CompletedMultipartUpload, CompletedPart};
use sluss_spec::{Error, Result};

use super::keys::Address;
use super::{S3Objects, describe, encrypted};
use crate::ObjectInfo;

pub const MOST_PARTS: u64 = 10_000;

pub struct Multipart {
    objects: S3Objects,
    to: Address,
    pub id: String,
    is_complete: bool,
}

impl Multipart {
    pub fn start(
        objects: &S3Objects,
        to: &Address,
        checksum: Option<ChecksumAlgorithm>,
    ) -> Result<Self> {
        let request = (objects.s3().create_multipart_upload())
            .bucket(&to.bucket)
            .key(&to.at.key)
            .set_checksum_algorithm(checksum);
        let id = (objects.wait(encrypted!(request, objects).send()))
            .map_err(|error| describe(&format!("writing {}", to.at), error))?
            .upload_id
            .ok_or_else(|| Error::internal(format!("S3 gave no upload id for {}", to.at)))?;
        Ok(Self {
            objects: objects.clone(),
            to: to.clone(),
            id,
            is_complete: false,
        })
    }

    /// `parts` are in order, and hold `bytes` together.
    pub fn complete(mut self, parts: Vec<CompletedPart>, bytes: u64) -> Result<ObjectInfo> {
        let parts = CompletedMultipartUpload::builder().set_parts(Some(parts));
        let request = (self.objects.s3().complete_multipart_upload())
            .bucket(&self.to.bucket)
            .key(&self.to.at.key)
            .upload_id(&self.id)
            .multipart_upload(parts.build());
        let answer = (self.objects.wait(request.send()))
            .map_err(|error| describe(&format!("writing {}", self.to.at), error))?;
        self.is_complete = true;
        Ok(self.to.written(answer.version_id, bytes))
    }
}

impl Drop for Multipart {
    /// Waits, because a function is frozen once it has answered.
    fn drop(&mut self) {
        if !self.is_complete {
            let request = (self.objects.s3().abort_multipart_upload())
                .bucket(&self.to.bucket)
                .key(&self.to.at.key)
                .upload_id(&self.id);
            // If this fails, the bucket's lifecycle rule removes the parts.
            self.objects.wait(request.send()).ok();
        }
    }
}
