//! A source's tables as lists of files, before they are written.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sluss_lake::diff::ledger_table;
use sluss_lake::{Doomed, Shelf, StoredTable, TableChange, write_table};
use sluss_platform::{Deadline, Objects, Platform};
use sluss_spec::contract::{Contract, Layout, Table, rejects_table};
use sluss_spec::records::{
    Delivery, DeliveryId, DeliveryState, LiveFile, Location, TableEntry, TableSet, Zone,
};
use sluss_spec::{ErrorKind, Result, SourceId};

use super::Extent;
use crate::Manifest;

#[derive(Serialize, Deserialize)]
pub struct Draft {
    /// For each layout.
    pub tables: Vec<Vec<LiveFile>>,
    pub rejects: Vec<LiveFile>,
    pub versions: Vec<LiveFile>,
}

/// The tables of a contract, and where their files go.
pub struct Shelves<'a> {
    pub objects: &'a dyn Objects,
    source: &'a SourceId,
    pub layouts: Vec<Layout>,
    pub rejects: Table,
    deadline: Deadline,
}

impl<'a> Shelves<'a> {
    pub fn new(
        platform: &'a Platform,
        source: &'a SourceId,
        contract: &Contract,
        deadline: Deadline,
    ) -> Self {
        Self {
            objects: platform.objects.as_ref(),
            source,
            layouts: contract.layouts(&source.name),
            rejects: rejects_table(&source.name),
            deadline,
        }
    }

    pub fn of(&self, table: &'a Table) -> Shelf<'a> {
        Shelf::published(self.objects, &self.source.system, table, self.deadline)
    }

    fn files(&self, tables: &TableSet, table: &Table) -> Result<Vec<LiveFile>> {
        let files = |entry| StoredTable::open(self.objects, entry)?.files();
        tables.table(&table.name).map_or(Ok(Vec::new()), files)
    }

    fn write(&self, before: &TableSet, change: TableChange, now: Timestamp) -> Result<TableEntry> {
        let previous = before.table(&change.table.name);
        write_table(self.objects, &self.source.system, previous, change, now)
    }
}

pub fn versions_folder(source: &SourceId) -> Location {
    Zone::State.at(format!("versions/{}", source.folder()))
}

pub fn ledger_shelf<'a>(
    objects: &'a dyn Objects,
    source: &SourceId,
    table: &'a Table,
    deadline: Deadline,
) -> Shelf<'a> {
    Shelf {
        objects,
        table,
        folder: versions_folder(source),
        deadline,
    }
}

impl Draft {
    pub fn of(shelves: &Shelves, before: &TableSet, extent: Extent) -> Result<Self> {
        let files = |layout: &Layout| match extent {
            Extent::Add => shelves.files(before, &layout.table),
            Extent::Replace | Extent::RejectsOnly => Ok(Vec::new()),
        };
        Ok(Self {
            tables: shelves.layouts.iter().map(files).collect::<Result<_>>()?,
            rejects: shelves.files(before, &shelves.rejects)?,
            versions: match extent {
                Extent::Replace => Vec::new(),
                Extent::Add | Extent::RejectsOnly => before.versions.clone(),
            },
        })
    }

    /// Those of the main table.
    pub fn rows(&self) -> u64 {
        self.tables[0].iter().map(LiveFile::live_rows).sum()
    }

    pub fn remove_rejects(
        &mut self,
        shelves: &Shelves,
        ids: &BTreeSet<DeliveryId>,
        before: DeliveryId,
    ) -> Result<()> {
        let doomed = Doomed::Deliveries { ids, before };
        (shelves
            .of(&shelves.rejects)
            .remove(&mut self.rejects, doomed))
        .map(drop)
    }

    pub fn add_rejects(&mut self, shelves: &Shelves, delivery: &Delivery) -> Result<()> {
        let manifest = match Manifest::of(shelves.objects, delivery) {
            // Its last validation is an old one, whose files have expired.
            Err(error)
                if error.kind == ErrorKind::NotFound && delivery.state != DeliveryState::Held =>
            {
                Manifest::default()
            }
            manifest => manifest?,
        };
        for file in manifest.rejects {
            let mut file = LiveFile::of_delivery(file, delivery.id);
            shelves.of(&shelves.rejects).place(&mut file)?;
            self.rejects.push(file);
        }
        Ok(())
    }

    pub fn compact(&mut self, shelves: &Shelves) -> Result<()> {
        for (files, layout) in self.tables.iter_mut().zip(&shelves.layouts) {
            shelves.of(&layout.table).compact(files)?;
        }
        shelves.of(&shelves.rejects).compact(&mut self.rejects)?;
        let Shelves {
            objects,
            source,
            deadline,
            ..
        } = *shelves;
        ledger_shelf(objects, source, &ledger_table(), deadline).compact(&mut self.versions)
    }

    fn needs_compaction(&self) -> bool {
        let mut lists = self.tables.iter().chain([&self.rejects, &self.versions]);
        lists.any(|files| sluss_lake::needs_compaction(files))
    }

    /// A table that the contract no longer has is dropped. The rejects' is made at the first reject.
    pub fn write(
        &self,
        shelves: &Shelves,
        before: &TableSet,
        extent: Extent,
        now: Timestamp,
    ) -> Result<TableSet> {
        self.write_as(false, shelves, before, extent, now)
    }

    fn write_as(
        &self,
        is_compaction: bool,
        shelves: &Shelves,
        before: &TableSet,
        extent: Extent,
        now: Timestamp,
    ) -> Result<TableSet> {
        let write = |table, files| {
            shelves.write(
                before,
                TableChange {
                    table,
                    files,
                    is_compaction,
                },
                now,
            )
        };
        let mut tables = before.tables.clone();
        tables.retain(|entry| extent == Extent::RejectsOnly && entry.name != shelves.rejects.name);
        if extent != Extent::RejectsOnly {
            for (layout, files) in shelves.layouts.iter().zip(&self.tables) {
                tables.push(write(&layout.table, files)?);
            }
        }
        if !self.rejects.is_empty() || before.table(&shelves.rejects.name).is_some() {
            tables.push(write(&shelves.rejects, &self.rejects)?);
        }
        Ok(TableSet {
            tables,
            needs_compaction: self.needs_compaction(),
            versions: self.versions.clone(),
            ..before.clone()
        })
    }
}

/// The same rows in fewer files. `contract` is the one that the tables were written under. At the
/// deadline, some of the work is left.
pub fn compact(
    platform: &Platform,
    source: &SourceId,
    contract: Option<&Contract>,
    before: &TableSet,
    deadline: Deadline,
    now: Timestamp,
) -> Result<TableSet> {
    let extent = contract.map_or(Extent::RejectsOnly, |_| Extent::Add);
    let shelves = Shelves::new(
        platform,
        source,
        contract.unwrap_or(&Contract::default()),
        deadline,
    );
    let mut draft = Draft::of(&shelves, before, extent)?;
    draft.compact(&shelves)?;
    draft.write_as(true, &shelves, before, extent, now)
}
