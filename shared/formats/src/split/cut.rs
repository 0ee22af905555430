//! Keeps track of what is open around the records, and decides where a piece ends.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use sluss_spec::{Error, Result, limits};

use super::records::{Ancestor, Contents, Entry};
use super::{Syntax, Way};
use crate::input::text::Pending;
use crate::json::too_deep;

/// A piece may end inside an ancestor only this far from its start. Which fields are late then
/// follows from the text alone, wherever the pieces of a pass end.
const LARGE_BYTES: u64 = 3 << 20;

/// Where a text stands between two pieces.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cutter {
    open: Vec<Open>,
    /// Whether anything has come since the innermost start.
    is_after_value: bool,
    pub has_had_document: bool,
    /// In how many places the splitting list was empty or missing.
    pub empty_lists: u64,
    pub late: LateFields,
}

/// The text of each ancestor that has late fields, by where it starts.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LateFields {
    texts: BTreeMap<u64, String>,
    bytes: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// An object or element on the way to the records.
    #[default]
    Ancestor,
    /// A JSON array of ancestors or of records.
    Array,
    /// Part of an excluded field, which may be of any size.
    Excluded,
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Open {
    role: Role,
    start: u64,
    /// How many ancestors are open, counting this.
    depth: usize,
    closing: String,
    /// An ancestor as it is written, without its closing and without the way onward.
    text: String,
    has_fields: bool,
    /// Whether `text` is from the survey.
    is_complete: bool,
    is_late: bool,
    has_records: bool,
    empty_lists: u64,
    #[serde(skip)]
    in_piece: InPiece,
}

/// How things stood in the current piece when an ancestor was entered.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct InPiece {
    length: usize,
    entry: usize,
    ancestor: usize,
    was_after_value: bool,
}

impl Cutter {
    /// For the start of a text whose survey has found `late`.
    pub fn knowing(late: LateFields) -> Self {
        Self {
            late,
            ..Self::default()
        }
    }

    /// The role and the closing of the innermost thing that is open.
    pub fn innermost(&self) -> Option<(Role, &str)> {
        let open = self.open.last()?;
        Some((open.role, &open.closing))
    }

    pub fn ancestors(&self) -> usize {
        self.open.last().map_or(0, |open| open.depth)
    }

    /// How many levels are open.
    pub fn levels(&self) -> usize {
        self.open.len()
    }

    pub fn is_after_value(&self) -> bool {
        self.is_after_value
    }
}

/// One try at cutting off a piece.
pub struct Cut<'a> {
    pub cutter: Cutter,
    pub way: &'a Way,
    pending: &'a Pending<'a>,
    /// Where `pending` starts in the text.
    offset: u64,
    separator: &'static str,
    contents: Contents,
}

impl<'a> Cut<'a> {
    /// The next piece's contents and what follows it, or `None` if more text is needed.
    pub fn make(
        pending: &'a Pending,
        offset: u64,
        before: &Cutter,
        way: &'a Way,
        syntax: &Syntax,
    ) -> Result<Option<(Cutter, Contents)>> {
        let mut cut = Self {
            cutter: before.clone(),
            way,
            pending,
            offset,
            separator: syntax.separator,
            contents: Contents::default(),
        };
        for open in &mut cut.cutter.open {
            open.in_piece = enlist(&mut cut.contents, open, 0, true);
        }
        (syntax.scan)(pending, &mut cut)?;
        if pending.is_all {
            (syntax.finish)(&cut.cutter)?;
        }
        cut.end_piece();
        let Self {
            cutter, contents, ..
        } = cut;
        if contents.length == 0 && pending.bytes.len() > limits::RECORD_BYTES {
            let what = format!("the record on {}", pending.line_of(0));
            return Err(too_large(&what, way));
        }
        // The first piece is the sample, which tells little without a record.
        let may_wait = !pending.is_all && pending.bytes.len() as u64 <= LARGE_BYTES;
        let waits = may_wait && contents.count_records() == 0;
        Ok((!waits).then_some((cutter, contents)))
    }

    /// How much of the text has been dealt with.
    pub fn length(&self) -> usize {
        self.contents.length
    }

    /// Moves on over what holds nothing.
    pub fn pass(&mut self, end: usize) {
        self.contents.length = end;
    }

    /// Moves on over a value that is not wanted.
    pub fn skip(&mut self, end: usize) {
        self.cutter.is_after_value = true;
        self.cutter.has_had_document |= self.cutter.open.is_empty();
        self.pass(end);
    }

    /// Moves on over a `null` on the way to the records, which some write for an empty list.
    pub fn null(&mut self, end: usize) {
        self.contents.entries.push(Entry::List);
        self.skip(end);
    }

    pub fn record(&mut self, span: Range<usize>) {
        if let Some(open) = self.cutter.open.last_mut() {
            open.has_records = true;
        }
        self.skip(span.end);
        self.contents.entries.push(Entry::Record(span));
    }

    /// Gives the innermost ancestor a field.
    pub fn field(&mut self, span: Range<usize>) -> Result<()> {
        self.skip(span.end);
        let Some(open) = self.cutter.open.last_mut().filter(|open| !open.is_complete) else {
            return Ok(());
        };
        if std::mem::replace(&mut open.has_fields, true) {
            open.text.push_str(self.separator);
        }
        // Bytes that are not text are refused with the piece that holds them.
        let written = String::from_utf8_lossy(&self.pending.bytes[span.clone()]);
        open.text.push_str(&written);
        open.is_late |= open.has_records && is_large(open, self.offset + span.end as u64);
        self.contents.has_late_fields |=
            self.contents.ancestors[open.in_piece.ancestor].has_had_records;
        if open.text.len() > limits::RECORD_BYTES {
            return Err(too_large(AROUND, self.way).within(self.pending.line_of(span.start)));
        }
        Ok(())
    }

    pub fn enter(&mut self, role: Role, opening: Range<usize>, closing: String) -> Result<()> {
        if self.cutter.levels() > limits::NESTING {
            return Err(too_deep().within(self.pending.line_of(opening.start)));
        }
        let start = self.offset + opening.start as u64;
        let mut open = Open {
            role,
            start,
            depth: self.cutter.ancestors() + usize::from(role == Role::Ancestor),
            closing,
            ..Open::default()
        };
        match (role, self.cutter.late.texts.get(&start)) {
            (Role::Ancestor, Some(text)) => (open.text, open.is_complete) = (text.clone(), true),
            (Role::Ancestor, None) => {
                open.text = String::from_utf8_lossy(&self.pending.bytes[opening.clone()]).into()
            }
            (Role::Array, _) => self.contents.entries.push(Entry::List),
            _ => {}
        }
        let was_after_value = std::mem::take(&mut self.cutter.is_after_value);
        open.in_piece = enlist(&mut self.contents, &open, opening.start, was_after_value);
        self.cutter.open.push(open);
        self.pass(opening.end);
        Ok(())
    }

    pub fn leave(&mut self, end: usize) -> Result<()> {
        let Some(mut open) = self.cutter.open.pop() else {
            return Ok(());
        };
        self.skip(end);
        if open.role == Role::Ancestor {
            open.empty_lists = open.empty_lists.max((!open.has_records).into());
            write_out(&mut self.contents, &open);
            self.contents.entries.push(Entry::Leave);
        }
        match self.cutter.open.last_mut() {
            Some(outer) => {
                outer.has_records |= open.has_records;
                outer.empty_lists += open.empty_lists;
            }
            None => self.cutter.empty_lists += open.empty_lists,
        }
        if open.is_late {
            let late = &mut self.cutter.late;
            late.bytes += open.text.len();
            late.texts.insert(open.start, open.text);
            if late.bytes > limits::RECORD_BYTES {
                return Err(too_large(AROUND, self.way).within(self.pending.line_of(end)));
            }
        }
        Ok(())
    }

    /// Leaves small ancestors that are still open to the next piece.
    fn end_piece(&mut self) {
        let (all_open, contents) = (&mut self.cutter.open, &mut self.contents);
        // Leaving one out shortens the piece, so the one around it may then be small too.
        while let Some(index) = all_open
            .iter()
            .rposition(|open| open.role == Role::Ancestor)
            .filter(|index| !is_large(&all_open[*index], self.offset + contents.length as u64))
        {
            let before = all_open[index].in_piece;
            all_open.truncate(index);
            contents.length = before.length;
            contents.entries.truncate(before.entry);
            self.cutter.is_after_value = before.was_after_value;
        }
        let mut has_records = false;
        for open in all_open.iter_mut().rev() {
            has_records |= open.has_records;
            open.has_records = has_records;
            if open.role == Role::Ancestor {
                write_out(contents, open);
            }
        }
    }
}

fn is_large(open: &Open, end: u64) -> bool {
    end - open.start >= LARGE_BYTES
}

/// Gives an ancestor its entry in the piece.
fn enlist(contents: &mut Contents, open: &Open, start: usize, was_after_value: bool) -> InPiece {
    let in_piece = InPiece {
        length: contents.length,
        entry: contents.entries.len(),
        ancestor: contents.ancestors.len(),
        was_after_value,
    };
    if open.role == Role::Ancestor {
        contents.entries.push(Entry::Enter(in_piece.ancestor));
        contents.ancestors.push(Ancestor {
            start,
            text: 0..0,
            has_had_records: open.has_records,
        });
    }
    in_piece
}

fn write_out(contents: &mut Contents, open: &Open) {
    let start = contents.texts.len();
    contents.texts.push_str(&open.text);
    contents.texts.push_str(&open.closing);
    contents.ancestors[open.in_piece.ancestor].text = start..contents.texts.len();
}

const AROUND: &str = "what stands around the records";

fn too_large(what: &str, way: &Way) -> Error {
    let remedy = match way.depth() {
        0 => "in the sourcefile, set useForSplittingRecords on the list that holds the records",
        _ => {
            "set excludeField on a large list beside the records, or useForSplittingRecords on one inside them"
        }
    };
    let mebibytes = limits::RECORD_BYTES >> 20;
    Error::data(format!("{what} is past the limit of {mebibytes} MiB")).remedy(remedy)
}
