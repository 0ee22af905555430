//! One commit takes every delivery that is waiting, and moves the one pointer to the source's
//! tables, so that parent and children change together.

use std::collections::BTreeMap;

use sluss_dls::{Commit, Manifest, Rebuild, publish_rejects, publish_rows, rebuild};
use sluss_lake::WriteMode;
use sluss_platform::{Flow, Stage};
use sluss_spec::contract::Contract;
use sluss_spec::definitions::{Sourcefile, TargetMethod};
use sluss_spec::records::{Accepted, Delivery, DeliveryId, DeliveryState, Location, SourceState};
use sluss_spec::{Error, Result};

use super::resume::Basis;
use super::{Ending, Step, method_for};
use crate::store::{Stored, Transaction, keys};
use crate::work::{Lane, Task};

/// Each takes three of a transaction's hundred writes.
const MOST_DELIVERIES: usize = 25;

type Deliveries = BTreeMap<DeliveryId, Stored<Delivery>>;

/// The publishing work at the front of the lane.
#[derive(Default)]
struct Waiting {
    deliveries: Deliveries,
    wants_rebuild: bool,
}

impl Step<'_> {
    pub(super) fn publish(&self, transaction: &mut Transaction) -> Result<Ending> {
        let Waiting {
            mut deliveries,
            wants_rebuild,
        } = self.take_waiting(transaction)?;
        let mut source = self.store.stored_source(self.source)?;
        let tables = self.store.tables(&source.record)?;
        let mut commit = Commit {
            objects: self.platform.objects.as_ref(),
            source: self.source,
            tables: tables.clone(),
            now: self.platform.clock.now(),
        };
        let mut rebuilt = Deliveries::new();
        if wants_rebuild || deliveries.values().any(is_trusted) {
            rebuilt = match self
                .publish_rows(&mut commit, &mut source, &mut deliveries, wants_rebuild)?
                .done()
            {
                Ok(rebuilt) => rebuilt,
                Err(unfinished) => return Ok(unfinished),
            };
        }
        // The rejects of one that is being validated again come with that validation.
        let is_settled =
            |stored: &&Stored<Delivery>| stored.record.state != DeliveryState::Archived;
        let touched = deliveries
            .values()
            .filter(is_settled)
            .chain(rebuilt.values());
        let touched: Vec<Delivery> = touched.map(|stored| stored.record.clone()).collect();
        // Those of overwritten deliveries are not validated again, and may hold a field that has
        // been excluded since.
        let is_new_generation = commit.tables.generation != tables.generation;
        let kept_from = if is_new_generation {
            commit.tables.since
        } else {
            0
        };
        publish_rejects(&mut commit, &touched, kept_from)?;
        if commit.tables != tables {
            source.record.tables = Some(self.put_state("tables", &commit.tables)?);
            self.announce(&mut source.record, commit.now, transaction)?;
        }

        // There can be more of these than one transaction takes. Only their counts have changed.
        for group in Vec::from_iter(rebuilt.values()).chunks(MOST_DELIVERIES) {
            let mut counts = Transaction::default();
            group
                .iter()
                .try_for_each(|delivery| counts.put_delivery(delivery))?;
            self.lease.commit(counts)?;
        }
        for delivery in deliveries.values_mut() {
            if is_trusted(delivery) {
                delivery.record.state = DeliveryState::Published;
                delivery.record.steps.published = Some(commit.now);
            }
            transaction.put_delivery(delivery)?;
        }
        transaction.put_source(&source).map(Flow::Done)
    }

    pub(super) fn fail_publish(&self, error: Error, transaction: &mut Transaction) -> Result<()> {
        let waiting = self.take_waiting(transaction)?;
        for delivery in waiting
            .deliveries
            .values()
            .filter(|delivery| is_trusted(delivery))
        {
            self.fail_delivery(delivery.record.id, error.clone(), transaction)?;
        }
        if waiting.wants_rebuild {
            let mut source = self.store.stored_source(self.source)?;
            source.record.rebuild_problem = Some(error);
            transaction.put_source(&source)?;
        }
        Ok(())
    }

    fn take_waiting(&self, transaction: &mut Transaction) -> Result<Waiting> {
        let mut waiting = Waiting::default();
        for Stored { record: work, seen } in
            Lane::of(self.source, Stage::Publish).waiting(self.store, MOST_DELIVERIES)?
        {
            match work.task {
                Task::Publish(id) => drop(
                    waiting
                        .deliveries
                        .insert(id, self.store.stored_delivery(self.source, id)?),
                ),
                Task::Rebuild => waiting.wants_rebuild = true,
                _ => continue,
            }
            transaction.delete(work.key(), seen);
        }
        Ok(waiting)
    }

    /// Adds the waiting deliveries' rows or, where the old files cannot stay, builds the tables
    /// anew. Returns the published deliveries that have been validated again for that.
    fn publish_rows(
        &self,
        commit: &mut Commit,
        Stored {
            record: source,
            seen,
        }: &mut Stored<SourceState>,
        waiting: &mut Deliveries,
        wants_rebuild: bool,
    ) -> Result<Flow<Deliveries, Location>> {
        let sourcefile = self.store.sourcefile(self.source)?;
        let stored_contract = self.store.contract(source)?;
        let contract = if wants_rebuild {
            stored_contract.afresh()
        } else {
            stored_contract.clone()
        };
        let rebuilds = wants_rebuild
            || source.rebuild_problem.is_some()
            || commit.tables.generation != contract.generation;
        let since = if wants_rebuild {
            0
        } else {
            commit.tables.since
        };
        let Some((method, mut members)) =
            self.members(&sourcefile, source, waiting, rebuilds.then_some(since))?
        else {
            return self
                .empty_tables(commit, source, &stored_contract)
                .map(|()| Flow::Done(Deliveries::new()));
        };

        let generation = contract.generation;
        let ids: Vec<_> = members
            .values()
            .map(|member| (member.record.id, member.record.validations))
            .collect();
        let basis = Basis::of(&(&sourcefile, &source.contract, wants_rebuild, ids))?;
        let so_far = match self.resume(&basis)? {
            Some((so_far, _)) => so_far,
            None => Rebuild::new(contract, self.usable(&members, wants_rebuild)?),
        };
        let progress = self.watch("to Published");
        let terms = self.terms(&sourcefile, method, progress.as_ref());
        let Rebuild {
            contract,
            deliveries,
            ..
        } = match rebuild(self.platform, terms, so_far)? {
            Flow::Done(rebuilt) => rebuilt,
            Flow::Paused(unfinished) | Flow::Split(unfinished, _) => {
                return Ok(Flow::Paused(self.save(&basis, unfinished)?));
            }
        };
        if contract.generation != generation && !rebuilds && method == TargetMethod::Transaction {
            // Validating a waiting delivery again has outdated the published ones as well.
            source.contract = Some(self.put_state("contracts", &contract)?);
            let mut widened = Transaction::default();
            widened.put_source(&Stored {
                record: source.clone(),
                seen: seen.clone(),
            })?;
            self.lease.commit(widened)?;
            return Err(Error::conflict("the contract has widened"));
        }
        let deliveries: Vec<Delivery> = deliveries
            .into_iter()
            .map(|(delivery, _)| delivery)
            .collect();

        let overwrites = rebuilds || method == TargetMethod::Overwrite;
        publish_rows(
            commit,
            &contract,
            if overwrites {
                WriteMode::Overwrite
            } else {
                WriteMode::Append
            },
            &deliveries,
        )?;
        if contract != stored_contract {
            source.contract = Some(self.put_state("contracts", &contract)?);
        }
        let newest = deliveries.last().map_or(0, |delivery| delivery.id);
        commit.tables.since = if method == TargetMethod::Overwrite {
            deliveries.first().map_or(0, |delivery| delivery.id)
        } else {
            since
        };
        source.rebuild_problem = None;
        if wants_rebuild {
            source.newest = Some(Accepted {
                delivery: newest,
                rows: commit.tables.tables[0].rows,
            });
        }

        for delivery in deliveries {
            let id = delivery.id;
            let Some(seen) = members.remove(&id).map(|stored| stored.seen) else {
                continue;
            };
            let home = if waiting.contains_key(&id) {
                &mut *waiting
            } else {
                &mut members
            };
            home.insert(
                id,
                Stored {
                    record: delivery,
                    seen,
                },
            );
        }
        Ok(Flow::Done(members))
    }

    /// Each member with the generation that its Trusted files can be used under, if any.
    fn usable(
        &self,
        members: &Deliveries,
        wants_rebuild: bool,
    ) -> Result<Vec<(Delivery, Option<u32>)>> {
        let usable = |member: &Stored<Delivery>| {
            let is_fresh = is_trusted(member) && !wants_rebuild;
            let manifest =
                is_fresh.then(|| Manifest::of(self.platform.objects.as_ref(), &member.record));
            Ok((
                member.record.clone(),
                manifest.transpose()?.map(|manifest| manifest.generation),
            ))
        };
        members.values().map(usable).collect()
    }

    /// The deliveries whose rows the commit writes, and by which method. `rebuilds_since` adds
    /// those that have been published from there on.
    fn members(
        &self,
        sourcefile: &Sourcefile,
        source: &SourceState,
        waiting: &Deliveries,
        rebuilds_since: Option<DeliveryId>,
    ) -> Result<Option<(TargetMethod, Deliveries)>> {
        let mut members: Deliveries = waiting
            .clone()
            .into_iter()
            .filter(|(_, stored)| is_trusted(stored))
            .collect();
        if let Some(since) = rebuilds_since {
            let all = self
                .store
                .scan::<Delivery>(keys::partition(keys::delivery(self.source, 0).partition))?;
            let is_in = |stored: &Stored<Delivery>| {
                stored.record.state == DeliveryState::Published && stored.record.id >= since
            };
            members.extend(
                all.into_iter()
                    .filter(is_in)
                    .map(|stored| (stored.record.id, stored)),
            );
        }
        let overwriting = (members.values().map(|stored| &stored.record))
            .filter(|member| method_for(member, sourcefile, source) == TargetMethod::Overwrite)
            .reduce(|a, b| if a.is_older_than(b) { b } else { a });
        let Some(base) = overwriting.map(|delivery| delivery.id) else {
            return Ok((!members.is_empty()).then_some((TargetMethod::Transaction, members)));
        };
        // Windows that came after the last complete extract add to it.
        members.retain(|id, stored| *id == base || (*id > base && stored.record.is_partial()));
        Ok(Some((TargetMethod::Overwrite, members)))
    }

    /// After the last delivery has been withdrawn.
    fn empty_tables(
        &self,
        commit: &mut Commit,
        source: &mut SourceState,
        contract: &Contract,
    ) -> Result<()> {
        if commit.tables.table(self.source.name.as_str()).is_some() {
            publish_rows(commit, contract, WriteMode::Overwrite, &[])?;
        }
        commit.tables.since = 0;
        source.contract = Some(self.put_state("contracts", &contract.afresh())?);
        source.newest = None;
        source.rebuild_problem = None;
        Ok(())
    }
}

fn is_trusted(delivery: &Stored<Delivery>) -> bool {
    delivery.record.state == DeliveryState::Trusted
}
