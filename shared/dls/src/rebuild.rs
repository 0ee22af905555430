//! Validates deliveries again from Raw, until all are written under one generation of the contract.

use sluss_platform::{Platform, Progress};
use sluss_spec::contract::Contract;
use sluss_spec::definitions::{Sourcefile, TargetMethod};
use sluss_spec::records::Delivery;
use sluss_spec::{Error, Result};

use crate::{FindRepeats, Trust, Trusted, trust};

pub struct Rebuilt {
    pub contract: Contract,
    pub deliveries: Vec<Delivery>,
}

/// Each delivery comes with the generation that its Trusted files can be used under, if any.
pub fn rebuild(
    platform: &Platform,
    sourcefile: &Sourcefile,
    method: TargetMethod,
    mut contract: Contract,
    mut deliveries: Vec<(Delivery, Option<u32>)>,
    find_repeats: FindRepeats,
    progress: &dyn Progress,
) -> Result<Rebuilt> {
    // One delivery can widen a type that those before it were written with. Types only widen, so
    // this ends.
    while deliveries
        .iter()
        .any(|(_, generation)| *generation != Some(contract.generation))
    {
        for (delivery, generation) in &mut deliveries {
            if *generation == Some(contract.generation) {
                continue;
            }
            let job = Trust {
                delivery,
                sourcefile,
                contract: &contract,
                method,
                rows_before: None,
                find_repeats,
                progress,
            };
            match trust(platform, &job)? {
                Trusted::Accepted(validated, evolved) => {
                    (*delivery, contract) = (validated, evolved)
                }
                Trusted::Held(held) => return Err(cannot_rebuild(held)),
            }
            *generation = Some(contract.generation);
        }
    }
    let deliveries = deliveries
        .into_iter()
        .map(|(delivery, _)| delivery)
        .collect();
    Ok(Rebuilt {
        contract,
        deliveries,
    })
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
