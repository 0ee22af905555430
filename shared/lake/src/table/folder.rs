//! A table's folder. Iceberg files refer to each other by absolute URLs, and Sluss by locations.

use iceberg::spec::TableMetadata;
use sluss_platform::Objects;
use sluss_spec::records::{Location, Zone};
use sluss_spec::{Error, Name, Result};
use uuid::Uuid;

const METADATA: &str = "/metadata/";

/// A table's folder in Published.
pub fn table_folder(system: &Name, table: &str) -> String {
    format!("{system}/{table}")
}

pub fn data_folder(system: &Name, table: &str) -> Location {
    Zone::Published.at(format!("{}/data", table_folder(system, table)))
}

/// Whether a key of Published is where a table's data or metadata goes.
pub fn is_table_file(key: &str) -> bool {
    matches!(
        key.split('/').collect::<Vec<_>>()[..],
        [_, _, "data" | "metadata", _]
    )
}

#[derive(Debug, PartialEq)]
pub(super) struct Folder {
    key: String,
    url: String,
}

impl Folder {
    /// The folder at its present address.
    pub fn new(objects: &dyn Objects, key: String) -> Self {
        let url = objects.url(&Zone::Published.at(&key));
        Self { key, url }
    }

    /// The folder of a metadata file, at the address that the file gives for it. That address is
    /// stale in a project that was moved or copied.
    pub fn recorded(metadata: &Location, url: &str) -> Result<Self> {
        let Some((key, _)) = metadata.key.rsplit_once(METADATA) else {
            return Err(Error::internal(format!("{metadata} is in no table")));
        };
        Ok(Self {
            key: key.to_owned(),
            url: url.to_owned(),
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// A place that no other commit uses.
    pub fn new_metadata_file(&self, prefix: &str, extension: &str) -> Location {
        let unique = Uuid::new_v4();
        let key = format!("{}{METADATA}{prefix}-{unique}.{extension}", self.key);
        Zone::Published.at(key)
    }

    pub fn put_metadata(
        &self,
        objects: &dyn Objects,
        metadata: &TableMetadata,
    ) -> Result<Location> {
        let version = format!("{:05}", metadata.last_sequence_number());
        let at = self.new_metadata_file(&version, "metadata.json");
        objects.put(&at, &serde_json::to_vec(metadata)?)?;
        Ok(at)
    }

    pub fn url_of(&self, at: &Location) -> Result<String> {
        match tail(&at.key, &self.key) {
            Some(tail) if at.zone == Zone::Published => Ok(format!("{}/{tail}", self.url)),
            _ => Err(self.outside(&at.to_string())),
        }
    }

    pub fn locate(&self, url: &str) -> Result<Location> {
        let tail = tail(url, &self.url).ok_or_else(|| self.outside(url))?;
        Ok(Zone::Published.at(format!("{}/{tail}", self.key)))
    }

    fn outside(&self, file: &str) -> Error {
        Error::internal(format!("{file} is outside the table's folder {}", self.key))
    }
}

fn tail<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    path.strip_prefix(folder)?.strip_prefix('/')
}
