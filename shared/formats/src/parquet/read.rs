//! Opens Parquet files as chunks.

use std::sync::Arc;

use arrow::array::RecordBatch;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use sluss_platform::{Object, Progress};
use sluss_spec::Result;

use super::bytes::ObjectBytes;
use super::int96;
use super::walk::Records;
use crate::infer::Fields;
use crate::input::{Chunk, Chunks, Emit, Extent, Input, Opened, Survey};
use crate::validate::{Plan, Stop};

const BATCH_BYTES: u64 = 1 << 20;
const MOST_BATCH_ROWS: u64 = 8192;
const CHUNK_BYTES: usize = 16 << 20;

/// A row group of an extract. Its columns are encoded as Trusted's are, so those that validation
/// leaves unchanged can be copied as they are.
pub struct StoredRowGroup {
    pub(super) bytes: ObjectBytes,
    pub(super) metadata: RowGroupMetaData,
}

impl StoredRowGroup {
    pub fn rows(&self) -> usize {
        self.metadata.num_rows() as usize
    }
}

type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

struct File {
    bytes: ObjectBytes,
    metadata: ArrowReaderMetadata,
}

pub fn open<'a>(input: &Input, progress: &'a dyn Progress) -> Result<Opened<'a>> {
    let mut survey = Survey::default();
    let mut rows = 0;
    let mut chunks: Vec<Chunks> = Vec::new();
    for part in &input.parts {
        let file = File::open(part.clone())?;
        // The schema counts also when there are no rows.
        let columns = Records::of(
            &RecordBatch::new_empty(file.metadata.schema().clone()),
            input.is_extract,
        )?;
        columns.survey(&mut survey.fields);
        survey.technical.extend(columns.technical());
        rows += file
            .metadata
            .metadata()
            .file_metadata()
            .num_rows()
            .unsigned_abs();
        chunks.push(if input.is_extract {
            file.row_groups(progress)
        } else {
            file.decoded(progress)?
        });
    }
    progress.start(rows);
    let chunks = Box::new(chunks.into_iter().flatten());
    Ok(Opened { survey, chunks })
}

impl File {
    fn open(object: Arc<dyn Object>) -> Result<Self> {
        let bytes = ObjectBytes::new(object);
        let metadata = bytes.reading(|| {
            let metadata = ArrowReaderMetadata::load(&bytes, ArrowReaderOptions::new())?;
            int96::with_exact_units(&bytes, metadata)
        })?;
        Ok(Self { bytes, metadata })
    }

    /// An extract's row groups are small, so each is a chunk, decoded by the core that takes it.
    fn row_groups(self, progress: &dyn Progress) -> Chunks<'_> {
        let count = self.metadata.metadata().num_row_groups();
        Box::new((0..count).map(move |index| {
            let metadata = self.metadata.metadata().row_group(index).clone();
            let ranges = || {
                metadata
                    .columns()
                    .iter()
                    .map(ColumnChunkMetaData::byte_range)
            };
            let start = ranges().map(|(start, _)| start).min().unwrap_or(0);
            let end = ranges()
                .map(|(start, length)| start + length)
                .max()
                .unwrap_or(0);
            let bytes = self.bytes.with_window(start..end)?;
            progress.advance(metadata.num_rows().unsigned_abs());
            Ok(Box::new(ParquetChunk {
                batches: self.batches(&bytes, index)?,
                stored: Some(Arc::new(StoredRowGroup { bytes, metadata })),
            }) as Box<dyn Chunk>)
        }))
    }

    /// Other writers' row groups can be of any size, so they are decoded first and then cut.
    fn decoded(self, progress: &dyn Progress) -> Result<Chunks<'_>> {
        let count = self.metadata.metadata().num_row_groups();
        let mut batches = (0..count).flat_map(move |index| {
            self.batches(&self.bytes, index)
                .unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
        });
        Ok(Box::new(std::iter::from_fn(move || {
            let (mut chunk, mut bytes) = (Vec::new(), 0);
            while bytes < CHUNK_BYTES
                && let Some(batch) = batches.next()
            {
                let batch = match batch {
                    Ok(batch) => batch,
                    Err(error) => return Some(Err(error)),
                };
                progress.advance(batch.num_rows() as u64);
                bytes += batch.get_array_memory_size();
                chunk.push(Ok(batch));
            }
            let is_empty = chunk.is_empty();
            let batches = Box::new(chunk.into_iter());
            (!is_empty).then(|| {
                Ok(Box::new(ParquetChunk {
                    batches,
                    stored: None,
                }) as Box<dyn Chunk>)
            })
        })))
    }

    fn batches(&self, bytes: &ObjectBytes, row_group: usize) -> Result<Batches> {
        let rows = batch_rows(self.metadata.metadata().row_group(row_group));
        let mut reader = bytes.reading(|| {
            ParquetRecordBatchReaderBuilder::new_with_metadata(bytes.clone(), self.metadata.clone())
                .with_row_groups(vec![row_group])
                .with_batch_size(rows)
                .build()
        })?;
        let bytes = bytes.clone();
        Ok(Box::new(std::iter::from_fn(move || {
            bytes.reading(|| reader.next().transpose()).transpose()
        })))
    }
}

/// As many rows as take about [`BATCH_BYTES`] once decoded.
fn batch_rows(row_group: &RowGroupMetaData) -> usize {
    let decoded_bytes = |column: &ColumnChunkMetaData| {
        let texts = column.unencoded_byte_array_data_bytes().unwrap_or(0);
        let bytes = texts
            .max(column.uncompressed_size())
            .max(column.num_values().saturating_mul(4));
        bytes.unsigned_abs()
    };
    let bytes = row_group
        .columns()
        .iter()
        .map(decoded_bytes)
        .fold(1, u64::saturating_add);
    let rows = BATCH_BYTES.saturating_mul(row_group.num_rows().unsigned_abs()) / bytes;
    rows.clamp(1, MOST_BATCH_ROWS) as usize
}

struct ParquetChunk {
    batches: Batches,
    /// Set for an extract.
    stored: Option<Arc<StoredRowGroup>>,
}

impl Chunk for ParquetChunk {
    fn survey(self: Box<Self>, extent: Extent, fields: &mut Fields) -> Result<()> {
        let most = if extent == Extent::Sample {
            1
        } else {
            usize::MAX
        };
        for batch in self.batches.take(most) {
            Records::of(&batch?, self.stored.is_some())?.survey(fields);
        }
        Ok(())
    }

    fn shred(self: Box<Self>, plan: &Plan, emit: &mut Emit) -> Result<(), Stop> {
        for batch in self.batches {
            let records = Records::of(&batch?, self.stored.is_some())?;
            emit(records.shred(plan, self.stored.clone())?)?;
        }
        Ok(())
    }
}
