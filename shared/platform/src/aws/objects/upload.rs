//! Writes an object: with one request if it fits in a part, and otherwise part by part.
//!
//! An open upload holds what has been written to it since its last part, and no connection.

use std::collections::VecDeque;
use std::{io, mem};

use aws_sdk_s3::types::{ChecksumAlgorithm, CompletedPart};
use sluss_spec::{Error, Result};
use tokio::task::JoinHandle;

use super::keys::Address;
use super::multipart::{MOST_PARTS, Multipart};
use super::{S3Objects, describe, encrypted};
use crate::{ObjectInfo, Upload};

pub const PARTS_IN_FLIGHT: usize = 4;

/// Parts start at 8 MiB and double every thousand up to 64 MiB, which allows 492 GiB in all.
fn part_bytes(parts_before: u64) -> usize {
    (8 << 20) << (parts_before / 1000).min(3)
}

pub struct S3Upload {
    objects: S3Objects,
    to: Address,
    buffer: Vec<u8>,
    bytes: u64,
    /// Oldest first.
    in_flight: VecDeque<JoinHandle<Result<CompletedPart>>>,
    sent: Vec<CompletedPart>,
    multipart: Option<Multipart>,
    /// Once a part is lost, the object must never be finished.
    failure: Option<Error>,
}

impl S3Upload {
    pub fn new(objects: S3Objects, to: Address) -> Self {
        Self {
            objects,
            to,
            buffer: Vec::new(),
            bytes: 0,
            in_flight: VecDeque::new(),
            sent: Vec::new(),
            multipart: None,
            failure: None,
        }
    }

    fn parts(&self) -> u64 {
        (self.sent.len() + self.in_flight.len()) as u64
    }

    fn check(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Sends the buffer as the next part, once a slot is free.
    fn send_part(&mut self) -> Result<()> {
        self.collect_while(JoinHandle::is_finished)?;
        let (objects, to) = (&self.objects, &self.to);
        let doing = format!("writing {}", to.at);
        if self.parts() == MOST_PARTS {
            let message = format!("{doing}: it is too large for S3's {MOST_PARTS} parts");
            return Err(Error::refused(message).remedy("split the file"));
        }
        let number = self.parts() as i32 + 1;
        let multipart = match self.multipart.take() {
            Some(multipart) => multipart,
            None => Multipart::start(objects, to, Some(ChecksumAlgorithm::Crc32))?,
        };
        let request = (objects.s3().upload_part())
            .bucket(&to.bucket)
            .key(&to.at.key)
            .upload_id(&self.multipart.insert(multipart).id)
            .part_number(number)
            .checksum_algorithm(ChecksumAlgorithm::Crc32)
            .body(mem::take(&mut self.buffer).into());

        let slot = objects.wait(objects.part_slots.clone().acquire_owned());
        let sending = objects.clients.runtime.spawn(async move {
            let answer = request.send().await;
            drop(slot);
            let answer = answer.map_err(|error| describe(&doing, error))?;
            Ok(CompletedPart::builder()
                .part_number(number)
                .set_e_tag(answer.e_tag)
                .set_checksum_crc32(answer.checksum_crc32)
                .build())
        });
        self.in_flight.push_back(sending);
        Ok(())
    }

    fn collect_while(
        &mut self,
        is_wanted: impl Fn(&JoinHandle<Result<CompletedPart>>) -> bool,
    ) -> Result<()> {
        while let Some(sending) = self.in_flight.pop_front_if(|sending| is_wanted(sending)) {
            let part = self.objects.wait(sending).map_err(Error::internal)??;
            self.sent.push(part);
        }
        Ok(())
    }

    fn put_whole(&mut self) -> Result<ObjectInfo> {
        let request = (self.objects.s3().put_object())
            .bucket(&self.to.bucket)
            .key(&self.to.at.key)
            .body(mem::take(&mut self.buffer).into());
        let answer = (self.objects.wait(encrypted!(request, self.objects).send()))
            .map_err(|error| describe(&format!("writing {}", self.to.at), error))?;
        Ok(self.to.written(answer.version_id, self.bytes))
    }
}

impl io::Write for S3Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.failure.is_none() && self.buffer.len() == part_bytes(self.parts()) {
            self.failure = self.send_part().err();
        }
        self.check()?;
        let count = bytes
            .len()
            .min(part_bytes(self.parts()) - self.buffer.len());
        // A part's size is a power of two, so the buffer never grows past it.
        let length = self.buffer.len();
        self.buffer
            .reserve_exact((length + count).next_power_of_two() - length);
        self.buffer.extend_from_slice(&bytes[..count]);
        self.bytes += count as u64;
        Ok(count)
    }

    /// Sends nothing, as only the last part may be short.
    fn flush(&mut self) -> io::Result<()> {
        Ok(self.check()?)
    }
}

impl Upload for S3Upload {
    fn finish(mut self: Box<Self>) -> Result<ObjectInfo> {
        self.check()?;
        if self.multipart.is_some() && !self.buffer.is_empty() {
            self.send_part()?;
        }
        self.collect_while(|_| true)?;
        match self.multipart.take() {
            Some(multipart) => multipart.complete(mem::take(&mut self.sent), self.bytes),
            None => self.put_whole(),
        }
    }
}

impl Drop for S3Upload {
    /// A part that arrived after the abort would be kept, and billed.
    fn drop(&mut self) {
        self.in_flight.iter().for_each(JoinHandle::abort);
        for sending in self.in_flight.drain(..) {
            self.objects.wait(sending).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_within_s3s_bounds_and_hold_a_large_file() {
        let sizes = || (0..MOST_PARTS).map(|before| part_bytes(before) as u64);
        assert!(sizes().all(|size| size.is_power_of_two() && (5 << 20..5 << 30).contains(&size)));
        assert_eq!(sizes().sum::<u64>() >> 30, 492);
    }
}
