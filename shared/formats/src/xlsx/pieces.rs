//! Cuts a long part between its elements, so that any core can parse a piece.

use memchr::memmem;
use quick_xml::events::{BytesStart, Event};
use sluss_spec::{Result, limits};

use super::markup::{self, Markup, unexpected};
use super::refusals::too_large;
use crate::input::Position;
use crate::input::text::{Pending, Piece, TextStream};

/// An element that a part repeats.
pub struct Repeated {
    pub name: &'static str,
    pub parent: &'static str,
    pub root: &'static str,
    /// For messages.
    pub noun: &'static str,
}

const ROW: Repeated = Repeated {
    name: "row",
    parent: "sheetData",
    root: "worksheet",
    noun: "a row",
};

impl Repeated {
    /// The length of what comes before the last element, which may not be whole.
    pub fn cut(&self, pending: &Pending) -> Result<usize> {
        let bytes = pending.bytes;
        if pending.is_all {
            // The root of an empty part may close itself.
            let last = memchr::memrchr(b'<', bytes).ok_or_else(unexpected)?;
            let is_whole = bytes.trim_ascii_end().ends_with(b">")
                && memmem::find(&bytes[last..], self.root.as_bytes()).is_some();
            return is_whole.then_some(bytes.len()).ok_or_else(unexpected);
        }
        let last_tag = || memchr::memrchr(b'<', bytes);
        let length = match self.starts_backwards(bytes).next() {
            Some(0) => tags_backwards(bytes, b"</", self.parent).next(),
            start => start.or_else(last_tag),
        };
        match length.unwrap_or(0) {
            0 if bytes.len() > limits::RECORD_BYTES => Err(too_large(self.noun)),
            length => Ok(length),
        }
    }

    fn starts_backwards<'a>(&self, bytes: &'a [u8]) -> impl Iterator<Item = usize> + use<'a> {
        tags_backwards(bytes, b"<", self.name)
    }
}

/// Where tags start that have this opening and name, with any prefix between them.
fn tags_backwards<'a>(
    bytes: &'a [u8],
    opening: &'static [u8],
    name: &'static str,
) -> impl Iterator<Item = usize> + use<'a> {
    memmem::rfind_iter(bytes, name).filter_map(move |at| {
        let next = bytes.get(at + name.len())?;
        let mut before = &bytes[..at];
        if let Some(prefixed) = before.strip_suffix(b":") {
            let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
            before =
                &prefixed[..prefixed.len() - prefixed.iter().rev().take_while(is_in_name).count()];
        }
        let ends_name = next.is_ascii_whitespace() || b"/>".contains(next);
        Some(before.strip_suffix(opening).filter(|_| ends_name)?.len())
    })
}

pub struct RowPiece {
    pub piece: Piece,
    /// The number of the last row before it.
    pub rows_before: u64,
    /// Its lines are the sheet's rows.
    pub end: Position,
}

pub struct RowPieces {
    text: TextStream<'static>,
    rows_before: u64,
}

impl RowPieces {
    pub fn new(mut text: TextStream<'static>, from: Position) -> Result<Self> {
        text.seek(&from)?;
        let rows_before = from.lines_before;
        Ok(Self { text, rows_before })
    }
}

impl Iterator for RowPieces {
    type Item = Result<RowPiece>;

    fn next(&mut self) -> Option<Self::Item> {
        let rows_before = self.rows_before;
        let piece = self.text.next_piece(|pending| {
            let length = ROW.cut(&pending)?;
            self.rows_before = last_row(&pending.bytes[..length], rows_before)?;
            Ok(length)
        });
        let end = Position {
            lines_before: self.rows_before,
            ..self.text.position()
        };
        let with_rows = |piece| RowPiece {
            piece,
            rows_before,
            end,
        };
        piece.map(|piece| piece.map(with_rows)).transpose()
    }
}

/// A row that states no number follows the one before it.
fn last_row(bytes: &[u8], rows_before: u64) -> Result<u64> {
    let mut unnumbered = 0;
    for start in ROW.starts_backwards(bytes) {
        if let Event::Start(tag) | Event::Empty(tag) = Markup::of_bytes(&bytes[start..]).next()?
            && let Some(number) = stated_number(&tag)?
        {
            return Ok(number + unnumbered);
        }
        unnumbered += 1;
    }
    Ok(rows_before + unnumbered)
}

pub fn stated_number(row: &BytesStart) -> Result<Option<u64>> {
    for attribute in markup::attributes(row) {
        let attribute = attribute?;
        if attribute.key.0 == "r" {
            let number: u32 = attribute.value.parse().map_err(|_| unexpected())?;
            return Ok(Some(number.into()).filter(|number| *number > 0));
        }
    }
    Ok(None)
}
