//! The Parquet files that exports write to Landing.
//!
//! Beside the source's columns they carry the technical ones, and each column's metadata says what
//! Arrow cannot: its name in the source, its Sluss type, its place in the key and its comment.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::iter::repeat_n;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray, TimestampMicrosecondArray};
use arrow::datatypes::{Field, Schema, SchemaRef};
use jiff::Timestamp;
use parquet::arrow::ArrowWriter;
use serde::{Deserialize, Serialize};
use sluss_platform::{ObjectInfo, Upload};
use sluss_spec::contract::Technical;
use sluss_spec::{DataType, Result};

use crate::checksum::{self, checksums};
use crate::columns::{UTC, arrow_fault, arrow_type, bytes_of};
use crate::parquet::{write_error, writer_properties};

/// In a column's metadata: its [`ExtractColumn`]. Technical columns have none.
pub(crate) const COLUMN_METADATA: &str = "sluss.column";
/// A technical column: for a row with [`Unfit`] values, a JSON object of their names and texts.
pub(crate) const UNFIT: &str = "__unfit";
const ROW_GROUP_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ExtractColumn {
    pub name: String,
    /// `None` for numbers of no stated scale. They come as text, and their type is inferred.
    pub data_type: Option<DataType>,
    /// The place in the source's primary key, from 1, or 0.
    pub key_order: u32,
    pub description: Option<String>,
}

/// What the technical columns say about every row of a run.
#[derive(Clone, Debug)]
pub struct Stamp {
    pub scheduled_at: Timestamp,
    pub exported_at: Timestamp,
    pub service: Option<String>,
}

/// A value that its column's type has no counterpart for, such as `infinity`. Its cell is NULL, Raw
/// keeps the text, and validation rejects the row by name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unfit {
    /// Within the batch.
    pub row: usize,
    pub column: usize,
    pub text: String,
}

/// Writes one part of an export.
pub struct ExtractWriter {
    writer: ArrowWriter<Box<dyn Upload>>,
    schema: SchemaRef,
    names: Vec<String>,
    stamp: Stamp,
    row_group_bytes: usize,
}

impl ExtractWriter {
    pub fn new(upload: Box<dyn Upload>, columns: &[ExtractColumn], stamp: Stamp) -> Result<Self> {
        let schema = Arc::new(schema(columns, &stamp)?);
        let properties = writer_properties(&schema);
        Ok(Self {
            writer: ArrowWriter::try_new(upload, schema.clone(), Some(properties))
                .map_err(write_error)?,
            schema,
            names: columns.iter().map(|column| column.name.clone()).collect(),
            stamp,
            row_group_bytes: 0,
        })
    }

    /// Takes an array of [`arrow_type`] for each column. Batches of about a megabyte are fastest.
    pub fn write(&mut self, rows: usize, mut arrays: Vec<ArrayRef>, unfit: &[Unfit]) -> Result<()> {
        let time = |at: Timestamp| {
            let times = TimestampMicrosecondArray::from_value(at.as_microsecond(), rows);
            Arc::new(times.with_timezone(UTC))
        };
        // The texts of unfit values count toward the checksum.
        arrays.push(Arc::new(self.unfit_column(rows, unfit)?));
        arrays.push(Arc::new(checksums(&arrays, rows)?));
        arrays.push(time(self.stamp.scheduled_at));
        arrays.push(time(self.stamp.exported_at));
        if let Some(service) = &self.stamp.service {
            arrays.push(Arc::new(StringArray::from_iter_values(repeat_n(
                service, rows,
            ))));
        }
        self.row_group_bytes += arrays.iter().map(|array| bytes_of(array)).sum::<usize>();
        let batch = RecordBatch::try_new(self.schema.clone(), arrays).map_err(arrow_fault)?;
        self.writer.write(&batch).map_err(write_error)?;
        if self.row_group_bytes >= ROW_GROUP_BYTES {
            self.row_group_bytes = 0;
            self.writer.flush().map_err(write_error)?;
        }
        Ok(())
    }

    /// The size of the part so far.
    pub fn bytes_written(&self) -> u64 {
        self.writer.bytes_written() as u64
    }

    pub fn finish(self) -> Result<ObjectInfo> {
        self.writer.into_inner().map_err(write_error)?.finish()
    }

    fn unfit_column(&self, rows: usize, unfit: &[Unfit]) -> Result<StringArray> {
        if unfit.is_empty() {
            return Ok(StringArray::new_null(rows));
        }
        let mut by_row = vec![BTreeMap::new(); rows];
        for value in unfit {
            by_row[value.row].insert(&self.names[value.column], &value.text);
        }
        let as_json = |values: &BTreeMap<_, _>| {
            (!values.is_empty())
                .then(|| serde_json::to_string(values))
                .transpose()
        };
        Ok(by_row.iter().map(as_json).collect::<Result<_, _>>()?)
    }
}

fn schema(columns: &[ExtractColumn], stamp: &Stamp) -> Result<Schema> {
    let mut added = vec![
        Technical::Checksum,
        Technical::ScheduledAt,
        Technical::ExportedAt,
    ];
    added.extend(stamp.service.as_ref().map(|_| Technical::Service));
    let mut technical = vec![(UNFIT, DataType::Json)];
    technical.extend(
        added
            .iter()
            .map(|column| (column.name(), column.data_type())),
    );
    let mut taken: HashSet<String> = technical.iter().map(|(name, _)| name.to_string()).collect();
    let mut fields = Vec::new();
    for column in columns {
        let mut name = column.name.clone();
        while !taken.insert(name.clone()) {
            name.push('_');
        }
        let metadata = [(COLUMN_METADATA.to_owned(), serde_json::to_string(column)?)];
        let data_type = arrow_type(column.data_type.unwrap_or(DataType::TEXT));
        fields.push(Field::new(name, data_type, true).with_metadata(metadata.into()));
    }
    for (name, data_type) in technical {
        fields.push(Field::new(name, arrow_type(data_type), true));
    }
    let recipe = ("sluss.checksum".to_owned(), checksum::RECIPE.to_owned());
    Ok(Schema::new_with_metadata(fields, HashMap::from([recipe])))
}
