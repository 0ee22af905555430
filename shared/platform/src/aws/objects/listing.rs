//! Lists a bucket. Keys are asked for URL-encoded, as XML cannot hold every character of one.

use aws_sdk_s3::types::EncodingType;
use sluss_spec::Result;
use sluss_spec::records::{Location, Zone};

use super::keys::{decode_key, is_folder, is_versioned};
use super::{S3Objects, describe};
use crate::ObjectInfo;

pub fn list(objects: &S3Objects, zone: Zone, prefix: &str) -> Result<Vec<ObjectInfo>> {
    let mut listed = if is_versioned(zone) {
        versions(objects, zone, prefix)?
    } else {
        latest(objects, zone, prefix)?
    };
    listed.retain(|info| !is_folder(&info.at.key));
    Ok(listed)
}

fn latest(objects: &S3Objects, zone: Zone, prefix: &str) -> Result<Vec<ObjectInfo>> {
    let mut pages = (objects.s3().list_objects_v2())
        .bucket(objects.resources.bucket(zone)?)
        .prefix(prefix)
        .encoding_type(EncodingType::Url)
        .into_paginator()
        .send();
    let mut listed = Vec::new();
    while let Some(page) = objects.wait(pages.next()) {
        let page = page.map_err(|error| describe(&doing(zone, prefix), error))?;
        for object in page.contents() {
            listed.push(ObjectInfo {
                at: zone.at(key(object.key(), page.encoding_type())?),
                bytes: object.size().unwrap_or_default().unsigned_abs(),
            });
        }
    }
    Ok(listed)
}

/// Replaced versions too, because each is a delivery.
fn versions(objects: &S3Objects, zone: Zone, prefix: &str) -> Result<Vec<ObjectInfo>> {
    let mut request = (objects.s3().list_object_versions())
        .bucket(objects.resources.bucket(zone)?)
        .prefix(prefix)
        .encoding_type(EncodingType::Url);
    let mut listed = Vec::new();
    loop {
        let page = (objects.wait(request.clone().send()))
            .map_err(|error| describe(&doing(zone, prefix), error))?;
        for version in page.versions() {
            let at = Location {
                zone,
                key: key(version.key(), page.encoding_type())?,
                version: version.version_id.clone(),
            };
            let bytes = version.size().unwrap_or_default().unsigned_abs();
            listed.push(ObjectInfo { at, bytes });
        }
        if page.is_truncated() != Some(true) {
            break;
        }
        request = request
            .key_marker(key(page.next_key_marker(), page.encoding_type())?)
            .set_version_id_marker(page.next_version_id_marker);
    }
    // S3 gives a key's newest version first.
    listed
        .chunk_by_mut(|a, b| a.at.key == b.at.key)
        .for_each(<[_]>::reverse);
    Ok(listed)
}

fn key(listed: Option<&str>, encoding: Option<&EncodingType>) -> Result<String> {
    let listed = listed.unwrap_or_default();
    match encoding {
        Some(EncodingType::Url) => decode_key(listed),
        _ => Ok(listed.to_owned()),
    }
}

fn doing(zone: Zone, prefix: &str) -> String {
    format!("listing {}", zone.at(prefix))
}
