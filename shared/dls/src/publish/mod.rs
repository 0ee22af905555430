//! Trusted to Published.
//!
//! First every delivery gets Trusted files that today's contract can use. Then the deliveries are
//! applied to a draft of the tables, a group at a time, and the draft becomes one snapshot of each
//! table. Work can stop between any two of these steps.

mod draft;
mod group;
mod revalidate;

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sluss_lake::diff::Verdict;
use sluss_platform::{Deadline, Flow, Platform};
use sluss_spec::contract::Contract;
use sluss_spec::records::{Delivery, DeliveryId, DeliveryOrder, DeliveryState, Rule, TableSet};
use sluss_spec::{Error, Result};

use crate::matching::{continues, matching};
use crate::{Terms, holds};
use draft::{Draft, Shelves};
pub use draft::{compact, versions_folder};
use group::{Group, Merge};
use revalidate::{Revalidation, revalidate};

pub struct Publish<'a> {
    pub terms: Terms<'a>,
    pub before: &'a TableSet,
    pub extent: Extent,
    pub order: &'a DeliveryOrder,
    /// The deliveries that are held if they delete too much.
    pub guarded: &'a [DeliveryId],
    /// Deliveries that bring no rows, but whose rejects may have changed.
    pub bystanders: &'a [Delivery],
    /// The first delivery that the tables are to have rows of.
    pub since: DeliveryId,
    pub now: Timestamp,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Extent {
    RejectsOnly,
    /// The deliveries are applied to the tables as they are.
    Add,
    /// They are applied to empty tables.
    Replace,
}

pub enum Published {
    Done {
        /// Without the contract's location, which is the caller's to set.
        tables: Box<TableSet>,
        contract: Contract,
        /// The deliveries whose counts or Trusted files have changed.
        recounted: Vec<Delivery>,
    },
    /// Validating a delivery again gave a contract that the tables' old files cannot follow.
    Outgrown(Contract),
    Held(DeliveryId, Error),
}

/// How far a publication has come.
#[derive(Serialize, Deserialize)]
pub struct Publication(Stage);

#[derive(Serialize, Deserialize)]
enum Stage {
    Whole(Box<Whole>),
    /// One share of a merge, and then its result.
    Share(Box<Merge>),
    Decided(Verdict),
}

#[derive(Serialize, Deserialize)]
struct Whole {
    revalidation: Revalidation,
    draft: Option<Draft>,
    /// How many of the deliveries the draft has.
    applied: usize,
    group: Option<Group>,
}

impl Publication {
    /// `deliveries` are in the order in which they apply.
    pub fn new(contract: Contract, deliveries: Vec<Delivery>, may_reuse: bool) -> Self {
        Self(Stage::Whole(Box::new(Whole {
            revalidation: Revalidation::new(contract, deliveries, may_reuse),
            draft: None,
            applied: 0,
            group: None,
        })))
    }

    /// Takes in the finished shares of a [`Flow::Split`].
    pub fn join(&mut self, shares: Vec<Self>) {
        for share in shares {
            if let (Stage::Whole(whole), Stage::Decided(verdict)) = (&mut self.0, share.0)
                && let Some(group) = &mut whole.group
            {
                group.verdict.get_or_insert_default().add(verdict);
            }
        }
    }
}

/// Works on one share of a publication that has been split.
pub fn publish_share(platform: &Platform, share: Publication) -> Result<Publication> {
    match share.0 {
        Stage::Share(merge) => Ok(Publication(Stage::Decided(merge.verdict(platform)?))),
        _ => Err(Error::internal("a share has no keys to merge")),
    }
}

pub fn publish(
    platform: &Platform,
    job: &Publish,
    from: Publication,
) -> Result<Flow<Published, Publication>> {
    let Stage::Whole(mut at) = from.0 else {
        return Err(Error::internal("a share was taken for the whole"));
    };
    Ok(match at.advance(platform, job)? {
        Advance::Ended(published) => Flow::Done(published),
        Advance::Paused => Flow::Paused(Publication(Stage::Whole(at))),
        Advance::Split(merges) => {
            let share = |merge| Publication(Stage::Share(Box::new(merge)));
            let shares = merges.into_iter().map(share).collect();
            Flow::Split(Publication(Stage::Whole(at)), shares)
        }
    })
}

enum Advance {
    Ended(Published),
    Paused,
    Split(Vec<Merge>),
}

impl Whole {
    fn advance(&mut self, platform: &Platform, job: &Publish) -> Result<Advance> {
        let Publish { terms, before, .. } = *job;
        let mut pace = Pace::new(terms);
        if !revalidate(platform, terms, &mut self.revalidation, &mut pace)? {
            return Ok(Advance::Paused);
        }
        let contract = self.revalidation.contract.clone();
        let deliveries = self.revalidation.deliveries();
        let matching = match deliveries.is_empty() {
            true => None,
            false => matching(&contract, terms.sourcefile, terms.method)?,
        };
        let is_continued = contract.generation == before.generation
            && continues(matching.as_ref(), before.matching.as_ref());
        if job.extent == Extent::Add && !is_continued {
            return Ok(Advance::Ended(Published::Outgrown(contract)));
        }

        let source = terms.sourcefile.source();
        let shelves = Shelves::new(platform, &source, &contract, terms.deadline);
        let draft = match &mut self.draft {
            Some(draft) => draft,
            none => none.insert(start(job, &shelves, &contract, &deliveries)?),
        };
        // A row that a later delivery of its group replaces counts as published.
        let replaces_rows = matching
            .as_ref()
            .is_some_and(|matching| matching.rule != Rule::Changed);
        while let left @ [_, ..] = &deliveries[self.applied..] {
            let known_rows = matching.as_ref().map_or(0, |_| draft.rows());
            let group =
                (self.group).get_or_insert_with(|| Group::first_of(left, job.guarded, known_rows));
            let members = &left[..group.length];
            if !group.place(&shelves, members, &mut pace)? {
                return Ok(Advance::Paused);
            }
            let shares = group.decide(platform, job, &contract, matching.as_ref(), draft)?;
            if !shares.is_empty() {
                return Ok(Advance::Split(shares));
            }
            let rows_before = draft.rows();
            let applied = group.apply(&shelves, draft)?;
            let lost = applied
                .deleted
                .max(rows_before.saturating_sub(draft.rows()));
            if job.guarded.contains(&members[0].id)
                && let Some(hold) =
                    holds::for_deleting(&members[0], terms.sourcefile, rows_before, lost)
            {
                return Ok(Advance::Ended(Published::Held(members[0].id, hold)));
            }
            for delivery in members {
                if members.len() == 1 || !replaces_rows {
                    let left_out = applied.left_out(&shelves, delivery.id);
                    self.revalidation.note_left_out(self.applied, left_out);
                }
                self.applied += 1;
            }
            self.group = None;
            if self.applied < deliveries.len() {
                draft.compact(&shelves)?;
                if !pace.may_step() {
                    return Ok(Advance::Paused);
                }
            }
        }

        let mut tables = draft.write(&shelves, before, job.extent, job.now)?;
        if job.extent != Extent::RejectsOnly {
            tables = TableSet {
                generation: contract.generation,
                epoch: before.epoch + u64::from(job.extent == Extent::Replace),
                matching,
                order: job.order.clone(),
                since: job.since,
                ..tables
            };
        }
        Ok(Advance::Ended(Published::Done {
            tables: Box::new(tables),
            recounted: self.revalidation.recounted(),
            contract,
        }))
    }
}

/// The draft before any delivery. It lacks the rejects that are out of date.
fn start(
    job: &Publish,
    shelves: &Shelves,
    contract: &Contract,
    deliveries: &[Delivery],
) -> Result<Draft> {
    let mut draft = Draft::of(shelves, job.before, job.extent)?;
    let may_have_rejects = |delivery: &&Delivery| {
        delivery.validations > 1
            || matches!(
                delivery.state,
                DeliveryState::Skipped | DeliveryState::Published
            )
    };
    let outdated = deliveries
        .iter()
        .chain(job.bystanders)
        .filter(may_have_rejects);
    let outdated: BTreeSet<DeliveryId> = outdated.map(|delivery| delivery.id).collect();
    // Overwritten deliveries are not validated again, and their rejects may hold a field that has
    // been excluded since.
    let is_new_generation =
        job.extent == Extent::Replace && contract.generation != job.before.generation;
    let kept_from = if is_new_generation { job.since } else { 0 };
    draft.remove_rejects(shelves, &outdated, kept_from)?;
    for delivery in job.bystanders {
        if delivery.state != DeliveryState::Skipped {
            draft.add_rejects(shelves, delivery)?;
        }
    }
    Ok(draft)
}

/// Lets each invocation take one step, whatever the time.
struct Pace {
    deadline: Deadline,
    has_stepped: bool,
}

impl Pace {
    fn new(terms: Terms) -> Self {
        Self {
            deadline: terms.deadline,
            has_stepped: false,
        }
    }

    fn may_step(&mut self) -> bool {
        !std::mem::replace(&mut self.has_stepped, true) || !self.deadline.has_passed()
    }
}
