//! Opens a delivery's files as chunks of whole records, which any core can work on.

pub mod gzip;
pub mod text;

use std::collections::BTreeSet;
use std::io::{Cursor, Read};
use std::sync::Arc;

use sluss_platform::{Object, Progress};
use sluss_spec::contract::Technical;
use sluss_spec::definitions::{FileType, Sourcefile};
use sluss_spec::{Error, Result};

use crate::infer::{Fields, Shape};
use crate::validate::{Batch, Plan, Stop};
use crate::{csv, json, parallel, parquet};
use text::TextStream;

/// The files of one delivery.
pub struct Input {
    /// The name as it was delivered.
    pub name: String,
    pub parts: Vec<Arc<dyn Object>>,
    /// The size as it was delivered, which bounds how far a gzip may expand.
    pub delivered_bytes: u64,
    /// Whether one of Sluss's own exports wrote it.
    pub is_extract: bool,
}

pub(crate) trait Chunk: Send {
    /// Notes the keys and values of the records.
    fn survey(self: Box<Self>, extent: Extent, fields: &mut Fields) -> Result<()>;

    /// Sorts the values of the records into the plan's columns, a batch at a time.
    fn shred(self: Box<Self>, plan: &Plan, emit: &mut Emit) -> Result<(), Stop>;
}

pub(crate) type Emit<'a> = dyn FnMut(Batch) -> Result<(), Stop> + 'a;
pub(crate) type Chunks<'a> = Box<dyn Iterator<Item = Result<Box<dyn Chunk>>> + Send + 'a>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    /// The first records.
    Sample,
    Whole,
}

/// What is known of a delivery's content.
#[derive(Default)]
pub(crate) struct Survey {
    pub fields: Fields,
    /// The technical columns that an export has written.
    pub technical: BTreeSet<Technical>,
    pub comma_is_likely: bool,
    pub notices: Vec<String>,
}

pub(crate) struct Opened<'a> {
    /// What a header or schema tells.
    pub survey: Survey,
    pub chunks: Chunks<'a>,
}

/// What the first bytes of a file tell of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Gzip,
    Parquet,
    Zip,
    /// Compressed in a way that Sluss does not read.
    Packed(&'static str),
    Plain,
}

impl Container {
    const HEAD_BYTES: u64 = 8;

    pub fn of(object: &dyn Object) -> Result<Self> {
        let head = object.read_range(0..object.info().bytes.min(Self::HEAD_BYTES))?;
        Ok(Self::of_head(&head))
    }

    fn of_head(head: &[u8]) -> Self {
        match head {
            [0x1f, 0x8b, ..] => Self::Gzip,
            // A header may start with PAR1 too, but does not go on with a control character.
            [b'P', b'A', b'R', b'1', next, ..]
                if next.is_ascii_control() && !next.is_ascii_whitespace() =>
            {
                Self::Parquet
            }
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Self::Packed("zstd"),
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Self::Packed("xz"),
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => Self::Packed("bzip2"),
            _ => Self::Plain,
        }
    }
}

impl Input {
    pub(crate) fn open<'a>(
        &self,
        sourcefile: &Sourcefile,
        progress: &'a dyn Progress,
    ) -> Result<Opened<'a>> {
        progress.start(self.parts.iter().map(|part| part.info().bytes).sum());
        let Some(first) = self.parts.first() else {
            return Err(Error::internal("a delivery has no parts"));
        };
        let container = Container::of(first.as_ref())?;
        if self.is_extract || container == Container::Parquet {
            return parquet::open(self, progress);
        }
        let mut bytes: Box<dyn Read + Send> = Box::new(Watched {
            bytes: first.stream_from(0)?,
            progress,
        });
        if container == Container::Gzip {
            bytes = Box::new(gzip::Expanding::new(bytes, self.delivered_bytes));
        }
        let mut head = Vec::new();
        bytes
            .by_ref()
            .take(Container::HEAD_BYTES)
            .read_to_end(&mut head)?;
        refuse_unless_text(Container::of_head(&head))?;

        let mut text = TextStream::new(
            &head.clone(),
            Box::new(Cursor::new(head).chain(bytes)),
            sourcefile,
        )?;
        match sourcefile
            .file_type
            .map_or_else(|| self.text_type(&mut text), Ok)?
        {
            FileType::Csv => csv::open(text, sourcefile),
            FileType::Json => Ok(json::open(text)),
            FileType::Parquet => Err(Error::data("it is not a Parquet file")
                .remedy("have the file sent again, or mend fileType in the sourcefile")),
        }
    }

    /// The content decides where it is plain to see, and else the name.
    fn text_type(&self, text: &mut TextStream) -> Result<FileType> {
        let head = text
            .head()?
            .iter()
            .filter(|byte| !byte.is_ascii_whitespace());
        let start: Vec<u8> = head.take(16).map(u8::to_ascii_lowercase).collect();
        let name = self.name.to_lowercase();
        let extension = name
            .trim_end_matches(".gz")
            .rsplit('.')
            .next()
            .unwrap_or_default();
        let is_markup = ["<?xml", "<!doctype", "<html"]
            .iter()
            .any(|tag| start.starts_with(tag.as_bytes()));
        if is_markup || (extension == "xml" && start.starts_with(b"<")) {
            return Err(unread("XML or HTML"));
        }
        Ok(match (start.as_slice(), extension) {
            ([b'{', b'"' | b'}', ..] | [b'[', b'{' | b'[' | b'"' | b']', ..], _) => FileType::Json,
            (_, "json" | "jsonl" | "ndjson") => FileType::Json,
            (_, "parquet") => FileType::Parquet,
            _ => FileType::Csv,
        })
    }

    pub(crate) fn survey(
        &self,
        sourcefile: &Sourcefile,
        extent: Extent,
        progress: &dyn Progress,
    ) -> Result<Survey> {
        let Opened {
            mut survey,
            mut chunks,
        } = self.open(sourcefile, progress)?;
        let survey_chunk = |chunk: Box<dyn Chunk>| {
            let mut fields = Fields::default();
            chunk.survey(extent, &mut fields)?;
            Ok(fields)
        };
        let mut merge = |fields| {
            survey.fields.merge(fields);
            survey.fields.prune();
            Ok::<_, Error>(())
        };
        match extent {
            Extent::Whole => parallel::map_in_order(chunks, survey_chunk, merge)?,
            Extent::Sample => chunks
                .next()
                .map_or(Ok(()), |chunk| merge(survey_chunk(chunk?)?))?,
        }
        let has_commas = |shape: &Shape| shape.value.has_decimal_commas();
        survey.comma_is_likely |= survey.fields.shapes.values().any(has_commas);
        Ok(survey)
    }
}

fn refuse_unless_text(container: Container) -> Result<()> {
    match container {
        Container::Plain => Ok(()),
        Container::Zip => Err(unread("a zip archive or a workbook")),
        Container::Gzip => Err(unread("compressed twice")),
        Container::Parquet => Err(unread("a Parquet file inside a gzip")),
        Container::Packed(name) => Err(unread(&format!("compressed with {name}"))),
    }
}

fn unread(what: &str) -> Error {
    Error::data(format!("it is {what}, which Sluss does not read"))
        .remedy("deliver Parquet, or CSV or JSON that is plain or gzipped")
}

struct Watched<'a> {
    bytes: Box<dyn Read + Send>,
    progress: &'a dyn Progress,
}

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.progress.advance(count as u64);
        Ok(count)
    }
}
