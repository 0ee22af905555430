//! How locations correspond to buckets, keys and version ids.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use sluss_spec::records::{Location, Zone};
use sluss_spec::text::quoted;
use sluss_spec::{Error, Result};

use crate::ObjectInfo;

const LONGEST_KEY_BYTES: usize = 1024;

const ENCODED_IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
const ENCODED_IN_PATH: &AsciiSet = &ENCODED_IN_QUERY.remove(b'/');

#[derive(Clone)]
pub struct Address {
    pub bucket: String,
    pub at: Location,
}

impl Address {
    pub fn new(bucket: &str, at: &Location) -> Result<Self> {
        // The SDK takes a key of nothing but spaces for a missing one.
        if at.key.trim().is_empty() || at.key.len() > LONGEST_KEY_BYTES {
            let key = quoted(&at.key);
            let message = format!("the key {key} is blank or past {LONGEST_KEY_BYTES} bytes");
            return Err(Error::invalid(message).remedy("use another name"));
        }
        Ok(Self {
            bucket: bucket.to_owned(),
            at: with_version(at.clone(), at.version.clone()),
        })
    }

    /// The write to this key that S3 has told of.
    pub fn written(&self, version: Option<String>, bytes: u64) -> ObjectInfo {
        let at = with_version(self.at.clone(), version);
        ObjectInfo { at, bytes }
    }

    /// The one address that the SDK leaves its caller to encode.
    pub fn as_copy_source(&self) -> String {
        let key = utf8_percent_encode(&self.at.key, ENCODED_IN_PATH);
        let mut source = format!("{}/{key}", self.bucket);
        if let Some(version) = &self.at.version {
            source += "?versionId=";
            source.extend(utf8_percent_encode(version, ENCODED_IN_QUERY));
        }
        source
    }
}

pub fn is_versioned(zone: Zone) -> bool {
    zone == Zone::Landing
}

fn with_version(at: Location, version: Option<String>) -> Location {
    let version = version.filter(|_| is_versioned(at.zone));
    Location { version, ..at }
}

/// S3's console makes an empty object of such a key when it is asked for a folder.
pub fn is_folder(key: &str) -> bool {
    key.ends_with('/')
}

/// Events and listings encode a key as a form does, with `+` for a space.
pub fn decode_key(encoded: &str) -> Result<String> {
    percent_decode_str(&encoded.replace('+', " "))
        .decode_utf8()
        .map(String::from)
        .map_err(|_| Error::invalid(format!("the key {} is not UTF-8", quoted(encoded))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_source_is_encoded_and_only_landing_has_versions() {
        let source = |zone: Zone| {
            let at = Location {
                version: Some("v+/1".into()),
                ..zone.at("y=1/å b+c%20?.csv")
            };
            Address::new("bucket", &at).unwrap().as_copy_source()
        };
        let path = "bucket/y%3D1/%C3%A5%20b%2Bc%2520%3F.csv";
        assert_eq!(source(Zone::Raw), path);
        assert_eq!(source(Zone::Landing), format!("{path}?versionId=v%2B%2F1"));
    }
}
