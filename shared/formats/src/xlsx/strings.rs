//! The texts that a workbook's cells refer to by number.

use quick_xml::events::Event;
use sluss_spec::{Error, Result, limits};

use super::markup::{self, Markup};
use super::pieces::Repeated;
use crate::input::text::{Piece, TextStream};
use crate::parallel;

const STRING: Repeated = Repeated {
    name: "si",
    parent: "sst",
    root: "sst",
    noun: "the text of a cell",
};

#[derive(Default)]
pub struct SharedStrings {
    bytes: Vec<u8>,
    ends: Vec<u32>,
}

impl SharedStrings {
    pub fn read(mut text: TextStream) -> Result<Self> {
        let mut all = Self::default();
        let pieces =
            std::iter::from_fn(|| text.next_piece(|pending| STRING.cut(&pending)).transpose());
        parallel::map_in_order(pieces, |piece| Self::of(&piece), |more| all.append(more))?;
        Ok(all)
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<&[u8]> {
        let end = *self.ends.get(index)?;
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        Some(&self.bytes[start as usize..end as usize])
    }

    fn of(piece: &Piece) -> Result<Self> {
        let (mut strings, mut text) = (Self::default(), String::new());
        let mut markup = Markup::of(piece)?;
        loop {
            match markup.next()? {
                Event::Start(tag) if markup::name(&tag) == STRING.name => {
                    text.clear();
                    markup.rich_text(STRING.name, &mut text)?;
                    markup::unescape(&text, &mut strings.bytes);
                }
                Event::Empty(tag) if markup::name(&tag) == STRING.name => {}
                Event::Eof => return Ok(strings),
                _ => continue,
            }
            strings.ends.push(strings.bytes.len() as u32);
        }
    }

    fn append(&mut self, more: Self) -> Result<()> {
        if self.size() + more.size() > limits::SHARED_STRING_BYTES {
            let mebibytes = limits::SHARED_STRING_BYTES >> 20;
            return Err(Error::data(format!(
                "the workbook's shared strings are past the limit of {mebibytes} MiB"
            ))
            .remedy("save the sheet as CSV, or deliver it as several workbooks"));
        }
        let start = self.bytes.len() as u32;
        self.ends.extend(more.ends.iter().map(|end| start + end));
        self.bytes.extend(more.bytes);
        Ok(())
    }

    fn size(&self) -> usize {
        self.bytes.len() + size_of_val(self.ends.as_slice())
    }
}
