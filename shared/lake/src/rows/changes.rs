//! What a follower must do to get from one version of a table to a later one.

use std::collections::HashSet;

use sluss_platform::Objects;
use sluss_spec::Result;
use sluss_spec::contract::Technical;
use sluss_spec::records::{LiveFile, Location};

use super::{RowSet, integers, scan};

/// First remove, then add.
pub struct Changes {
    pub removed: RowSet,
    pub added: Vec<LiveFile>,
}

/// For two versions within one epoch, in which a row's id always means the same values.
pub fn changes(objects: &dyn Objects, before: &[LiveFile], after: &[LiveFile]) -> Result<Changes> {
    let differing = |files: &[LiveFile], others: &[LiveFile]| -> Vec<LiveFile> {
        let same: HashSet<_> = others.iter().map(identity).collect();
        let differs = |file: &&LiveFile| !same.contains(&identity(file));
        files.iter().filter(differs).cloned().collect()
    };
    let mut removed = live_rows(objects, &differing(before, after))?;
    let mut added = Vec::new();
    for file in differing(after, before) {
        if removed.has_any_of(file.deliveries.clone()) {
            let rows = live_rows(objects, std::slice::from_ref(&file))?;
            if rows.without(&removed).is_empty() {
                removed = removed.without(&rows);
                continue;
            }
        }
        added.push(file);
    }
    Ok(Changes { removed, added })
}

fn identity(file: &LiveFile) -> (&Location, Option<&Location>) {
    (
        &file.data.at,
        file.deletes.as_ref().map(|deletes| &deletes.at),
    )
}

fn live_rows(objects: &dyn Objects, files: &[LiveFile]) -> Result<RowSet> {
    let mut all = RowSet::default();
    let columns = [Technical::Delivery.column(), Technical::Row.column()];
    let collect = |batch| {
        let mut rows = RowSet::default();
        for (delivery, row) in integers(&batch, 0).iter().zip(integers(&batch, 1)) {
            rows.insert(delivery.unsigned_abs(), row.unsigned_abs());
        }
        Ok(rows)
    };
    scan(objects, files, &columns, collect, |rows| {
        all.add(rows);
        Ok(())
    })?;
    Ok(all)
}
