//! Raw to Trusted and Profile.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use sluss_formats::{Input, Job, Repeats, Validated, infer_contract, validate};
use sluss_platform::{Object, Objects, Platform, Progress};
use sluss_spec::contract::Contract;
use sluss_spec::definitions::{Field, OnDrift, Sourcefile, TargetMethod};
use sluss_spec::records::{Counts, DataFile, Delivery, Location, Origin, Zone};
use sluss_spec::text::count;
use sluss_spec::{Error, ErrorKind, Result};
use uuid::Uuid;

use crate::{dated_folder, holds};

/// [`sluss_lake::repeated_rows`]. It is handed in, so that a program which never validates does not
/// link DuckDB.
pub type FindRepeats = fn(&Platform, &[DataFile], &[&str]) -> Result<Vec<i64>>;

pub struct Trust<'a> {
    pub delivery: &'a Delivery,
    pub sourcefile: &'a Sourcefile,
    pub contract: &'a Contract,
    pub method: TargetMethod,
    /// How many rows the main table has, when an `OVERWRITE` is to be kept from shrinking it.
    pub rows_before: Option<u64>,
    pub find_repeats: FindRepeats,
    pub progress: &'a dyn Progress,
}

pub enum Trusted {
    /// With the contract that it has been written under.
    Accepted(Delivery, Contract),
    /// Its `problem` says why. The contract stays as it was.
    Held(Delivery),
}

/// The Trusted files of one validation of a delivery.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    /// The generation of the contract that they were written under.
    pub generation: u32,
    pub tables: IndexMap<String, Vec<DataFile>>,
    pub rejects: Vec<DataFile>,
}

impl Manifest {
    /// Empty for a delivery that could not be read.
    pub fn of(objects: &dyn Objects, delivery: &Delivery) -> Result<Self> {
        delivery
            .trusted
            .as_ref()
            .map_or(Ok(Self::default()), |at| objects.get_record(at))
    }
}

/// Returns the delivery with what validation has found. Its state is the caller's to set.
pub fn trust(platform: &Platform, job: &Trust) -> Result<Trusted> {
    let mut delivery = Delivery {
        validations: job.delivery.validations + 1,
        counts: None,
        trusted: None,
        profile: None,
        notices: Vec::new(),
        problem: None,
        ..job.delivery.clone()
    };
    let attempt = Uuid::now_v7().simple();
    let stem = Zone::Trusted.at(format!(
        "{}/{}/{attempt}",
        delivery.source.folder(),
        delivery.id
    ));
    let validated = match validated(platform, job, &stem) {
        Ok(validated) => validated,
        Err(cause) if cause.kind == ErrorKind::Data => {
            delivery.problem = Some(holds::for_content(&delivery, cause));
            return Ok(Trusted::Held(delivery));
        }
        Err(error) => return Err(error),
    };

    let manifest = Manifest {
        generation: validated.contract.generation,
        tables: validated
            .tables
            .iter()
            .map(|written| (written.table.name.clone(), written.files.clone()))
            .collect(),
        rejects: validated.rejects.clone(),
    };
    let manifest_at = stem.zone.at(format!("{}.json", stem.key));
    platform.objects.put_record(&manifest_at, &manifest)?;
    delivery.trusted = Some(manifest_at);
    if job.sourcefile.enable_profiler {
        let folder = dated_folder(&delivery.source, delivery.steps.landed);
        let at = Zone::Profile.at(format!("{folder}/{}_{attempt}.json", delivery.id));
        platform.objects.put_record(&at, &validated.profile)?;
        delivery.profile = Some(at);
    }
    let counts = Counts {
        read: validated.read,
        rejected: validated.rejected,
        tables: validated
            .tables
            .iter()
            .map(|written| (written.table.name.clone(), written.rows()))
            .collect(),
    };
    if !delivery.released {
        let rows_before = job
            .rows_before
            .filter(|_| job.method == TargetMethod::Overwrite);
        delivery.problem =
            holds::for_rejects(&delivery, job.sourcefile, &validated).or_else(|| {
                holds::for_shrinking(&delivery, job.sourcefile, rows_before?, counts.accepted())
            });
    }
    delivery.counts = Some(counts);
    delivery.notices = bounded(validated.notices);
    Ok(match delivery.problem {
        Some(_) => Trusted::Held(delivery),
        None => Trusted::Accepted(delivery, validated.contract),
    })
}

fn validated(platform: &Platform, job: &Trust, stem: &Location) -> Result<Validated> {
    let Trust {
        delivery,
        contract,
        progress,
        ..
    } = *job;
    let parts = delivery.parts.iter().map(|part| {
        let raw = part
            .raw
            .as_ref()
            .ok_or_else(|| Error::internal("it is not in Raw yet"))?;
        platform.objects.open(raw)
    });
    let input = Input {
        name: delivery.name.clone(),
        parts: parts.collect::<Result<_>>()?,
        delivered_bytes: delivery.bytes(),
        is_extract: delivery.origin != Origin::File,
    };
    let mut sourcefile = job.sourcefile.clone();
    if delivery.released && sourcefile.on_drift == Some(OnDrift::Hold) {
        sourcefile.on_drift = Some(OnDrift::Report);
    }
    let first = Job {
        input: &input,
        sourcefile: &sourcefile,
        contract,
        delivery: delivery.id,
        objects: platform.objects.as_ref(),
        stem,
        repeats: &Repeats::default(),
        progress,
    };
    let validated = validate(&first)?;

    // A database keeps its own primary key unique.
    let key_may_repeat = !input.is_extract || declares_key(&sourcefile.fields);
    if job.method != TargetMethod::Overwrite || !key_may_repeat {
        return Ok(validated);
    }
    let main = &validated.contract.layouts(&delivery.source.name)[0];
    let key: Vec<&str> = main
        .key
        .iter()
        .map(|column| main.table.columns[*column].name.as_str())
        .collect();
    let repeated = (job.find_repeats)(platform, &validated.tables[0].files, &key)?;
    if repeated.is_empty() {
        return Ok(validated);
    }
    validate(&Job {
        stem: &stem.zone.at(format!("{}-unique", stem.key)),
        repeats: &validated.repeats(&repeated),
        ..first
    })
}

fn declares_key(fields: &[Field]) -> bool {
    fields
        .iter()
        .any(|field| field.key_order > 0 || declares_key(&field.fields))
}

/// A delivery's record has to fit in one item of metadata.
fn bounded(mut notices: Vec<String>) -> Vec<String> {
    const MOST_NOTICES: usize = 20;
    if notices.len() > MOST_NOTICES {
        let more = count((notices.len() - MOST_NOTICES) as u64, "more notice");
        notices.truncate(MOST_NOTICES);
        notices.push(format!("and {more} of these kinds"));
    }
    notices
}

/// The contract after every row of a file that is no delivery, and notices.
pub fn infer_from_sample(
    name: &str,
    file: Arc<dyn Object>,
    sourcefile: &Sourcefile,
    contract: &Contract,
    progress: &dyn Progress,
) -> Result<(Contract, Vec<String>)> {
    let input = Input {
        name: name.to_owned(),
        delivered_bytes: file.info().bytes,
        parts: vec![file],
        is_extract: false,
    };
    infer_contract(&input, sourcefile, contract, progress)
}
