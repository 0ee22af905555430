//! Reads some columns of a row group, and fetches little else.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, new_null_array};
use arrow::compute::cast;
use arrow::datatypes::{Field, Schema};
use bytes::{Buf, Bytes};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{
    FooterTail, ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData,
};
use parquet::file::reader::{ChunkReader, Length};
use sluss_platform::{Object, Objects};
use sluss_spec::contract::Column;
use sluss_spec::records::Location;
use sluss_spec::{Context, Error, Result};

use crate::columns::{arrow_fault, arrow_type};

/// Fetching this much takes about as long as starting another request.
const LONGEST_GAP_BYTES: u64 = 1 << 20;
/// The end of a file is fetched in one request, which for a small file is all of it.
const TAIL_BYTES: u64 = 256 << 10;

struct File {
    object: Arc<dyn Object>,
    tail: (u64, Bytes),
    metadata: ArrowReaderMetadata,
    /// The index of the column with each field id.
    indexes: HashMap<i32, usize>,
}

/// A row group. Sluss writes none that is too large to hold.
#[derive(Clone)]
pub struct StoredGroup {
    file: Arc<File>,
    index: usize,
    /// The places of its rows in the file.
    pub positions: Range<u64>,
}

pub fn row_groups(objects: &dyn Objects, at: &Location) -> Result<Vec<StoredGroup>> {
    let file = Arc::new(File::open(objects.open(at)?).within(|| format!("reading {at}"))?);
    let mut end = 0;
    let groups = file.metadata.metadata().row_groups().iter().enumerate();
    let group = |(index, metadata): (usize, &RowGroupMetaData)| {
        let start = end;
        end += metadata.num_rows().unsigned_abs();
        StoredGroup {
            file: file.clone(),
            index,
            positions: start..end,
        }
    };
    Ok(groups.map(group).collect())
}

impl File {
    fn open(object: Arc<dyn Object>) -> Result<Self> {
        let size = object.info().bytes;
        let start = size.saturating_sub(TAIL_BYTES);
        let tail = (start, object.read_range(start..size)?);
        let before = |end: u64, length: usize| match end.checked_sub(length as u64) {
            Some(start) => fetch(object.as_ref(), &tail, start..end),
            None => Err(Error::internal("the Parquet file is cut short")),
        };
        let last = before(size, FOOTER_SIZE)?;
        let last = FooterTail::try_from(&last[..]).map_err(Error::internal)?;
        let footer = before(size - FOOTER_SIZE as u64, last.metadata_length())?;
        let footer = ParquetMetaDataReader::decode_metadata(&footer).map_err(Error::internal)?;
        let columns = footer.file_metadata().schema_descr().columns().iter();
        let indexes = (columns.map(|column| column.self_type().get_basic_info()))
            .zip(0..)
            .filter(|(info, _)| info.has_id())
            .map(|(info, index)| (info.id(), index))
            .collect();
        let metadata = ArrowReaderMetadata::try_new(Arc::new(footer), ArrowReaderOptions::new());
        Ok(Self {
            object,
            tail,
            metadata: metadata.map_err(Error::internal)?,
            indexes,
        })
    }
}

fn fetch(object: &dyn Object, (start, tail): &(u64, Bytes), range: Range<u64>) -> Result<Bytes> {
    match range.start.checked_sub(*start) {
        Some(offset) if range.end - start <= tail.len() as u64 => {
            Ok(tail.slice(offset as usize..(range.end - start) as usize))
        }
        _ => object.read_range(range),
    }
}

impl StoredGroup {
    /// That of the whole file.
    pub fn footer(&self) -> &ParquetMetaData {
        self.file.metadata.metadata()
    }

    pub fn rows(&self) -> u64 {
        self.positions.end - self.positions.start
    }

    /// About how much memory all its columns take.
    pub fn decoded_bytes(&self) -> u64 {
        let columns = self.footer().row_group(self.index).columns().iter();
        let texts = columns.map(|column| column.unencoded_byte_array_data_bytes().unwrap_or(0));
        texts
            .map(|bytes| bytes.unsigned_abs() + 8 * self.rows())
            .sum()
    }

    /// A column that the file lacks is NULL, and one that has been widened since is widened.
    pub fn read(&self, columns: &[Column]) -> Result<RecordBatch> {
        let index_of = |column: &Column| self.file.indexes.get(&column.id).copied();
        let mut indexes: Vec<usize> = columns.iter().filter_map(index_of).collect();
        indexes.sort_unstable();
        indexes.dedup();
        let stored =
            (self.decode(&indexes)).within(|| format!("reading {}", self.file.object.info().at))?;

        let rows = self.rows() as usize;
        let (mut fields, mut arrays) = (Vec::new(), Vec::new());
        for column in columns {
            let data_type = arrow_type(column.data_type);
            let place = index_of(column).and_then(|index| indexes.binary_search(&index).ok());
            arrays.push(match place {
                Some(place) => cast(&stored[place], &data_type).map_err(arrow_fault)?,
                None => new_null_array(&data_type, rows),
            });
            fields.push(Field::new(&column.name, data_type, true));
        }
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &options)
            .map_err(arrow_fault)
    }

    fn decode(&self, indexes: &[usize]) -> Result<Vec<ArrayRef>> {
        let metadata = &self.file.metadata;
        let mask = ProjectionMask::leaves(metadata.parquet_schema(), indexes.iter().copied());
        let fetched = self.fetch_columns(indexes)?;
        let mut reader =
            ParquetRecordBatchReaderBuilder::new_with_metadata(fetched, metadata.clone())
                .with_row_groups(vec![self.index])
                .with_projection(mask)
                .with_batch_size(self.rows() as usize)
                .build()
                .map_err(Error::internal)?;
        match reader.next().transpose().map_err(arrow_fault)? {
            Some(batch) if batch.num_rows() as u64 == self.rows() => Ok(batch.into_parts().1),
            _ => Err(Error::internal("a row group is cut short")),
        }
    }

    fn fetch_columns(&self, indexes: &[usize]) -> Result<Fetched> {
        let group = self.footer().row_group(self.index);
        let mut ranges: Vec<Range<u64>> = Vec::new();
        for (start, length) in indexes
            .iter()
            .map(|index| group.column(*index).byte_range())
        {
            match ranges.last_mut() {
                Some(last) if (last.end..=last.end + LONGEST_GAP_BYTES).contains(&start) => {
                    last.end = start + length
                }
                _ => ranges.push(start..start + length),
            }
        }
        let File { object, tail, .. } = self.file.as_ref();
        let window = |range: Range<u64>| Ok((range.start, fetch(object.as_ref(), tail, range)?));
        Ok(Fetched {
            size: object.info().bytes,
            windows: ranges.into_iter().map(window).collect::<Result<_>>()?,
        })
    }
}

/// Parts of a file, each with where it starts.
struct Fetched {
    size: u64,
    windows: Vec<(u64, Bytes)>,
}

impl Fetched {
    fn from(&self, start: u64, least: usize) -> ParquetResult<Bytes> {
        let within = |(first, bytes): &(u64, Bytes)| {
            let offset = start.checked_sub(*first)? as usize;
            (offset + least <= bytes.len()).then(|| bytes.slice(offset..))
        };
        (self.windows.iter().find_map(within))
            .ok_or_else(|| ParquetError::EOF("a page is outside its column".to_owned()))
    }
}

impl Length for Fetched {
    fn len(&self) -> u64 {
        self.size
    }
}

impl ChunkReader for Fetched {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> ParquetResult<Self::T> {
        Ok(self.from(start, 1)?.reader())
    }

    fn get_bytes(&self, start: u64, length: usize) -> ParquetResult<Bytes> {
        Ok(self.from(start, length)?.slice(..length))
    }
}
