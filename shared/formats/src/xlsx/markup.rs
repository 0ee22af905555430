//! The XML of a workbook's parts, whole or in pieces.

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::attributes::Attribute;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use sluss_spec::{Error, Result};

use super::refusals::damaged;
use crate::input::text::Piece;

pub struct Markup<'a>(Reader<&'a [u8]>);

impl<'a> Markup<'a> {
    pub fn of(piece: &'a Piece) -> Result<Self> {
        Ok(Self::of_bytes(piece.text().map_err(malformed)?))
    }

    pub fn of_bytes(bytes: &'a [u8]) -> Self {
        let mut reader = Reader::from_reader(bytes);
        // A piece may close what an earlier one opened.
        reader.config_mut().check_end_names = false;
        reader.config_mut().allow_unmatched_ends = true;
        Self(reader)
    }

    #[inline(always)]
    pub fn next(&mut self) -> Result<Event<'a>> {
        self.0.read_event().map_err(malformed)
    }

    /// Appends the text of the element that has just started.
    #[inline(always)]
    pub fn text(&mut self, out: &mut String) -> Result<()> {
        loop {
            match self.next()? {
                Event::End(_) => return Ok(()),
                Event::Text(text) => out.push_str(&text.xml10_content()),
                Event::CData(text) => out.push_str(&text.xml10_content()),
                Event::GeneralRef(name) => match name.resolve_char_ref().map_err(malformed)? {
                    Some(character) => out.push(character),
                    None => out.push_str(resolve_xml_entity(&name).ok_or_else(unexpected)?),
                },
                Event::Comment(_) | Event::PI(_) => {}
                _ => return Err(unexpected()),
            }
        }
    }

    /// Appends the runs of a string up to the end of `element`, without their phonetic guides.
    pub fn rich_text(&mut self, element: &str, out: &mut String) -> Result<()> {
        let mut is_phonetic = false;
        loop {
            match self.next()? {
                Event::Start(tag) => match name(&tag) {
                    "t" if !is_phonetic => self.text(out)?,
                    "rPh" => is_phonetic = true,
                    _ => {}
                },
                Event::End(tag) => match tag.local_name().into_inner() {
                    "rPh" => is_phonetic = false,
                    name if name == element => return Ok(()),
                    _ => {}
                },
                Event::Eof => return Err(unexpected()),
                _ => {}
            }
        }
    }
}

#[inline(always)]
pub fn name<'t>(tag: &'t BytesStart) -> &'t str {
    tag.local_name().into_inner()
}

#[inline(always)]
pub fn attributes<'t>(tag: &'t BytesStart) -> impl Iterator<Item = Result<Attribute<'t>>> {
    let mut attributes = tag.attributes();
    attributes.with_checks(false);
    attributes.map(|attribute| attribute.map_err(malformed))
}

/// The parser's own words could quote a sensitive value.
fn malformed<E>(_: E) -> Error {
    unexpected()
}

pub fn unexpected() -> Error {
    damaged("its XML is malformed")
}

/// The start of an element.
pub struct Tag<'a> {
    start: &'a BytesStart<'a>,
    /// The child of the root that it is in, or is.
    pub section: &'a str,
}

impl Tag<'_> {
    pub fn name(&self) -> &str {
        name(self.start)
    }

    pub fn get(&self, key: &str) -> Result<Option<String>> {
        for attribute in attributes(self.start) {
            let attribute = attribute?;
            if attribute.key.local_name().into_inner() == key {
                let value = attribute.normalized_value(XmlVersion::Implicit1_0);
                return Ok(Some(value.map_err(malformed)?.into_owned()));
            }
        }
        Ok(None)
    }

    pub fn require(&self, key: &str) -> Result<String> {
        self.get(key)?.ok_or_else(unexpected)
    }

    pub fn number(&self, key: &str) -> Result<Option<u64>> {
        let parsed = self.get(key)?.map(|text| text.parse());
        parsed.transpose().map_err(malformed)
    }

    pub fn is_set(&self, key: &str) -> Result<bool> {
        Ok(matches!(self.get(key)?.as_deref(), Some("1" | "true")))
    }
}

pub fn each_tag(whole: &Piece, mut visit: impl FnMut(Tag) -> Result<()>) -> Result<()> {
    let mut markup = Markup::of(whole)?;
    let (mut depth, mut section) = (0isize, String::new());
    loop {
        let event = markup.next()?;
        if let Event::Start(start) | Event::Empty(start) = &event {
            if depth == 1 {
                name(start).clone_into(&mut section);
            }
            let section = &section;
            visit(Tag { start, section })?;
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            Event::Eof if depth == 0 => return Ok(()),
            Event::Eof => return Err(unexpected()),
            _ => {}
        }
    }
}

/// Appends `text` with each `_x000D_`, which is how a workbook writes what XML cannot, decoded.
pub fn unescape(text: &str, out: &mut Vec<u8>) {
    let mut rest = text.as_bytes();
    while let Some(at) = memchr::memchr(b'_', rest) {
        out.extend_from_slice(&rest[..at]);
        rest = &rest[at..];
        let units = rest.chunks(ESCAPE_BYTES).map_while(escaped_unit);
        let (character, length) = match char::decode_utf16(units).next() {
            Some(Ok(character)) => (character, character.len_utf16() * ESCAPE_BYTES),
            _ => ('_', 1),
        };
        out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        rest = &rest[length..];
    }
    out.extend_from_slice(rest);
}

const ESCAPE_BYTES: usize = "_x000D_".len();

fn escaped_unit(escape: &[u8]) -> Option<u16> {
    let digits = escape.strip_prefix(b"_x")?.strip_suffix(b"_")?;
    let is_hex = digits.len() == 4 && digits.iter().all(u8::is_ascii_hexdigit);
    u16::from_str_radix(str::from_utf8(digits).ok().filter(|_| is_hex)?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_decoded_and_what_only_looks_like_one_is_kept() {
        for (written, meant) in [
            ("a_x000D_b", "a\rb"),
            ("_x005F_x000D_", "_x000D_"),
            ("_xD83D__xDE00_!", "😀!"),
            ("_xD83D_ _x12_ a_b _xåäö_", "_xD83D_ _x12_ a_b _xåäö_"),
        ] {
            let mut decoded = Vec::new();
            unescape(written, &mut decoded);
            assert_eq!(decoded, meant.as_bytes());
        }
    }
}
