//! The CSV reader.

mod layout;
mod scan;

use std::sync::Arc;

use sluss_spec::contract::too_large;
use sluss_spec::definitions::Sourcefile;
use sluss_spec::text::count;
use sluss_spec::{Error, Result, limits};

use crate::cells::{Cell, Texts};
use crate::infer::{Fields, Seen};
use crate::input::text::{Piece, TextStream};
use crate::input::{Chunk, Chunks, Emit, Extent, Opened, Position, Survey};
use crate::validate::{Batch, Plan, Route, Stop};
use layout::Layout;
use scan::{Flaw, Record, Scanner};

pub fn open<'a>(
    mut text: TextStream<'a>,
    sourcefile: &Sourcefile,
    from: Position,
) -> Result<Opened<'a>> {
    let declared = sourcefile
        .column_delimiter
        .and_then(|delimiter| u8::try_from(delimiter).ok());
    let mut found = None;
    let header = text.next_piece(|pending| {
        found = layout::find(&pending, declared)?;
        Ok(found.as_ref().map_or(0, |layout| layout.data_start))
    })?;
    let mut survey = Survey::default();
    let (Some(header), Some(mut layout)) = (header, found) else {
        let chunks = Chunks::new(std::iter::empty());
        return Ok(Opened { survey, chunks });
    };
    header.text()?;
    let named = || layout.headers.iter().filter(|header| header.is_named);
    if named().count() > limits::COLUMNS {
        return Err(too_large("the header"));
    }
    for header in named() {
        survey.fields.entry(&header.key);
    }
    let made_up = (layout.headers.iter()).filter(|header| header.key != header.written);
    let made_up = made_up.map(|header| (header.key.clone(), header.written.clone()));
    survey.made_up_keys = Some(made_up.collect());
    survey.comma_is_likely = layout.dialect.delimiter == b';';
    survey.notices = std::mem::take(&mut layout.notices);

    text.seek(from)?;
    let layout = Arc::new(layout);
    let chunks = std::iter::from_fn(move || {
        let piece = text.next_piece(|pending| match pending.is_all {
            true => Ok(pending.bytes.len()),
            false => Ok(scan::whole_records(pending.bytes, layout.dialect)),
        });
        let layout = layout.clone();
        let chunk = |piece| {
            (
                Box::new(CsvChunk { piece, layout }) as Box<dyn Chunk>,
                text.position(),
            )
        };
        piece.map(|piece| piece.map(chunk)).transpose()
    });
    let chunks = Chunks::new(chunks);
    Ok(Opened { survey, chunks })
}

struct CsvChunk {
    piece: Piece,
    layout: Arc<Layout>,
}

impl CsvChunk {
    /// The next record that is not blank, with what is wrong with its form.
    #[inline(always)]
    fn next_record(
        &self,
        scanner: &mut Scanner,
        texts: &mut Texts,
        cells: &mut Vec<Cell>,
    ) -> Result<Option<(Record, Option<String>)>> {
        let width = self.layout.headers.len();
        while let Some(record) = scanner.next_record(texts, cells) {
            let is_blank_line =
                cells.len() == 1 && width > 1 && texts.get(cells[0]).trim_ascii().is_empty();
            let flaw = match record.flaw {
                Some(Flaw::UnclosedQuote) => {
                    let error =
                        Error::data("a quote is never closed, so the file may be cut short");
                    return Err(error
                        .within(self.piece.line_of(record.start))
                        .remedy("have the file sent again"));
                }
                Some(Flaw::TextAfterQuote) => Some("has text after a closing quote".to_owned()),
                None if is_blank_line || cells.iter().all(|cell| cell.is_null()) => continue,
                None if cells
                    .get(width..)
                    .is_some_and(|extra| extra.iter().all(|cell| cell.is_null())) =>
                {
                    None
                }
                None => Some(format!(
                    "has {} where the header has {width}",
                    count(cells.len() as u64, "cell")
                )),
            };
            return Ok(Some((record, flaw)));
        }
        Ok(None)
    }
}

impl Chunk for CsvChunk {
    fn count_records(&self) -> Result<u64> {
        let bytes = self.piece.text()?;
        let mut scanner = Scanner::new(bytes, self.layout.dialect);
        let (mut texts, mut cells, mut count) = (Texts::of(bytes), Vec::new(), 0);
        while self
            .next_record(&mut scanner, &mut texts, &mut cells)?
            .is_some()
        {
            count += 1;
            texts.clear();
        }
        Ok(count)
    }

    fn survey(self: Box<Self>, _: Extent, fields: &mut Fields) -> Result<()> {
        let bytes = self.piece.text()?;
        let mut scanner = Scanner::new(bytes, self.layout.dialect);
        let (mut texts, mut cells) = (Texts::of(bytes), Vec::new());
        let mut columns = vec![Seen::default(); self.layout.headers.len()];
        while let Some((_, flaw)) = self.next_record(&mut scanner, &mut texts, &mut cells)? {
            if flaw.is_none() {
                for (seen, cell) in columns.iter_mut().zip(&cells) {
                    seen.add(cell.kind, texts.get(*cell));
                }
            }
            texts.clear();
        }
        for (header, seen) in self.layout.headers.iter().zip(columns) {
            if !seen.is_empty()
                && let Some(shape) = fields.entry(&header.key)
            {
                shape.value = seen;
            }
        }
        Ok(())
    }

    fn shred(self: Box<Self>, plan: &Plan, emit: &mut Emit) -> Result<(), Stop> {
        let bytes = self.piece.text()?;
        let mut scanner = Scanner::new(bytes, self.layout.dialect);
        let headers = &self.layout.headers;
        let route = |key| plan.root.find(key, &mut 0);
        let routes: Vec<Option<&Route>> = headers.iter().map(|header| route(&header.key)).collect();
        let mut cells = Vec::new();
        let mut batch = Batch::new(plan, bytes);
        while let Some((record, flaw)) =
            self.next_record(&mut scanner, &mut batch.texts, &mut cells)?
        {
            batch.start_record(record.start..record.end);
            if let Some(flaw) = flaw {
                batch.reject_record(flaw);
            } else {
                for (route, cell) in routes.iter().zip(&cells) {
                    match route {
                        Some(Route::Value(column)) => batch.push(0, *column, *cell),
                        _ if cell.is_null() => {}
                        Some(route) => batch.misplaced(route, 0, *cell)?,
                        None => return Err(Stop::Outgrown),
                    }
                }
            }
            if batch.is_full() {
                emit(std::mem::replace(&mut batch, Batch::new(plan, bytes)))?;
            }
        }
        emit(batch)
    }
}
