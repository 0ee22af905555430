//! Gzip: written on all cores, and read within the limit on expansion.

use std::io::{self, BufReader, ErrorKind, Read, Write};

use flate2::bufread::MultiGzDecoder;
use libdeflater::{CompressionLvl, Compressor};
use sluss_platform::Object;
use sluss_spec::{Error, Result};

use super::expansion;
use crate::parallel;

pub const MEMBER_BYTES: usize = 1 << 20;

/// Writes `bytes` as a gzip of many members, which every gzip reader takes for one file.
/// `observe` sees each member's bytes, in order.
pub fn compress(
    bytes: impl Read + Send,
    level: u8,
    mut observe: impl FnMut(&[u8]) + Send,
    out: &mut dyn Write,
) -> Result<()> {
    let level = CompressionLvl::new(level.into())
        .map_err(|_| Error::invalid(format!("{level} is not a gzip level")))?;
    let mut blocks = blocks(bytes)
        .inspect(move |block| block.iter().for_each(|block| observe(block)))
        .peekable();
    // An empty file still needs a member to be a gzip.
    let empty = blocks.peek().is_none().then(|| Ok(Vec::new()));
    let blocks = blocks.chain(empty);
    let member = |block: Vec<u8>| {
        let mut compressor = Compressor::new(level);
        let mut member = vec![0; compressor.gzip_compress_bound(block.len())];
        let length = compressor
            .gzip_compress(&block, &mut member)
            .map_err(Error::internal)?;
        member.truncate(length);
        Ok(member)
    };
    parallel::map_in_order(blocks, member, |member| Ok(out.write_all(&member)?))
}

/// The bytes in blocks of [`MEMBER_BYTES`], of which only the last is shorter.
pub fn blocks(mut bytes: impl Read) -> impl Iterator<Item = Result<Vec<u8>>> {
    std::iter::from_fn(move || {
        let mut block = Vec::with_capacity(MEMBER_BYTES);
        let read = bytes
            .by_ref()
            .take(MEMBER_BYTES as u64)
            .read_to_end(&mut block);
        read.map(|count| (count > 0).then_some(block))
            .map_err(Error::from)
            .transpose()
    })
}

/// Refuses a gzip that expands too far before any time goes to its records. Deflate cannot go much
/// past the limit, so an ordinary file is cleared within its first few percent.
pub(crate) fn refuse_overexpansion(gzip: &dyn Object, delivered_bytes: u64) -> Result<()> {
    const BEST_RATIO: u64 = 1032;
    let most_from = |compressed: u64| compressed.saturating_mul(BEST_RATIO);
    let stored = gzip.info().bytes;
    if most_from(stored) <= expansion::most_bytes(delivered_bytes) {
        return Ok(());
    }
    let mut expanding = Expanding::new(gzip.stream_from(0)?.take(stored), delivered_bytes);
    let mut discarded = vec![0; MEMBER_BYTES];
    while expanding.read(&mut discarded)? > 0 {
        let compressed = expanding.decoder.get_ref();
        let unread = compressed.get_ref().limit() + compressed.buffer().len() as u64;
        if most_from(unread) <= expanding.bytes_left {
            break;
        }
    }
    Ok(())
}

/// Reads every member of a gzip.
pub(crate) struct Expanding<R> {
    decoder: MultiGzDecoder<BufReader<R>>,
    bytes_left: u64,
}

impl<R: Read> Expanding<R> {
    pub fn new(compressed: R, delivered_bytes: u64) -> Self {
        Self {
            decoder: MultiGzDecoder::new(BufReader::with_capacity(256 << 10, compressed)),
            bytes_left: expansion::most_bytes(delivered_bytes),
        }
    }
}

impl<R: Read> Read for Expanding<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let broken = |how: &str| {
            Error::data(format!("the gzip is {how}")).remedy("have the file sent again")
        };
        let count = self
            .decoder
            .read(buffer)
            .map_err(|error| match error.kind() {
                ErrorKind::UnexpectedEof => broken("cut short").into(),
                ErrorKind::InvalidInput | ErrorKind::InvalidData => broken("damaged").into(),
                _ => error,
            })?;
        let left = self.bytes_left.checked_sub(count as u64);
        self.bytes_left = left.ok_or_else(|| expansion::refusal("the gzip"))?;
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expansion_is_free_up_to_a_gibibyte_and_then_bounded() {
        assert_eq!(Expanding::new(io::empty(), 1000).bytes_left, 1 << 30);
        assert_eq!(
            Expanding::new(io::empty(), 2_000_000).bytes_left,
            2_000_000_000
        );

        let mut gzip = Vec::new();
        compress(io::repeat(0).take(5000), 1, |_| (), &mut gzip).unwrap();
        let expand = |bytes_left| {
            let mut expanding = Expanding {
                bytes_left,
                ..Expanding::new(gzip.as_slice(), 0)
            };
            io::copy(&mut expanding, &mut io::sink()).map_err(Error::from)
        };
        assert_eq!(expand(5000), Ok(5000));
        assert!(expand(4999).unwrap_err().message.contains("past the limit"));
    }
}
