//! Why a file that looks like a workbook cannot be read.

use std::fmt::Display;

use memchr::memmem;
use sluss_platform::Object;
use sluss_spec::{Error, Result, limits};

const SAVE_AS: &str = "save it as an Excel workbook (.xlsx) or as CSV";

pub fn damaged(cause: impl Display) -> Error {
    Error::data("the workbook is cut short or damaged")
        .detail(cause)
        .remedy("have the file sent again")
}

pub fn too_large(what: impl Display) -> Error {
    let mebibytes = limits::RECORD_BYTES >> 20;
    Error::data(format!("{what} is past the limit of {mebibytes} MiB"))
        .remedy("deliver a smaller workbook")
}

pub fn encrypted() -> Error {
    Error::data("it is encrypted with a password").remedy("save it without the password")
}

pub fn other_format(name: &str) -> Error {
    Error::data(format!("it is {name}, which Sluss does not read")).remedy(SAVE_AS)
}

pub fn plain_zip() -> Error {
    Error::data("it is a zip archive and not a workbook")
        .remedy("unpack it and deliver its files, plain or gzipped")
}

/// Old and encrypted workbooks share a container, whose directory tells them apart.
pub fn compound_refusal(file: &dyn Object) -> Result<Error> {
    const SECTOR_SHIFT_AT: usize = 30;
    const DIRECTORY_SECTOR_AT: usize = 48;
    let read = |start: u64, length: u64| {
        let size = file.info().bytes;
        file.read_range(start.min(size)..(start + length).min(size))
    };
    let header = read(0, 512)?;
    let sector = header
        .get(DIRECTORY_SECTOR_AT..)
        .and_then(<[u8]>::first_chunk);
    let (Some(sector), Some(shift @ (9 | 12))) = (sector, header.get(SECTOR_SHIFT_AT)) else {
        return Ok(other_format(
            "an old Excel workbook (.xls) or one with a password",
        ));
    };
    let directory = read((u64::from(u32::from_le_bytes(*sector)) + 1) << shift, 4096)?;
    let lists = |name: &str| {
        let name: Vec<u8> = name.encode_utf16().flat_map(u16::to_le_bytes).collect();
        memmem::find(&directory, &name).is_some()
    };
    Ok(if lists("Encrypt") || lists("DataSpaces") {
        encrypted()
    } else {
        other_format("an old Excel workbook (.xls) or another old Office file")
    })
}
