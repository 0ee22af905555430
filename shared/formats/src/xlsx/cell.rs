//! A cell as the sheet has it, and the value that it stands for.

use std::iter::repeat_n;
use std::sync::atomic::{AtomicU64, Ordering};

use quick_xml::events::{BytesStart, Event};
use sluss_spec::Result;
use sluss_spec::definitions::CellRange;

use super::markup::{self, Markup, unexpected};
use super::package::Package;
use super::refusals::damaged;
use super::serial::Epoch;
use super::strings::SharedStrings;
use super::styles::{self, Style};
use super::workbook::Workbook;
use super::{number, serial};
use crate::cells::{Cell, Kind, Texts};
use crate::input::expansion;

/// What it takes to turn saved cells into values.
pub struct Decoder {
    strings: SharedStrings,
    styles: Vec<Style>,
    epoch: Epoch,
    awaits_calculation: bool,
    /// Many cells that refer to one long text expand too.
    expanded_bytes: AtomicU64,
    most_bytes: u64,
}

/// One is used for cell after cell, so that its buffers are too.
#[derive(Default)]
pub struct Saved {
    pub column: usize,
    notation: Notation,
    style: usize,
    has_value: bool,
    value: String,
    has_formula: bool,
    formula: String,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Notation {
    #[default]
    Number,
    Shared,
    Text,
    Boolean,
    Error,
}

impl Decoder {
    pub fn read(package: &mut Package, workbook: &Workbook) -> Result<Self> {
        let strings = workbook.strings_part.as_ref();
        let strings = strings.map(|part| SharedStrings::read(package.text(part)?));
        let styles = workbook.styles_part.as_ref();
        let styles = styles.map(|part| styles::read(package, part));
        Ok(Self {
            strings: strings.transpose()?.unwrap_or_default(),
            styles: styles.transpose()?.unwrap_or_default(),
            epoch: workbook.epoch,
            awaits_calculation: workbook.awaits_calculation,
            expanded_bytes: AtomicU64::new(0),
            most_bytes: package.most_bytes(),
        })
    }

    /// Programs that write formulas without working them out save nothing for them, or 0.
    pub fn lacks_result(&self, saved: &Saved) -> bool {
        let is_empty_text = saved.notation == Notation::Text && saved.has_value;
        saved.has_formula
            && match saved.value.as_str() {
                "" => !is_empty_text,
                "0" => saved.notation == Notation::Number && self.awaits_calculation,
                _ => false,
            }
    }

    #[inline(always)]
    pub fn keep(&self, saved: &Saved, texts: &mut Texts) -> Result<Cell> {
        let value = saved.value.trim_ascii();
        Ok(match saved.notation {
            Notation::Text => texts.keep(Kind::Text, |out| markup::unescape(&saved.value, out)),
            Notation::Shared => {
                let text = value.parse().ok().and_then(|index| self.strings.get(index));
                let text =
                    text.ok_or_else(|| damaged("a cell refers to a text that is missing"))?;
                texts.keep(Kind::Text, |out| out.extend_from_slice(text))
            }
            Notation::Error => texts.keep_text(Kind::Text, value),
            Notation::Boolean => match value {
                "1" | "true" => texts.keep_text(Kind::Literal, "true"),
                "0" | "false" => texts.keep_text(Kind::Literal, "false"),
                _ => return Err(unexpected()),
            },
            Notation::Number => self.keep_number(value, saved.style, texts),
        })
    }

    #[inline(always)]
    fn keep_number(&self, value: &str, style: usize, texts: &mut Texts) -> Cell {
        match self.styles.get(style).copied().unwrap_or_default() {
            Style::Number => texts.keep(Kind::Literal, |out| number::write(value, out)),
            Style::Code(least_digits) => texts.keep(Kind::Text, |out| {
                let start = out.len();
                number::write(value, out);
                if out[start..].iter().all(u8::is_ascii_digit) {
                    let zeros = usize::from(least_digits).saturating_sub(out.len() - start);
                    out.splice(start..start, repeat_n(b'0', zeros));
                }
            }),
            style => texts.keep(Kind::Text, |out| {
                serial::write(value, style, self.epoch, out)
                    .unwrap_or_else(|| number::write(value, out));
            }),
        }
    }

    pub fn report_expansion(&self, bytes: usize) -> Result<()> {
        match self
            .expanded_bytes
            .fetch_add(bytes as u64, Ordering::Relaxed)
        {
            expanded if expanded > self.most_bytes => Err(expansion::refusal("the workbook")),
            _ => Ok(()),
        }
    }
}

impl Saved {
    /// A cell that states no column is in `next_column`.
    #[inline(always)]
    pub fn start(&mut self, tag: &BytesStart, next_column: usize) -> Result<()> {
        (self.column, self.notation, self.style) = (next_column, Notation::Number, 0);
        (self.has_value, self.has_formula) = (false, false);
        self.value.clear();
        self.formula.clear();
        for attribute in markup::attributes(tag) {
            let attribute = attribute?;
            match (attribute.key.0, attribute.value.as_ref()) {
                ("r", name) => self.column = CellRange::column_of(name).unwrap_or(usize::MAX),
                ("s", style) => self.style = style.parse().map_err(|_| unexpected())?,
                ("t", "s") => self.notation = Notation::Shared,
                ("t", "str" | "inlineStr" | "d") => self.notation = Notation::Text,
                ("t", "b") => self.notation = Notation::Boolean,
                ("t", "e") => self.notation = Notation::Error,
                _ => {}
            }
        }
        if self.column > CellRange::LAST_COLUMN {
            return Err(damaged("a cell is outside the columns A to XFD"));
        }
        Ok(())
    }

    #[inline(always)]
    pub fn read_content(&mut self, markup: &mut Markup) -> Result<()> {
        loop {
            let (tag, has_content) = match markup.next()? {
                Event::Start(tag) => (tag, true),
                Event::Empty(tag) => (tag, false),
                Event::End(tag) if tag.local_name().into_inner() == "c" => return Ok(()),
                Event::Eof => return Err(unexpected()),
                _ => continue,
            };
            let name = markup::name(&tag);
            self.has_value |= matches!(name, "v" | "is");
            self.has_formula |= name == "f";
            match name {
                _ if !has_content => {}
                "v" => markup.text(&mut self.value)?,
                "f" => markup.text(&mut self.formula)?,
                "is" => {
                    self.notation = Notation::Text;
                    self.value.clear();
                    markup.rich_text("is", &mut self.value)?;
                }
                _ => {}
            }
        }
    }

    /// A formula has no way to give an empty cell other than `""`.
    pub fn is_null(&self) -> bool {
        let is_text = self.notation == Notation::Text && self.has_value && !self.has_formula;
        self.value.is_empty() && !is_text
    }

    pub fn is_error(&self) -> bool {
        self.notation == Notation::Error
    }

    /// As in `SUM(C2:C11)` in `C12`.
    pub fn sums_its_column(&self, row: u64) -> bool {
        if !self.has_formula {
            return false;
        }
        let arguments = ["SUM(", "SUBTOTAL("].map(|start| self.formula.strip_prefix(start));
        let range =
            |arguments: &str| CellRange::read(arguments.strip_suffix(')')?.rsplit(',').next()?);
        (arguments[0].or(arguments[1]).and_then(range)).is_some_and(|summed| {
            summed.columns == (self.column..=self.column) && *summed.rows.end() < row
        })
    }
}
