//! Objects in S3, a bucket a zone. Only Landing's is versioned, so only its locations have versions.

mod copy;
mod keys;
mod listing;
mod multipart;
mod reader;
mod upload;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use sluss_spec::records::{Location, Zone};
use sluss_spec::{Context, ErrorKind, Result};
use tempfile::NamedTempFile;
use tokio::sync::Semaphore;

use self::keys::Address;
pub use self::keys::{decode_key, is_folder};
use self::reader::S3Object;
use self::upload::{PARTS_IN_FLIGHT, S3Upload};
use super::clients::Clients;
use super::{Resources, describe};
use crate::{Object, ObjectInfo, Objects, Upload};

/// Names the stack's key on a write. A copy would otherwise take the bucket's default.
macro_rules! encrypted {
    ($request:expr, $objects:expr) => {
        match &$objects.resources.kms_key {
            Some(key) => $request
                .server_side_encryption(aws_sdk_s3::types::ServerSideEncryption::AwsKms)
                .ssekms_key_id(key)
                .bucket_key_enabled(true),
            None => $request,
        }
    };
}
use encrypted;

#[derive(Clone)]
pub struct S3Objects {
    clients: Arc<Clients>,
    resources: Arc<Resources>,
    /// Shared by all uploads, so that their number does not multiply the memory in flight.
    part_slots: Arc<Semaphore>,
}

impl S3Objects {
    pub fn new(clients: Arc<Clients>, resources: Arc<Resources>) -> Self {
        Self {
            clients,
            resources,
            part_slots: Arc::new(Semaphore::new(PARTS_IN_FLIGHT)),
        }
    }

    fn s3(&self) -> &aws_sdk_s3::Client {
        self.clients.s3()
    }

    fn wait<F: Future>(&self, future: F) -> F::Output {
        self.clients.runtime.block_on(future)
    }

    fn address(&self, at: &Location) -> Result<Address> {
        Address::new(self.resources.bucket(at.zone)?, at)
    }

    fn delete_exactly(&self, at: &Location) -> Result<()> {
        let Address { bucket, at } = self.address(at)?;
        let request = (self.s3().delete_object())
            .bucket(bucket)
            .key(&at.key)
            .set_version_id(at.version.clone());
        let deleted = self.wait(request.send());
        match deleted.map_err(|error| describe(&format!("deleting {at}"), error)) {
            Err(error) if error.kind != ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }

    fn download(&self, at: &Location, scratch: &Path, path: &Path) -> Result<()> {
        let mut bytes = self.open(at)?.stream_from(0)?;
        let mut write = || {
            let file = NamedTempFile::new_in(scratch)?;
            let mut writer = BufWriter::with_capacity(1 << 20, file.as_file());
            io::copy(&mut bytes, &mut writer)?;
            writer.flush()?;
            drop(writer);
            file.persist(path).map(drop).map_err(io::Error::from)
        };
        write().within(|| format!("downloading to {}", scratch.display()))
    }
}

impl Objects for S3Objects {
    fn create(&self, at: &Location) -> Result<Box<dyn Upload>> {
        Ok(Box::new(S3Upload::new(self.clone(), self.address(at)?)))
    }

    fn open(&self, at: &Location) -> Result<Arc<dyn Object>> {
        Ok(Arc::new(S3Object::open(self.clone(), self.address(at)?)?))
    }

    fn copy(&self, from: &Location, to: &Location) -> Result<ObjectInfo> {
        copy::copy(self, &self.address(from)?, &self.address(to)?)
    }

    fn list(&self, zone: Zone, prefix: &str) -> Result<Vec<ObjectInfo>> {
        listing::list(self, zone, prefix)
    }

    fn delete(&self, at: &Location) -> Result<()> {
        if !keys::is_versioned(at.zone) || at.version.is_some() {
            return self.delete_exactly(at);
        }
        // A delete without a version would only hide the key behind a marker.
        self.list(at.zone, &at.key)?
            .iter()
            .filter(|version| version.at.key == at.key)
            .try_for_each(|version| self.delete_exactly(&version.at))
    }

    fn clock_step(&self) -> Option<Duration> {
        Some(Duration::from_secs(1))
    }

    /// Not percent-encoded, because Iceberg's readers take what follows the bucket as the key.
    fn url(&self, at: &Location) -> String {
        let bucket = self.resources.bucket(at.zone).unwrap_or_default();
        format!("s3://{bucket}/{}", at.key)
    }

    /// A location is downloaded once for each `scratch`.
    fn local_file(&self, at: &Location, scratch: &Path) -> Result<PathBuf> {
        let name = blake3::hash(&serde_json::to_vec(at)?).to_hex();
        let path = scratch.join(&name[..32]);
        if !path.exists() {
            self.download(at, scratch, &path)?;
        }
        Ok(path)
    }
}
