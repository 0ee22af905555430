//! The JSON reader. Numbers stay text until they are cast, so none passes through a float.

mod shred;
mod split;
mod survey;

use std::ops::Range;

use jiter::{Jiter, JiterError, Peek};
use sluss_spec::{Error, Result, limits};

use crate::cells::{Cell, Kind, Texts};
use crate::infer::Fields;
use crate::input::text::{Piece, TextStream};
use crate::input::{Chunk, Chunks, Emit, Extent, Next, Opened, Position, Survey};
use crate::validate::{Batch, Plan, Stop};
pub use split::Splitter;

pub fn open(mut text: TextStream<'_>, from: Position) -> Result<Opened<'_>> {
    text.seek(from)?;
    let mut splitter = from.splitter;
    let chunks = std::iter::from_fn(move || -> Option<Next> {
        let mut records = Vec::new();
        match text.next_piece(|pending| splitter.cut(&pending, &mut records)) {
            Ok(Some(piece)) => {
                let end = Position {
                    splitter,
                    ..text.position()
                };
                Some(Ok((Box::new(JsonChunk { piece, records }), end)))
            }
            Ok(None) => splitter.finish().err().map(Err),
            Err(error) => Some(Err(error)),
        }
    });
    Ok(Opened {
        survey: Survey::default(),
        chunks: Chunks::new(chunks),
    })
}

pub fn is_valid(text: &[u8]) -> bool {
    let mut parser = Jiter::new(text);
    parser.next_skip().and_then(|()| parser.finish()).is_ok()
}

#[inline(always)]
pub fn kind_of(peek: Peek) -> Kind {
    match peek {
        Peek::String => Kind::Text,
        Peek::Null => Kind::Null,
        Peek::Array | Peek::Object => Kind::Nested,
        _ => Kind::Literal,
    }
}

struct JsonChunk {
    piece: Piece,
    records: Vec<Range<usize>>,
}

impl Chunk for JsonChunk {
    fn count_records(&self) -> Result<u64> {
        Ok(self.records.len() as u64)
    }

    fn survey(self: Box<Self>, _: Extent, fields: &mut Fields) -> Result<()> {
        let bytes = self.piece.text()?;
        let mut texts = Texts::of(bytes);
        for record in &self.records {
            let mut parser = Parser::new(bytes, record.clone());
            survey::record(&mut parser, &mut texts, fields)
                .map_err(|stop| self.at(record, stop.into_error()))?;
            texts.clear();
        }
        Ok(())
    }

    fn shred(self: Box<Self>, plan: &Plan, emit: &mut Emit) -> Result<(), Stop> {
        let bytes = self.piece.text()?;
        let mut batch = Batch::new(plan, bytes);
        for record in &self.records {
            batch.start_record(record.clone());
            let mut parser = Parser::new(bytes, record.clone());
            shred::record(&mut parser, plan, &mut batch).map_err(|stop| match stop {
                Stop::Failed(error) => self.at(record, *error).into(),
                outgrown => outgrown,
            })?;
            if batch.is_full() {
                emit(std::mem::replace(&mut batch, Batch::new(plan, bytes)))?;
            }
        }
        emit(batch)
    }
}

impl JsonChunk {
    fn at(&self, record: &Range<usize>, error: Error) -> Error {
        error.within(self.piece.line_of(record.start))
    }
}

/// Walks one record, which the splitter has found to be well formed.
struct Parser<'a> {
    jiter: Jiter<'a>,
    /// Where the record starts in the chunk.
    start: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn new(chunk: &'a [u8], record: Range<usize>) -> Self {
        Self {
            start: record.start,
            jiter: Jiter::new(&chunk[record]).with_allow_inf_nan(),
            depth: 0,
        }
    }

    fn descend(&mut self) -> Result<(), Stop> {
        self.depth += 1;
        if self.depth > limits::NESTING {
            return Err(too_deep().into());
        }
        Ok(())
    }

    /// Takes the next value whole.
    #[inline(always)]
    fn cell(&mut self, peek: Peek, texts: &mut Texts) -> Result<Cell, Stop> {
        let from = self.jiter.current_index();
        let kind = kind_of(peek);
        self.jiter.known_skip(peek)?;
        let written = self.jiter.slice_to_current(from);
        let (start, end) = (self.start + from, self.start + from + written.len());
        match kind {
            Kind::Text if written.contains(&b'\\') => {
                Ok(texts.keep_text(kind, Jiter::new(written).next_str()?))
            }
            Kind::Text => Ok(Cell::at(start + 1, end - 1, kind)),
            Kind::Nested if self.depth + depth_of(written) > limits::NESTING => {
                Err(too_deep().into())
            }
            _ => Ok(Cell::at(start, end, kind)),
        }
    }
}

impl From<JiterError> for Stop {
    fn from(error: JiterError) -> Self {
        Error::data(format!("the JSON is broken: {}", error.error_type)).into()
    }
}

fn depth_of(json: &[u8]) -> usize {
    let (mut depth, mut deepest, mut in_text) = (0, 0, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_text = !in_text,
            b'\\' => drop(bytes.next()),
            b'{' | b'[' if !in_text => depth += 1,
            b'}' | b']' if !in_text => depth -= 1,
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

pub fn too_deep() -> Error {
    Error::data(format!(
        "a record is nested past the limit of {} levels",
        limits::NESTING
    ))
    .remedy("deliver flatter records")
}
