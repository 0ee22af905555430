//! How a file that lands becomes a delivery.

use std::io::{BufRead, BufReader, Read};

use sluss_dls::dated_folder;
use sluss_platform::Expect;
use sluss_spec::records::{Delivery, DeliveryId, Location, Origin, Part, Zone};
use sluss_spec::{Context, Error, ErrorKind, Result, SourceId};
use uuid::Uuid;

use crate::Pipeline;
use crate::store::{Stored, Transaction, keys};
use crate::work::{Task, Work};

/// Starts the name of a folder that keeps an upload from replacing another of the same name. All
/// that follows the folder is the file's name.
const UPLOAD_FOLDER: &str = "upload-";

impl Pipeline {
    /// Writes a file to Landing and makes it the source's next delivery.
    pub fn deliver(
        &self,
        source: &SourceId,
        name: &str,
        size: u64,
        bytes: impl Read,
    ) -> Result<DeliveryId> {
        let progress = self.watcher.watch(&format!("{source}: {name} to Landing"));
        progress.start(size);
        let folder = dated_folder(source, self.platform.clock.now());
        let at = Zone::Landing.at(format!(
            "{folder}/{UPLOAD_FOLDER}{}/{name}",
            Uuid::now_v7().simple()
        ));
        let mut upload = self.platform.objects.create(&at)?;
        let mut bytes = BufReader::with_capacity(1 << 20, bytes);
        loop {
            let block = bytes.fill_buf().within(|| format!("reading {name}"))?;
            let length = block.len();
            if length == 0 {
                break;
            }
            upload.write_all(block).within(|| format!("writing {at}"))?;
            bytes.consume(length);
            progress.advance(length as u64);
        }
        let landed = upload.finish()?.at;
        self.admit(&landed)?
            .ok_or_else(|| Error::not_found(format!("{landed} was removed as it arrived")))
    }

    /// Admits the source's files in Landing whose events were lost.
    pub fn sweep_landing(&self, source: &SourceId) -> Result<()> {
        for landed in self
            .platform
            .objects
            .list(Zone::Landing, &format!("{}/", source.folder()))?
        {
            self.admit(&landed.at)?;
        }
        Ok(())
    }

    /// Events come in any order, so this admits every write of the key that Landing holds, oldest first.
    pub(crate) fn admit_in_order(&self, landed: &Location) -> Result<()> {
        for written in self.platform.objects.list(landed.zone, &landed.key)? {
            if written.at.key == landed.key {
                self.admit(&written.at)?;
            }
        }
        Ok(())
    }

    /// Makes one write to Landing a delivery, once however often it is told of. A file that is in
    /// no source's folder stays where it is.
    pub(crate) fn admit(&self, landed: &Location) -> Result<Option<DeliveryId>> {
        let Some((source, name)) = source_and_name(landed) else {
            return Ok(None);
        };
        let arrival = keys::arrival(&source, landed);
        self.commit(|transaction| {
            // In this order, a file that is gone because it has been archived is found admitted.
            let object = self.platform.objects.open(landed);
            if let Some(admitted) = self.store.get(&arrival)? {
                return Ok(Some(admitted.record));
            }
            let bytes = match object {
                Err(error) if error.kind == ErrorKind::NotFound => return Ok(None),
                object => object?.info().bytes,
            };
            let part = Part {
                landing: landed.clone(),
                bytes,
                raw: None,
            };
            let id = self.add_delivery(
                transaction,
                &source,
                name.to_owned(),
                Origin::File,
                vec![part],
            )?;
            transaction.put(arrival.clone(), Expect::Absent, &id)?;
            Ok(Some(id))
        })
    }

    /// Two writers that take the same number conflict, and one of them takes the next.
    pub(crate) fn add_delivery(
        &self,
        transaction: &mut Transaction,
        source: &SourceId,
        name: String,
        origin: Origin,
        parts: Vec<Part>,
    ) -> Result<DeliveryId> {
        let state = self.store.stored_source(source)?;
        if state.seen == Expect::Absent {
            transaction.put_source(&state)?;
        }
        let id = self.store.last_delivery_id(source)? + 1;
        let delivery = Delivery::landed(
            source.clone(),
            id,
            name,
            origin,
            parts,
            self.platform.clock.now(),
        );
        transaction.put_delivery(&Stored::new(delivery))?;
        transaction.add_work(&Work::new(source, Task::Archive(id)))?;
        Ok(id)
    }
}

/// A file is named with the folders that its sender put it in, other than the date's. Otherwise
/// `jan/o.csv` and `feb/o.csv` would be taken for versions of one file.
fn source_and_name(landed: &Location) -> Option<(SourceId, &str)> {
    let (system, rest) = landed.key.split_once('/')?;
    let (source, mut name) = rest.split_once('/')?;
    let source = format!("{system}.{source}").parse().ok()?;
    let is_number =
        |text: &str, digits| text.len() == digits && text.bytes().all(|byte| byte.is_ascii_digit());
    if let [year, month, day, rest] = name.splitn(4, '/').collect::<Vec<_>>()[..]
        && is_number(year, 4)
        && is_number(month, 2)
        && is_number(day, 2)
    {
        name = rest;
    }
    let uploaded = name
        .strip_prefix(UPLOAD_FOLDER)
        .and_then(|rest| rest.split_once('/'));
    let uploaded = uploaded.filter(|(id, _)| Uuid::try_parse(id).is_ok());
    Some((source, uploaded.map_or(name, |(_, name)| name)))
}
