//! Writing the next version of a table.

use std::collections::{HashMap, HashSet};

use iceberg::spec::{
    self, DataContentType, ManifestEntry, ManifestStatus, Operation, Schema, Snapshot,
};
use jiff::Timestamp;
use sluss_platform::Objects;
use sluss_spec::contract::Table;
use sluss_spec::records::{LiveFile, Location, TableEntry};
use sluss_spec::{Context, Error, Name, Result, text};
use uuid::Uuid;

use super::folder::{Folder, table_folder};
use super::history::Draft;
use super::manifests::{Entry, SnapshotWriter};
use super::schema::{retyped_column, schema_of};
use super::summary::summarize;
use super::{StoredTable, metrics};
use crate::rows::{dead_positions, write_deletes};

pub struct TableChange<'a> {
    pub table: &'a Table,
    /// All that the table is to have, from its [`Shelf`](crate::Shelf).
    pub files: &'a [LiveFile],
    /// The rows are the same as before.
    pub is_compaction: bool,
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
    let previous = previous.map(|entry| StoredTable::open(objects, entry));
    let (base, files) = start(
        objects,
        previous.transpose()?,
        folder,
        &schema,
        change.files,
    )?;
    let old = base.as_ref().map_or(Ok(Vec::new()), StoredTable::entries)?;
    let entries = entries(objects, folder, &schema, old, &files)?;
    let is_unchanged = |entry: &Entry| entry.status == ManifestStatus::Existing;
    if let Some(table) = &base
        && entries.iter().all(is_unchanged)
        && table.columns() == schema.as_struct().fields()
    {
        return Ok(table.entry.clone());
    }

    let draft = match &base {
        Some(table) => Draft::after(table, schema)?,
        None => Draft::first(folder, schema)?,
    };
    let parent = (base.as_ref()).and_then(|table| table.metadata.current_snapshot());
    let summary = summarize(operation(&entries, change.is_compaction), &entries);
    let writer = SnapshotWriter {
        objects,
        folder,
        schema: draft.schema.clone(),
        id: new_snapshot_id(),
        parent: parent.map(|parent| parent.snapshot_id()),
        sequence_number: parent.map_or(0, |parent| parent.sequence_number()) + 1,
    };
    // Iceberg's history must be in order of time, whatever the clock says.
    let earliest = parent.map_or(i64::MIN, |parent| parent.timestamp_ms() + 1);
    let snapshot = Snapshot::builder()
        .with_snapshot_id(writer.id)
        .with_parent_snapshot_id(writer.parent)
        .with_sequence_number(writer.sequence_number)
        .with_timestamp_ms(now.as_millisecond().max(earliest))
        .with_schema_id(writer.schema.schema_id())
        .with_manifest_list(writer.write(entries)?)
        .with_summary(summary)
        .build();
    Ok(TableEntry {
        name: change.table.name.clone(),
        rows: files.iter().map(LiveFile::live_rows).sum(),
        metadata: folder.put_metadata(objects, &draft.finish(snapshot)?)?,
    })
}

/// The table whose history goes on, if any, and the files to list.
fn start<'a>(
    objects: &dyn Objects,
    previous: Option<StoredTable<'a>>,
    folder: &Folder,
    schema: &Schema,
    files: &[LiveFile],
) -> Result<(Option<StoredTable<'a>>, Vec<LiveFile>)> {
    let mut files = files.to_vec();
    let Some(table) = previous else {
        return Ok((None, files));
    };
    if let Some(column) =
        (table.metadata.schemas_iter()).find_map(|old| retyped_column(old, schema))
    {
        let old: HashSet<Location> = (table.files()?.into_iter().map(|old| old.data.at)).collect();
        if files.iter().any(|file| old.contains(&file.data.at)) {
            let column = text::quoted(column);
            return Err(Error::internal(format!(
                "old files cannot follow the type of {column}"
            )));
        }
        return Ok((None, files));
    }
    if table.folder == *folder {
        return Ok((Some(table), files));
    }
    // The project has been moved. Every snapshot, and every delete, names the old place.
    for file in files.iter_mut().filter(|file| file.deletes.is_some()) {
        let dead = dead_positions(objects, file)?;
        file.deletes = Some(write_deletes(objects, &file.data.at, &dead)?);
    }
    Ok((None, files))
}

/// One for each of `files` and their deletes, in order, and then for each old one that goes.
fn entries(
    objects: &dyn Objects,
    folder: &Folder,
    schema: &Schema,
    old: Vec<ManifestEntry>,
    files: &[LiveFile],
) -> Result<Vec<Entry>> {
    let by_url = |entry: ManifestEntry| (entry.file_path().to_owned(), entry);
    let mut old: HashMap<String, ManifestEntry> = old.into_iter().map(by_url).collect();
    let mut entries = Vec::new();
    let mut list = |url: &str, describe: &dyn Fn() -> Result<spec::DataFile>| {
        entries.push(match old.remove(url) {
            Some(entry) => Entry::carried(entry, ManifestStatus::Existing),
            None => Entry::added(describe()?),
        });
        Ok::<_, Error>(())
    };
    for LiveFile { data, deletes, .. } in files {
        let url = folder.url_of(&data.at)?;
        list(&url, &|| metrics::describe(objects, data, &url, schema))?;
        if let Some(deletes) = deletes {
            let own = folder.url_of(&deletes.at)?;
            list(&own, &|| metrics::describe_deletes(deletes, &own, &url))?;
        }
    }
    let gone = old.into_values();
    entries.extend(gone.map(|entry| Entry::carried(entry, ManifestStatus::Deleted)));
    Ok(entries)
}

fn operation(entries: &[Entry], is_compaction: bool) -> Operation {
    let takes_nothing = |entry: &Entry| match entry.status {
        ManifestStatus::Existing => true,
        ManifestStatus::Added => entry.file.content_type() == DataContentType::Data,
        ManifestStatus::Deleted => false,
    };
    if is_compaction {
        Operation::Replace
    } else if entries.iter().all(takes_nothing) {
        Operation::Append
    } else {
        Operation::Overwrite
    }
}

/// Random and positive.
fn new_snapshot_id() -> i64 {
    let (high, low) = Uuid::new_v4().as_u64_pair();
    ((high ^ low) >> 1).cast_signed()
}
