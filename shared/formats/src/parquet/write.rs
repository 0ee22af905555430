//! Parquet files with Iceberg field ids, whose row groups are encoded on any core and appended in
//! order.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::AsArray;
use arrow::array::{ArrayRef, Int64Array};
use arrow::datatypes::{DataType as ArrowType, Field, Int64Type, Schema, SchemaRef};
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::arrow::{ArrowSchemaConverter, PARQUET_FIELD_ID_META_KEY};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor};
use sluss_platform::{Objects, Upload};
use sluss_spec::contract::Table;
use sluss_spec::records::{DataFile, Location};
use sluss_spec::{Error, Result};

use super::StoredRowGroup;
use crate::columns::arrow_type;

/// A column with more distinct values than fit here gives its dictionary up early, which saves
/// most of the time that encoding would take.
const DICTIONARY_BYTES: usize = 32 << 10;
const FILE_BYTES: usize = 512 << 20;
/// A file's footer describes each of these, and stays in memory until the file is closed.
const FILE_COLUMN_CHUNKS: usize = 50_000;

/// The settings of every Parquet file that Sluss writes.
pub fn writer_properties(schema: &Schema) -> WriterProperties {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_dictionary_page_size_limit(DICTIONARY_BYTES)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true);
    for field in schema.fields() {
        let is_integral = matches!(
            field.data_type(),
            ArrowType::Int64
                | ArrowType::Date32
                | ArrowType::Timestamp(..)
                | ArrowType::Decimal128(..=18, _)
        );
        if is_integral {
            properties = properties
                .set_column_encoding(field.name().as_str().into(), Encoding::DELTA_BINARY_PACKED);
        }
    }
    properties.build()
}

/// Keeps the kind of an error from the object being written, such as a full disk.
pub fn write_error(error: ParquetError) -> Error {
    match error {
        ParquetError::External(cause) => match cause.downcast::<std::io::Error>() {
            Ok(cause) => Error::from(*cause),
            Err(cause) => Error::internal(cause),
        },
        other => Error::internal(other),
    }
}

/// Where one column of a row group gets its values.
pub enum Source {
    Arrays(Vec<ArrayRef>),
    /// Row numbers of the table with this index, counted from the start of the chunk.
    RowsOf(usize, Vec<ArrayRef>),
    /// The column with this index, copied without decoding.
    Stored(Arc<StoredRowGroup>, usize),
}

pub struct RowGroup {
    rows: u64,
    columns: Vec<EncodedColumn>,
}

enum EncodedColumn {
    Encoded(Box<ArrowColumnChunk>),
    /// Waits to learn how many rows came before the chunk.
    RowsOf(usize, Vec<ArrayRef>),
    Stored(Arc<StoredRowGroup>, usize),
}

/// Encodes row groups of one table.
pub struct Encoder {
    schema: SchemaRef,
    parquet_schema: SchemaDescriptor,
    properties: Arc<WriterProperties>,
    /// One for each column, as a writer reserves a mebibyte and a factory makes all its writers at once.
    factories: Vec<ArrowRowGroupWriterFactory>,
}

impl Encoder {
    pub fn new(table: &Table) -> Result<Self> {
        let fields = table.columns.iter().map(|column| {
            let id = HashMap::from([(PARQUET_FIELD_ID_META_KEY.to_owned(), column.id.to_string())]);
            Field::new(&column.name, arrow_type(column.data_type), true).with_metadata(id)
        });
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let parquet_schema = ArrowSchemaConverter::new()
            .convert(&schema)
            .map_err(write_error)?;
        let properties = Arc::new(writer_properties(&schema));
        let factory = |index| {
            let alone = Arc::new(schema.project(&[index])?);
            let root = ArrowSchemaConverter::new()
                .convert(&alone)?
                .root_schema_ptr();
            let pattern = SerializedFileWriter::new(std::io::sink(), root, properties.clone())?;
            Ok(ArrowRowGroupWriterFactory::new(&pattern, alone))
        };
        let factories: ParquetResult<_> = (0..table.columns.len()).map(factory).collect();
        Ok(Self {
            factories: factories.map_err(write_error)?,
            schema,
            parquet_schema,
            properties,
        })
    }

    /// One row group of these batches, each of which has all the table's columns.
    pub fn encode_batches(&self, batches: &[Vec<ArrayRef>]) -> Result<RowGroup> {
        let rows = batches.iter().map(|columns| columns[0].len()).sum();
        let column = |index: usize| {
            Source::Arrays(
                batches
                    .iter()
                    .map(|columns| columns[index].clone())
                    .collect(),
            )
        };
        self.encode(rows, (0..self.schema.fields().len()).map(column))
    }

    pub(crate) fn encode(
        &self,
        rows: usize,
        sources: impl Iterator<Item = Source>,
    ) -> Result<RowGroup> {
        let column = |(index, source)| match source {
            Source::Arrays(arrays) => self
                .encode_column(index, arrays)
                .map(|chunk| EncodedColumn::Encoded(Box::new(chunk))),
            Source::RowsOf(table, arrays) => Ok(EncodedColumn::RowsOf(table, arrays)),
            Source::Stored(row_group, column) => Ok(EncodedColumn::Stored(row_group, column)),
        };
        let columns: ParquetResult<_> = sources.enumerate().map(column).collect();
        Ok(RowGroup {
            rows: rows as u64,
            columns: columns.map_err(write_error)?,
        })
    }

    fn encode_column(
        &self,
        index: usize,
        arrays: impl IntoIterator<Item = ArrayRef>,
    ) -> ParquetResult<ArrowColumnChunk> {
        let writer = self.factories[index].create_column_writers(0)?.pop();
        let mut writer =
            writer.ok_or_else(|| ParquetError::General("a column has no writer".into()))?;
        for array in arrays {
            for leaf in compute_leaves(self.schema.field(index), &array)? {
                writer.write(&leaf)?;
            }
        }
        writer.close()
    }
}

/// The files of one table, each started when the last is large enough.
pub struct FileSeries<'a> {
    encoder: &'a Encoder,
    objects: &'a dyn Objects,
    /// The files' location, short of a number and the extension.
    stem: Location,
    open: Option<SerializedFileWriter<Box<dyn Upload>>>,
    open_rows: u64,
    files: Vec<DataFile>,
}

impl<'a> FileSeries<'a> {
    pub fn new(encoder: &'a Encoder, objects: &'a dyn Objects, stem: Location) -> Self {
        Self {
            encoder,
            objects,
            stem,
            open: None,
            open_rows: 0,
            files: Vec::new(),
        }
    }

    /// `rows_before` has, for each table, how many rows came before the row group's chunk.
    pub fn append(&mut self, row_group: RowGroup, rows_before: &[u64]) -> Result<()> {
        let mut file = match self.open.take() {
            Some(file) => file,
            None => {
                let upload = self.objects.create(&self.next_location())?;
                let schema = self.encoder.parquet_schema.root_schema_ptr();
                SerializedFileWriter::new(upload, schema, self.encoder.properties.clone())
                    .map_err(write_error)?
            }
        };
        self.open_rows += row_group.rows;
        self.write(&mut file, row_group, rows_before)
            .map_err(write_error)?;
        let column_chunks = file.flushed_row_groups().len() * self.encoder.schema.fields().len();
        if file.bytes_written() >= FILE_BYTES || column_chunks >= FILE_COLUMN_CHUNKS {
            return self.close(file);
        }
        self.open = Some(file);
        Ok(())
    }

    /// A table with no rows has no files.
    pub fn finish(mut self) -> Result<Vec<DataFile>> {
        if let Some(file) = self.open.take() {
            self.close(file)?;
        }
        Ok(self.files)
    }

    fn next_location(&self) -> Location {
        self.stem
            .zone
            .at(format!("{}-{}.parquet", self.stem.key, self.files.len()))
    }

    fn close(&mut self, file: SerializedFileWriter<Box<dyn Upload>>) -> Result<()> {
        let written = file.into_inner().map_err(write_error)?.finish()?;
        self.files.push(DataFile {
            at: self.next_location(),
            rows: std::mem::take(&mut self.open_rows),
            bytes: written.bytes,
        });
        Ok(())
    }

    fn write(
        &self,
        file: &mut SerializedFileWriter<Box<dyn Upload>>,
        row_group: RowGroup,
        rows_before: &[u64],
    ) -> ParquetResult<()> {
        let mut writer = file.next_row_group()?;
        for (index, column) in row_group.columns.into_iter().enumerate() {
            match column {
                EncodedColumn::Encoded(chunk) => chunk.append_to_row_group(&mut writer)?,
                EncodedColumn::RowsOf(table, arrays) => {
                    let before = rows_before[table].cast_signed();
                    let shift = |rows: &ArrayRef| -> ArrayRef {
                        let shifted: Int64Array =
                            rows.as_primitive::<Int64Type>().unary(|row| row + before);
                        Arc::new(shifted)
                    };
                    let chunk = self
                        .encoder
                        .encode_column(index, arrays.iter().map(shift))?;
                    chunk.append_to_row_group(&mut writer)?;
                }
                EncodedColumn::Stored(stored, column) => {
                    let descriptor = self.encoder.parquet_schema.column(index);
                    let metadata = renamed(stored.metadata.column(column), descriptor)?;
                    let closed = ColumnCloseResult {
                        bytes_written: metadata.compressed_size().unsigned_abs(),
                        rows_written: row_group.rows,
                        metadata,
                        bloom_filter: None,
                        column_index: None,
                        offset_index: None,
                    };
                    writer.append_column(&stored.bytes, closed)?;
                }
            }
        }
        writer.close().map(drop)
    }
}

/// The same column chunk under another name and field id.
fn renamed(
    chunk: &ColumnChunkMetaData,
    descriptor: ColumnDescPtr,
) -> ParquetResult<ColumnChunkMetaData> {
    let mut builder = ColumnChunkMetaData::builder(descriptor)
        .set_compression(chunk.compression())
        .set_encodings_mask(*chunk.encodings_mask())
        .set_total_compressed_size(chunk.compressed_size())
        .set_total_uncompressed_size(chunk.uncompressed_size())
        .set_num_values(chunk.num_values())
        .set_data_page_offset(chunk.data_page_offset())
        .set_dictionary_page_offset(chunk.dictionary_page_offset())
        .set_unencoded_byte_array_data_bytes(chunk.unencoded_byte_array_data_bytes());
    if let Some(statistics) = chunk.statistics() {
        builder = builder.set_statistics(statistics.clone());
    }
    builder.build()
}
