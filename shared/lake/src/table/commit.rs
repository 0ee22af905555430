//! Writing the next version of a table.

use iceberg::spec::{self, Schema, Snapshot};
use jiff::Timestamp;
use sluss_platform::Objects;
use sluss_spec::contract::Table;
use sluss_spec::records::{DataFile, TableEntry};
use sluss_spec::{Context, Error, Name, Result, text};
use uuid::Uuid;

use super::folder::{Folder, table_folder};
use super::history::Draft;
use super::manifests::SnapshotWriter;
use super::schema::{retyped_column, schema_of};
use super::summary::summarize;
use super::{StoredTable, metrics};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteMode {
    Append,
    Overwrite,
}

pub struct TableChange<'a> {
    pub table: &'a Table,
    pub mode: WriteMode,
    /// Already in Published, under [`table_folder`].
    pub files: Vec<DataFile>,
}

/// Writes the version of a table that follows `previous`. It only adds objects, so nothing changes
/// for readers until the caller commits the entry.
pub fn write_table(
    objects: &dyn Objects,
    system: &Name,
    previous: Option<&TableEntry>,
    change: TableChange,
    now: Timestamp,
) -> Result<TableEntry> {
    let name = &change.table.name;
    let folder = Folder::new(objects, table_folder(system, name));
    write_version(objects, &folder, previous, &change, now)
        .within(|| format!("writing the table {system}.{name}"))
}

fn write_version(
    objects: &dyn Objects,
    folder: &Folder,
    previous: Option<&TableEntry>,
    change: &TableChange,
    now: Timestamp,
) -> Result<TableEntry> {
    let schema = schema_of(change.table)?;
    let appending = change.mode == WriteMode::Append;
    let previous = previous
        .map(|entry| StoredTable::open(objects, entry))
        .transpose()?;
    if let Some(table) = &previous
        && appending
        && change.files.is_empty()
        && table.folder.url() == folder.url()
        && table.columns() == schema.as_struct().fields()
    {
        return Ok(table.entry.clone());
    }

    let Start { base, mut files } = Start::choose(previous, folder, &schema, change.mode)?;
    for file in &change.files {
        let url = folder.url_of(&file.at)?;
        files.push(metrics::describe(objects, file, url, &schema)?);
    }
    let draft = match &base {
        Some(table) => Draft::after(table, schema)?,
        None => Draft::first(folder, schema)?,
    };
    let parent = (base.as_ref()).and_then(|table| table.metadata.current_snapshot());
    let (summary, rows) = summarize(parent.map(AsRef::as_ref), change.mode, &files)?;

    let writer = SnapshotWriter {
        objects,
        folder,
        schema: draft.schema.clone(),
        id: new_snapshot_id(),
        parent: parent.map(|parent| parent.snapshot_id()),
        sequence_number: parent.map_or(0, |parent| parent.sequence_number()) + 1,
    };
    let mut manifests = match &base {
        Some(table) if appending => writer.carry_over(table)?,
        _ => Vec::new(),
    };
    if !files.is_empty() {
        manifests.push(writer.add(files)?);
    }
    // Iceberg's history must be in order of time, whatever the clock says.
    let earliest = parent.map_or(i64::MIN, |parent| parent.timestamp_ms() + 1);
    let snapshot = Snapshot::builder()
        .with_snapshot_id(writer.id)
        .with_parent_snapshot_id(writer.parent)
        .with_sequence_number(writer.sequence_number)
        .with_timestamp_ms(now.as_millisecond().max(earliest))
        .with_schema_id(writer.schema.schema_id())
        .with_manifest_list(writer.write_list(manifests)?)
        .with_summary(summary)
        .build();
    let metadata = draft.finish(snapshot)?;

    let version = format!("{:05}", writer.sequence_number);
    let at = folder.new_metadata_file(&version, "metadata.json");
    objects.put(&at, &serde_json::to_vec(&metadata)?)?;
    Ok(TableEntry {
        name: change.table.name.clone(),
        rows,
        metadata: at,
    })
}

/// Random and positive.
fn new_snapshot_id() -> i64 {
    let (high, low) = Uuid::new_v4().as_u64_pair();
    ((high ^ low) >> 1).cast_signed()
}

/// What a version takes over from the one before.
#[derive(Default)]
struct Start<'a> {
    /// The table whose history goes on. Without it, the metadata starts afresh.
    base: Option<StoredTable<'a>>,
    /// Files that stay although the history does not.
    files: Vec<spec::DataFile>,
}

impl<'a> Start<'a> {
    fn choose(
        previous: Option<StoredTable<'a>>,
        folder: &Folder,
        schema: &Schema,
        mode: WriteMode,
    ) -> Result<Self> {
        let Some(table) = previous else {
            return Ok(Self::default());
        };
        let retyped = (table.metadata.schemas_iter()).find_map(|old| retyped_column(old, schema));
        let moved = table.folder != *folder;
        match (mode, retyped) {
            (_, None) if !moved => Ok(Self {
                base: Some(table),
                files: Vec::new(),
            }),
            (WriteMode::Overwrite, _) => Ok(Self::default()),
            (WriteMode::Append, None) => Self::after_move(&table, folder),
            (WriteMode::Append, Some(column)) => Err(Error::internal(format!(
                "an append cannot change the type of {}",
                text::quoted(column)
            ))),
        }
    }

    /// Every earlier snapshot points at the old place, so only the files are kept.
    fn after_move(table: &StoredTable, folder: &Folder) -> Result<Self> {
        let mut files = Vec::new();
        for manifest in table.manifests()? {
            for entry in table.live_entries(&manifest)? {
                let url = folder.url_of(&table.folder.locate(entry.file_path())?)?;
                files.push(metrics::relocate(&entry.data_file, url)?);
            }
        }
        Ok(Self { base: None, files })
    }
}
