//! Position deletes. A data file has at most one file of them, which names all its dead rows.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use arrow::datatypes::{DataType as ArrowType, Field, Schema};
use parquet::arrow::{ArrowWriter, PARQUET_FIELD_ID_META_KEY};
use roaring::RoaringTreemap;
use sluss_formats::stored::{row_groups, write_error, writer_properties};
use sluss_platform::Objects;
use sluss_spec::contract::{Column, Technical};
use sluss_spec::records::{DataFile, LiveFile, Location};
use sluss_spec::{Error, Result};
use uuid::Uuid;

use super::integers;

/// Iceberg reserves these two ids.
pub const DELETE_PATH_ID: i32 = 2_147_483_546;
const DELETE_POSITION_ID: i32 = 2_147_483_545;
const BATCH_ROWS: usize = 8192;

pub fn dead_positions(objects: &dyn Objects, file: &LiveFile) -> Result<RoaringTreemap> {
    let mut dead = RoaringTreemap::new();
    let Some(deletes) = &file.deletes else {
        return Ok(dead);
    };
    let position = [Column {
        id: DELETE_POSITION_ID,
        ..Technical::Row.column()
    }];
    for group in row_groups(objects, &deletes.at)? {
        let batch = group.read(&position)?;
        (dead.append(
            integers(&batch, 0)
                .iter()
                .map(|position| position.unsigned_abs()),
        ))
        .map_err(Error::internal)?;
    }
    Ok(dead)
}

/// Writes them beside the data file.
pub fn write_deletes(
    objects: &dyn Objects,
    data: &Location,
    dead: &RoaringTreemap,
) -> Result<DataFile> {
    let field = |name: &str, data_type, id: i32| {
        let id = [(PARQUET_FIELD_ID_META_KEY.to_owned(), id.to_string())];
        Field::new(name, data_type, false).with_metadata(id.into())
    };
    let schema = Arc::new(Schema::new(vec![
        field("file_path", ArrowType::Utf8, DELETE_PATH_ID),
        field("pos", ArrowType::Int64, DELETE_POSITION_ID),
    ]));
    let stem = data.key.trim_end_matches(".parquet");
    let at = (data.zone).at(format!(
        "{stem}-deletes-{}.parquet",
        Uuid::new_v4().simple()
    ));
    let properties = Some(writer_properties(&schema));
    let mut writer = ArrowWriter::try_new(objects.create(&at)?, schema.clone(), properties)
        .map_err(write_error)?;

    let url = objects.url(data);
    let most = BATCH_ROWS.min(dead.len() as usize);
    let paths: ArrayRef = Arc::new(StringArray::from_iter_values(std::iter::repeat_n(
        &url, most,
    )));
    let mut positions = dead.iter().map(u64::cast_signed).peekable();
    while positions.peek().is_some() {
        let some: Vec<i64> = positions.by_ref().take(BATCH_ROWS).collect();
        let columns = vec![paths.slice(0, some.len()), Arc::new(Int64Array::from(some))];
        let batch = RecordBatch::try_new(schema.clone(), columns).map_err(Error::internal)?;
        writer.write(&batch).map_err(write_error)?;
    }
    Ok(DataFile {
        at,
        rows: dead.len(),
        bytes: writer.into_inner().map_err(write_error)?.finish()?.bytes,
    })
}
