//! Landing to Raw, byte for byte.

use std::io::Read;

use jiff::Timestamp;
use sluss_formats::{Container, gzip};
use sluss_platform::{Objects, Progress};
use sluss_spec::definitions::Sourcefile;
use sluss_spec::records::{Delivery, Origin, Part, Zone};
use sluss_spec::{Context, Result, SourceId};

/// Leaves room in a file name for the delivery's number and `.gz`.
const LONGEST_NAME_BYTES: usize = 200;

pub struct Archived {
    pub parts: Vec<Part>,
    pub digest: Option<String>,
}

/// `shop/orders/2027/01/02`, in UTC.
pub fn dated_folder(source: &SourceId, at: Timestamp) -> String {
    format!("{}/{}", source.folder(), at.strftime("%Y/%m/%d"))
}

pub fn archive(
    objects: &dyn Objects,
    delivery: &Delivery,
    sourcefile: &Sourcefile,
    progress: &dyn Progress,
) -> Result<Archived> {
    progress.start(delivery.bytes());
    let is_file = delivery.origin == Origin::File;
    let folder = dated_folder(&delivery.source, delivery.steps.landed);
    let mut hasher = blake3::Hasher::new();
    let mut observe = |bytes: &[u8]| {
        hasher.update(bytes);
        progress.advance(bytes.len() as u64);
    };
    let mut parts = delivery.parts.clone();
    for part in &mut parts {
        let landed = objects.open(&part.landing)?;
        let name = part.landing.file_name();
        let name = &name[name.ceil_char_boundary(name.len().saturating_sub(LONGEST_NAME_BYTES))..];
        let key = format!("{folder}/{}_{name}", delivery.id);
        part.raw = Some(
            if is_file && Container::of(landed.as_ref())? == Container::Plain {
                let at = Zone::Raw.at(key + ".gz");
                let mut upload = objects.create(&at)?;
                let level = sourcefile.file_compression_level;
                gzip::compress(landed.stream_from(0)?, level, &mut observe, &mut upload)
                    .within(|| format!("writing {at}"))?;
                upload.finish()?;
                at
            } else {
                if is_file {
                    read_through(landed.stream_from(0)?, &mut observe)?;
                }
                let at = Zone::Raw.at(key);
                objects.copy(&part.landing, &at)?;
                at
            },
        );
    }
    Ok(Archived {
        parts,
        digest: is_file.then(|| format!("blake3:{}", hasher.finalize())),
    })
}

fn read_through(mut bytes: impl Read, mut observe: impl FnMut(&[u8])) -> Result<()> {
    let mut buffer = vec![0; 256 << 10];
    loop {
        match bytes.read(&mut buffer)? {
            0 => return Ok(()),
            count => observe(&buffer[..count]),
        }
    }
}
