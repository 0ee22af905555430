//! Some deliveries that are applied to a draft together.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use sluss_lake::diff::{Delivered, Diff, Share, Verdict, ledger_table, marked_equal};
use sluss_lake::{Doomed, RowSet};
use sluss_platform::{Deadline, MOST_SHARES, Platform};
use sluss_spec::contract::{Contract, Technical};
use sluss_spec::definitions::TargetMethod;
use sluss_spec::records::{
    Counts, DataFile, Delivery, DeliveryId, DeliveryOrder, LiveFile, Matching, Zone,
};
use sluss_spec::{Result, SourceId};

use super::draft::{Draft, Shelves, ledger_shelf};
use super::{Pace, Publish};
use crate::Manifest;

const LEAST_DELIVERIES: usize = 25;
const MOST_DELIVERIES: usize = 1000;
/// How many delivered rows one function is given to merge, for each second that it has left.
const ROWS_A_SECOND: u64 = 30_000;
const LEAST_SHARE_ROWS: u64 = 1000;

#[derive(Serialize, Deserialize)]
pub struct Group {
    pub length: usize,
    delivered: Vec<Delivered>,
    rejects: Vec<LiveFile>,
    pub verdict: Option<Verdict>,
}

/// All that it takes to decide one share of a group's keys.
#[derive(Clone, Serialize, Deserialize)]
pub struct Merge {
    source: SourceId,
    contract: Contract,
    matching: Matching,
    order: DeliveryOrder,
    delivered: Vec<Delivered>,
    table: Vec<LiveFile>,
    ledger: Vec<LiveFile>,
    share: Share,
}

pub struct Applied {
    /// For each layout, the rows that it does not have, old or new.
    removed: Vec<RowSet>,
    /// How many old rows of the main table the deletes have removed.
    pub deleted: u64,
}

impl Applied {
    pub fn left_out(&self, shelves: &Shelves, delivery: DeliveryId) -> IndexMap<String, u64> {
        let tables = shelves.layouts.iter().zip(&self.removed);
        let counts =
            tables.map(|(layout, rows)| (layout.table.name.clone(), rows.count_of(delivery)));
        counts.filter(|(_, rows)| *rows > 0).collect()
    }
}

impl Group {
    /// Each group reads the keys of `known_rows`, so it takes as many rows itself, which keeps a
    /// rebuild linear. A guarded delivery is alone in its group, so that what it deletes can be told.
    pub fn first_of(deliveries: &[Delivery], guarded: &[DeliveryId], known_rows: u64) -> Self {
        let (mut length, mut rows) = (0, 0);
        for delivery in deliveries.iter().take(MOST_DELIVERIES) {
            if guarded.contains(&delivery.id) || (length >= LEAST_DELIVERIES && rows >= known_rows)
            {
                break;
            }
            length += 1;
            rows += delivery.counts.as_ref().map_or(0, Counts::accepted);
        }
        Self {
            length: length.max(1),
            delivered: Vec::new(),
            rejects: Vec::new(),
            verdict: None,
        }
    }

    /// Copies the Trusted files to Published, without decoding. Returns whether all are there.
    pub fn place(
        &mut self,
        shelves: &Shelves,
        members: &[Delivery],
        pace: &mut Pace,
    ) -> Result<bool> {
        for delivery in &members[self.delivered.len()..] {
            let manifest = Manifest::of(shelves.objects, delivery)?;
            let live = |files: &[DataFile]| {
                let live = |file: &DataFile| LiveFile::of_delivery(file.clone(), delivery.id);
                files.iter().map(live).collect::<Vec<_>>()
            };
            let files = shelves.layouts.iter().map(|layout| {
                live(
                    manifest
                        .tables
                        .get(&layout.table.name)
                        .map_or(&[], Vec::as_slice),
                )
            });
            self.delivered.push(Delivered {
                id: delivery.id,
                slot: delivery.slot(),
                files: files.collect(),
            });
            self.rejects.extend(live(&manifest.rejects));
        }
        let rows = (self.delivered.iter_mut())
            .flat_map(|delivered| delivered.files.iter_mut().zip(&shelves.layouts))
            .map(|(files, layout)| (files, &layout.table));
        for (files, table) in rows.chain([(&mut self.rejects, &shelves.rejects)]) {
            for file in files
                .iter_mut()
                .filter(|file| file.data.at.zone == Zone::Trusted)
            {
                if !pace.may_step() {
                    return Ok(false);
                }
                shelves.of(table).place(file)?;
            }
        }
        Ok(true)
    }

    /// Finds the verdict or, where that would take one function too long, returns its shares.
    pub fn decide(
        &mut self,
        platform: &Platform,
        job: &Publish,
        contract: &Contract,
        matching: Option<&Matching>,
        draft: &Draft,
    ) -> Result<Vec<Merge>> {
        if self.verdict.is_some() {
            return Ok(Vec::new());
        }
        let Some(matching) = matching else {
            let mut verdict = Verdict::default();
            if job.terms.method == TargetMethod::Append
                && contract.technical.contains(&Technical::Cdc)
            {
                verdict.dropped = marked_equal(platform.objects.as_ref(), &self.files_of(0))?;
            }
            self.verdict = Some(verdict);
            return Ok(Vec::new());
        };
        let merge = Merge {
            source: job.terms.sourcefile.source(),
            contract: contract.clone(),
            matching: matching.clone(),
            order: job.order.clone(),
            delivered: self.delivered.clone(),
            table: draft.tables[0].clone(),
            ledger: draft.versions.clone(),
            share: Share::WHOLE,
        };
        let rows = self.delivered.iter().map(Delivered::rows).sum();
        let of = shares_for(rows, job.terms.deadline);
        if of <= 1 {
            self.verdict = Some(merge.verdict(platform)?);
            return Ok(Vec::new());
        }
        let share = |index| Merge {
            share: Share { index, of },
            ..merge.clone()
        };
        Ok((0..of).map(share).collect())
    }

    /// Children go where their parents go.
    pub fn apply(&mut self, shelves: &Shelves, draft: &mut Draft) -> Result<Applied> {
        let verdict = self.verdict.take().unwrap_or_default();
        let mut removed: Vec<RowSet> = Vec::new();
        for (index, layout) in shelves.layouts.iter().enumerate() {
            let doomed = match layout.parent {
                None => Doomed::Rows(&verdict.dropped),
                Some(parent) => Doomed::ChildrenOf(&removed[parent]),
            };
            let files = &mut draft.tables[index];
            files.extend(self.files_of(index));
            removed.push(shelves.of(&layout.table).remove(files, doomed)?);
        }
        draft.versions.extend(verdict.remembered);
        draft.rejects.append(&mut self.rejects);
        Ok(Applied {
            removed,
            deleted: verdict.deleted,
        })
    }

    fn files_of(&self, table: usize) -> Vec<LiveFile> {
        let files = self
            .delivered
            .iter()
            .flat_map(|delivered| &delivered.files[table]);
        files.cloned().collect()
    }
}

fn shares_for(rows: u64, deadline: Deadline) -> u64 {
    deadline.time_left().map_or(1, |left| {
        let share_rows = (left.as_secs() * ROWS_A_SECOND).max(LEAST_SHARE_ROWS);
        rows.div_ceil(share_rows).min(MOST_SHARES as u64)
    })
}

impl Merge {
    pub fn verdict(&self, platform: &Platform) -> Result<Verdict> {
        let (objects, ledger) = (platform.objects.as_ref(), ledger_table());
        let diff = Diff {
            matching: &self.matching,
            order: &self.order,
            layouts: &self.contract.layouts(&self.source.name),
            delivered: &self.delivered,
            table: &self.table,
            ledger: &self.ledger,
            ledger_shelf: &ledger_shelf(objects, &self.source, &ledger, Deadline::NONE),
            share: self.share,
            scratch: &platform.scratch,
        };
        diff.verdict()
    }
}
