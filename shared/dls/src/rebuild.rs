//! Validates deliveries again from Raw, until all are written under one generation of the contract.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sluss_formats::Checkpoint;
use sluss_platform::{Flow, Platform};
use sluss_spec::contract::Contract;
use sluss_spec::records::Delivery;
use sluss_spec::{Error, Result};

use crate::{Terms, Trust, Trusted, holds, trust};

#[derive(Serialize, Deserialize)]
pub struct Rebuild {
    pub contract: Contract,
    /// Each with the generation that its Trusted files can be used under, if any.
    pub deliveries: Vec<(Delivery, Option<u32>)>,
    /// The index of the delivery that is being validated, and how far that has come.
    next: usize,
    checkpoint: Checkpoint,
    /// Those that do not fit the contract as it is now, by index. A later one may widen it.
    unfit: BTreeMap<usize, Error>,
}

impl Rebuild {
    pub fn new(contract: Contract, deliveries: Vec<(Delivery, Option<u32>)>) -> Self {
        Self {
            contract,
            deliveries,
            next: 0,
            checkpoint: Checkpoint::default(),
            unfit: BTreeMap::new(),
        }
    }

    /// One delivery can widen a type that those before it were written with, so this goes round
    /// until none is stale. Types only widen, so it ends.
    fn next_stale(&self) -> Option<usize> {
        let is_stale = |index: &usize| {
            self.deliveries[*index].1 != Some(self.contract.generation)
                && !self.unfit.contains_key(index)
        };
        (self.next..self.deliveries.len())
            .chain(0..self.next)
            .find(is_stale)
    }
}

pub fn rebuild(
    platform: &Platform,
    terms: Terms,
    mut at: Rebuild,
) -> Result<Flow<Rebuild, Rebuild>> {
    let mut has_started = false;
    while let Some(index) = at.next_stale() {
        at.next = index;
        if std::mem::replace(&mut has_started, true) && terms.deadline.has_passed() {
            return Ok(Flow::Paused(at));
        }
        let job = Trust {
            terms,
            delivery: &at.deliveries[index].0,
            contract: &at.contract,
            rows_before: None,
            may_split: false,
        };
        match trust(platform, &job, std::mem::take(&mut at.checkpoint))? {
            Flow::Done(Trusted::Accepted(mut validated, evolved)) => {
                if let Some(problem) =
                    holds::for_new_rejects(job.delivery, &validated, terms.sourcefile)
                {
                    validated.problem = Some(problem);
                    at.unfit.insert(index, cannot_rebuild(validated));
                    continue;
                }
                if evolved != at.contract {
                    at.unfit.clear();
                }
                at.deliveries[index] = (validated, Some(evolved.generation));
                at.contract = evolved;
            }
            Flow::Done(Trusted::Held(held)) => drop(at.unfit.insert(index, cannot_rebuild(held))),
            Flow::Paused(checkpoint) => return Ok(Flow::Paused(Rebuild { checkpoint, ..at })),
            Flow::Split(..) => return Err(Error::internal("a rebuild was split")),
        }
    }
    at.unfit
        .pop_first()
        .map_or(Ok(Flow::Done(at)), |(_, error)| Err(error))
}

fn cannot_rebuild(held: Delivery) -> Error {
    let Delivery {
        source,
        id,
        name,
        problem,
        ..
    } = held;
    let message = format!(
        "the tables cannot be built anew, as delivery {id} ({name}) does not fit today's contract"
    );
    let causes = problem
        .into_iter()
        .flat_map(|problem| [vec![problem.message], problem.details].concat());
    causes.fold(Error::refused(message), Error::detail).remedy(format!(
        "mend the contract, or withdraw that delivery with sluss skip {source} --delivery {id}; then sluss replay {source}"
    ))
}
