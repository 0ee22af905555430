//! Trusted to Published. Trusted files carry Iceberg's field ids, so they are copied as they are.

use std::collections::HashSet;

use jiff::Timestamp;
use sluss_lake::{StoredTable, TableChange, WriteMode, table_folder, write_table};
use sluss_platform::Objects;
use sluss_spec::contract::{Contract, rejects_table, rejects_table_name};
use sluss_spec::records::{DataFile, Delivery, DeliveryId, DeliveryState, TableSet, Zone};
use sluss_spec::{Result, SourceId};

use crate::Manifest;

/// A commit in the making: the source's tables so far.
pub struct Commit<'a> {
    pub objects: &'a dyn Objects,
    pub source: &'a SourceId,
    pub tables: TableSet,
    pub now: Timestamp,
}

/// Gives each table of the contract the rows of `deliveries`, which are written under its
/// generation. A table that the contract no longer has is dropped.
pub fn publish_rows(
    commit: &mut Commit,
    contract: &Contract,
    mode: WriteMode,
    deliveries: &[Delivery],
) -> Result<()> {
    let Commit {
        objects,
        source,
        now,
        ..
    } = *commit;
    let manifests = deliveries
        .iter()
        .map(|delivery| Manifest::of(objects, delivery))
        .collect::<Result<Vec<_>>>()?;
    let mut tables = Vec::new();
    for layout in contract.layouts(&source.name) {
        let table = &layout.table;
        let mut files = Vec::new();
        for (delivery, manifest) in deliveries.iter().zip(&manifests) {
            let trusted = manifest
                .tables
                .get(&table.name)
                .map_or(&[][..], Vec::as_slice);
            files.extend(commit.copy(&table.name, delivery.id, trusted)?);
        }
        let previous = commit.tables.table(&table.name);
        tables.push(write_table(
            objects,
            &source.system,
            previous,
            TableChange { table, mode, files },
            now,
        )?);
    }
    tables.extend(
        commit
            .tables
            .table(&rejects_table_name(&source.name))
            .cloned(),
    );
    commit.tables.tables = tables;
    commit.tables.generation = contract.generation;
    Ok(())
}

/// Puts the rejects of `deliveries` in place of any from an earlier validation. A skipped delivery
/// has none, nor have those before `kept_from`. The table is made at the first reject.
pub fn publish_rejects(
    commit: &mut Commit,
    deliveries: &[Delivery],
    kept_from: DeliveryId,
) -> Result<()> {
    let Commit {
        objects,
        source,
        now,
        ..
    } = *commit;
    let table = &rejects_table(&source.name);
    let previous = commit.tables.table(&table.name);
    let is_skipped = |delivery: &Delivery| delivery.state == DeliveryState::Skipped;
    let outdated: HashSet<DeliveryId> = deliveries
        .iter()
        .filter(|delivery| delivery.validations > 1 || is_skipped(delivery))
        .map(|delivery| delivery.id)
        .collect();

    let (mut mode, mut files) = (WriteMode::Append, Vec::new());
    if let Some(previous) = previous.filter(|_| !outdated.is_empty() || kept_from > 1) {
        let (stale, kept): (Vec<_>, Vec<_>) = StoredTable::open(objects, previous)?
            .data_files()?
            .into_iter()
            .partition(|file| {
                delivery_of(file).is_some_and(|id| id < kept_from || outdated.contains(&id))
            });
        if !stale.is_empty() {
            (mode, files) = (WriteMode::Overwrite, kept);
        }
    }
    for delivery in deliveries {
        if !is_skipped(delivery)
            && delivery
                .counts
                .as_ref()
                .is_some_and(|counts| counts.rejected > 0)
        {
            files.extend(commit.copy(
                &table.name,
                delivery.id,
                &Manifest::of(objects, delivery)?.rejects,
            )?);
        }
    }
    if previous.is_none() && files.is_empty() {
        return Ok(());
    }
    let written = write_table(
        objects,
        &source.system,
        previous,
        TableChange { table, mode, files },
        now,
    )?;
    commit
        .tables
        .tables
        .retain(|entry| entry.name != table.name);
    commit.tables.tables.push(written);
    Ok(())
}

impl Commit<'_> {
    fn copy(
        &self,
        table: &str,
        delivery: DeliveryId,
        trusted: &[DataFile],
    ) -> Result<Vec<DataFile>> {
        let folder = table_folder(&self.source.system, table);
        let copy = |file: &DataFile| {
            let at =
                Zone::Published.at(format!("{folder}/data/{delivery}-{}", file.at.file_name()));
            self.objects.copy(&file.at, &at)?;
            Ok(DataFile { at, ..*file })
        };
        trusted.iter().map(copy).collect()
    }
}

fn delivery_of(published: &DataFile) -> Option<DeliveryId> {
    published.at.file_name().split_once('-')?.0.parse().ok()
}
