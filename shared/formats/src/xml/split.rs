//! Finds the records of an XML file, and refuses what is not well formed or past a limit.

use std::ops::Range;

use quick_xml::Reader;
use quick_xml::events::Event;
use sluss_spec::{Error, Result, limits};

use super::{broken, local};
use crate::input::text::{Pending, not_in};
use crate::json::too_deep;
use crate::split::{Cut, Cutter, Lead, Role};

pub fn scan(pending: &Pending, cut: &mut Cut) -> Result<()> {
    // Up to the last `>`, no character or reference is cut in two.
    let length = match pending.is_all {
        true => pending.bytes.len(),
        false => memchr::memrchr(b'>', pending.bytes).map_or(0, |last| last + 1),
    };
    let mut reader = Reader::from_reader(&pending.bytes[..length]);
    // Elements that earlier pieces have opened are known to the cut.
    reader.config_mut().allow_unmatched_ends = true;
    let mut scanner = Scanner {
        pending,
        length,
        reader,
    };
    while let Some((event, span)) = scanner.next()? {
        if scanner.take(event, span, cut)?.is_none() {
            break;
        }
    }
    if pending.is_all && cut.cutter.innermost().is_none() && !cut.cutter.has_had_document {
        return Err(scanner.broken(length, "it has no element"));
    }
    Ok(())
}

pub fn finish(cutter: &Cutter) -> Result<()> {
    cutter.innermost().map_or(Ok(()), |(_, closing)| {
        Err(broken(format!("it ends before {closing}")))
    })
}

/// Its methods give `None` where the text so far ends.
struct Scanner<'a> {
    pending: &'a Pending<'a>,
    length: usize,
    reader: Reader<&'a [u8]>,
}

impl<'a> Scanner<'a> {
    fn take(&mut self, event: Event, span: Range<usize>, cut: &mut Cut) -> Result<Option<()>> {
        let innermost = cut.cutter.innermost();
        match event {
            Event::Start(_) | Event::Empty(_)
                if innermost.is_none() && cut.cutter.has_had_document =>
            {
                return Err(self.broken(span.start, "it has a second root element"));
            }
            Event::Start(tag) => return self.element(tag.name().0, span, false, cut),
            Event::Empty(tag) => return self.element(tag.name().0, span, true, cut),
            Event::End(tag) => {
                let found = format!("</{}>", tag.name().0);
                match innermost {
                    Some((_, closing)) if closing == found => cut.leave(span.end)?,
                    _ => return Err(self.broken(span.start, &format!("{found} is out of place"))),
                }
            }
            Event::Text(text) if text.trim_ascii().is_empty() => cut.pass(span.end),
            Event::Text(_) | Event::CData(_) | Event::GeneralRef(_) => match innermost {
                Some((Role::Ancestor, _)) => cut.field(span)?,
                Some(_) => cut.pass(span.end),
                None => return Err(self.broken(span.end, "it has text outside the root element")),
            },
            Event::DocType(text) if text.contains("<!ENTITY") => {
                return Err(declares_entities().within(self.pending.line_of(span.start)));
            }
            _ => cut.pass(span.end),
        }
        Ok(Some(()))
    }

    fn element(
        &mut self,
        name: &str,
        tag: Range<usize>,
        is_empty: bool,
        cut: &mut Cut,
    ) -> Result<Option<()>> {
        let ancestors = cut.cutter.ancestors();
        let lead = match cut.cutter.innermost() {
            None => Lead::Onward,
            Some((Role::Excluded, _)) => Lead::Excluded,
            Some(_) => cut.way.lead(ancestors - 1, local(name)),
        };
        let role = match lead {
            Lead::Excluded => Some(Role::Excluded),
            Lead::Onward if ancestors < cut.way.depth() => Some(Role::Ancestor),
            _ => None,
        };
        let end = match (role, is_empty) {
            (Some(role), false) => return cut.enter(role, tag, format!("</{name}>")).map(Some),
            (Some(role), true) => {
                cut.enter(role, tag.clone(), String::new())?;
                return cut.leave(tag.end).map(Some);
            }
            (None, true) => Some(tag.end),
            (None, false) => self.end_of_element(cut.cutter.levels())?,
        };
        match (end, lead) {
            (None, _) if self.pending.is_all => {
                return Err(self.broken(tag.start, &format!("<{name}> is never closed")));
            }
            (None, _) => return Ok(None),
            (Some(end), Lead::Field) => cut.field(tag.start..end)?,
            (Some(end), _) => cut.record(tag.start..end),
        }
        Ok(Some(()))
    }

    /// Reads on to the end of the element that has just started, inside `outer` others.
    fn end_of_element(&mut self, outer: usize) -> Result<Option<usize>> {
        let mut levels = outer + 1;
        while let Some((event, span)) = self.next()? {
            match event {
                Event::Start(_) | Event::Empty(_) if levels >= limits::NESTING => {
                    return Err(too_deep().within(self.pending.line_of(span.start)));
                }
                Event::Start(_) => levels += 1,
                Event::End(_) if levels == outer + 1 => return Ok(Some(span.end)),
                Event::End(_) => levels -= 1,
                _ => {}
            }
        }
        Ok(None)
    }

    #[inline(always)]
    fn next(&mut self) -> Result<Option<(Event<'a>, Range<usize>)>> {
        let start = self.offset();
        match self.reader.read_event() {
            Ok(Event::Eof) => Ok(None),
            Ok(event) => Ok(Some((event, start..self.offset()))),
            Err(quick_xml::Error::Encoding(_)) => {
                Err(not_in("UTF-8").within(self.pending.line_of(start)))
            }
            Err(_) if !self.pending.is_all && self.has_run_out() => Ok(None),
            Err(error) => Err(self.broken(start, &error.to_string())),
        }
    }

    fn offset(&self) -> usize {
        self.length - self.reader.get_ref().len()
    }

    fn has_run_out(&self) -> bool {
        self.reader.buffer_position() >= self.length as u64
    }

    fn broken(&self, at: usize, problem: &str) -> Error {
        broken(problem).within(self.pending.line_of(at))
    }
}

fn declares_entities() -> Error {
    Error::data("it has entity declarations, which are past the limits on XML")
        .remedy("have the file sent with its entities written out")
}
