//! A project in a temporary folder.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType as Arrow, Field, Schema, TimeUnit};
use iceberg::spec::{FormatVersion, Manifest, ManifestList, TableMetadata};
use jiff::Timestamp;
use parquet::arrow::{ArrowWriter, PARQUET_FIELD_ID_META_KEY};
use parquet::file::properties::WriterProperties;
use sluss_lake::{
    Catalogued, RowSink, StoredTable, TableChange, Value, query, table_folder, write_table,
};
use sluss_platform::{Platform, local};
use sluss_spec::contract::{Column, Table};
use sluss_spec::definitions::Settings;
use sluss_spec::records::{DataFile, LiveFile, TableEntry, Zone};
use sluss_spec::{DataType, Error, ErrorKind, Name, Result};
use tempfile::TempDir;

pub struct Project {
    pub platform: Platform,
    pub tables: Vec<Catalogued>,
    pub now: Timestamp,
    pub folder: PathBuf,
    pub parent: Arc<TempDir>,
}

#[derive(PartialEq)]
pub enum WriteMode {
    Append,
    Overwrite,
}

pub fn shop() -> Name {
    "shop".parse().unwrap()
}

/// Each column is an id, a name and a type.
pub fn table(name: &str, columns: &[(i32, &str, &str)]) -> Table {
    let columns = (columns.iter())
        .map(|&(id, name, data_type)| Column::new(id, name, data_type.parse().unwrap()));
    Table {
        name: name.to_owned(),
        columns: columns.collect(),
    }
}

pub fn orders() -> Table {
    table(
        "orders",
        &[(101, "item", "Varchar"), (2, "__row", "Integer")],
    )
}

impl Project {
    pub fn new() -> Self {
        Self::at(Arc::new(TempDir::new().unwrap()), "project")
    }

    pub fn at(parent: Arc<TempDir>, name: &str) -> Self {
        let folder = parent.path().join(name);
        fs::create_dir_all(&folder).unwrap();
        Self {
            platform: local::open(&folder, &Settings::default()).unwrap(),
            tables: Vec::new(),
            now: "2027-01-02T03:04:05Z".parse().unwrap(),
            folder,
            parent,
        }
    }

    pub fn with_orders() -> Self {
        let mut project = Self::new();
        project.append(&orders(), &["tea|1", "jam|2", "tea|3"]);
        project
    }

    /// A file with two rows to a row group. `|` parts a row's values, and `NULL` is NULL.
    pub fn file(&self, table: &Table, rows: &[&str]) -> DataFile {
        let (fields, arrays): (Vec<_>, Vec<_>) = (table.columns.iter().enumerate())
            .map(|(index, column)| {
                let cells = rows.iter().map(|row| row.split('|').nth(index));
                arrow_column(column, cells.map(|c| c.filter(|&c| c != "NULL")).collect())
            })
            .unzip();
        let batch = RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays).unwrap();
        let properties = WriterProperties::builder().set_max_row_group_row_count(Some(2));
        let mut writer =
            ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
        writer.write(&batch).unwrap();
        let bytes = writer.into_inner().unwrap();

        let folder = table_folder(&shop(), &table.name);
        let at = Zone::Published.at(format!("{folder}/data/{}.parquet", uuid::Uuid::new_v4()));
        self.platform.objects.put(&at, &bytes).unwrap();
        DataFile {
            at,
            rows: rows.len() as u64,
            bytes: bytes.len() as u64,
        }
    }

    pub fn append(&mut self, table: &Table, rows: &[&str]) -> TableEntry {
        self.commit(table, WriteMode::Append, rows).unwrap()
    }

    pub fn overwrite(&mut self, table: &Table, rows: &[&str]) -> TableEntry {
        self.commit(table, WriteMode::Overwrite, rows).unwrap()
    }

    pub fn commit(&mut self, table: &Table, mode: WriteMode, rows: &[&str]) -> Result<TableEntry> {
        let mut files = if mode == WriteMode::Append {
            self.files(table)
        } else {
            Vec::new()
        };
        files.extend((!rows.is_empty()).then(|| LiveFile::of_delivery(self.file(table, rows), 1)));
        self.write(table, &files)
    }

    pub fn files(&self, table: &Table) -> Vec<LiveFile> {
        let found = self.tables.iter().find(|t| t.entry.name == table.name);
        let open = |found| StoredTable::open(&*self.platform.objects, found).unwrap();
        found.map_or(Vec::new(), |found| open(&found.entry).files().unwrap())
    }

    pub fn write(&mut self, table: &Table, files: &[LiveFile]) -> Result<TableEntry> {
        let previous = self.tables.iter().find(|t| t.entry.name == table.name);
        let previous = previous.map(|previous| &previous.entry);
        let change = TableChange {
            table,
            files,
            is_compaction: false,
        };
        let entry = write_table(&*self.platform.objects, &shop(), previous, change, self.now)?;
        self.tables.retain(|t| t.entry.name != table.name);
        self.tables.push(Catalogued {
            system: shop(),
            entry: entry.clone(),
        });
        Ok(entry)
    }

    pub fn metadata(&self, entry: &TableEntry) -> TableMetadata {
        serde_json::from_slice(&self.platform.objects.get(&entry.metadata).unwrap()).unwrap()
    }

    /// Follows the URLs, as another engine would.
    pub fn manifests(&self, entry: &TableEntry) -> Vec<Manifest> {
        let read = |url: &str| fs::read(url.strip_prefix("file://").unwrap()).unwrap();
        let metadata = self.metadata(entry);
        let list = read(metadata.current_snapshot().unwrap().manifest_list());
        let list = ManifestList::parse_with_version(&list, FormatVersion::V2).unwrap();
        (list.entries().iter())
            .map(|file| Manifest::parse_avro(&read(&file.manifest_path)).unwrap())
            .collect()
    }

    pub fn query(&self, sql: &str) -> Result<Answer> {
        let mut answer = Answer::default();
        query(&self.platform, &self.tables, sql, &mut answer)?;
        Ok(answer)
    }

    /// Written as for [`Self::file`].
    pub fn rows(&self, sql: &str) -> Vec<String> {
        let answer = self.query(sql).unwrap_or_else(|e| panic!("{sql}: {e}"));
        let cell = |value: Value| match value {
            Value::Null => "NULL".to_owned(),
            Value::Boolean(value) => value.to_string(),
            Value::Number(text) | Value::Text(text) | Value::Nested(text) => text,
        };
        let line = |row: Vec<Value>| Vec::from_iter(row.into_iter().map(cell)).join("|");
        answer.rows.into_iter().map(line).collect()
    }

    pub fn refusal(&self, sql: &str) -> Error {
        let error = self.query(sql).expect_err(sql);
        assert_eq!(error.kind, ErrorKind::Refused, "{sql}: {error}");
        assert!(!error.hints.is_empty(), "{sql}: {error}");
        error
    }
}

fn arrow_column(column: &Column, cells: StringArray) -> (Field, ArrayRef) {
    let arrow_type = match column.data_type {
        DataType::Varchar(_) | DataType::Time | DataType::Json => Arrow::Utf8,
        DataType::Integer => Arrow::Int64,
        DataType::Decimal { precision, scale } => Arrow::Decimal128(precision, scale as i8),
        DataType::Float => Arrow::Float64,
        DataType::Boolean => Arrow::Boolean,
        DataType::Date => Arrow::Date32,
        DataType::Timestamp => Arrow::Timestamp(TimeUnit::Microsecond, None),
        DataType::TimestampTz => Arrow::Timestamp(TimeUnit::Microsecond, Some("+00:00".into())),
        DataType::Binary => Arrow::Binary,
    };
    let strict = CastOptions {
        safe: false,
        ..CastOptions::default()
    };
    let array = cast_with_options(&cells, &arrow_type, &strict).unwrap();
    let id = HashMap::from([(PARQUET_FIELD_ID_META_KEY.to_owned(), column.id.to_string())]);
    (
        Field::new(&column.name, arrow_type, true).with_metadata(id),
        array,
    )
}

#[derive(Debug, Default)]
pub struct Answer {
    pub names: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

impl RowSink for Answer {
    fn columns(&mut self, names: &[String]) -> Result<()> {
        self.names = names.to_vec();
        Ok(())
    }

    fn row(&mut self, values: &[Value]) -> Result<()> {
        self.rows.push(values.to_vec());
        Ok(())
    }
}
