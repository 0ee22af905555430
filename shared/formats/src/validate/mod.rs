//! One pass over a delivery that parses, casts, normalises, profiles and encodes it on all cores.
//!
//! The pass starts from what the first records suggest. If any later key or value would change
//! that, it stops, every row is surveyed, and it starts again. Either way the contract is the one
//! that inference from every row gives.

mod batch;
mod cast;
mod plan;
mod rejects;
mod worker;

use sluss_platform::{Objects, Progress};
use sluss_spec::contract::{Contract, Table, rejects_table};
use sluss_spec::definitions::Sourcefile;
use sluss_spec::records::{DataFile, DeliveryId, Location, Profile, TableProfile};
use sluss_spec::{Error, Result};

pub(crate) use batch::Batch;
pub(crate) use plan::{Plan, Route, Routes};

use crate::infer::{Evolved, evolve};
use crate::input::{Extent, Input, Survey};
use crate::parallel;
use crate::parquet::{Encoder, FileSeries};
use worker::{MOST_SAMPLES, Pass, Worked};

pub struct Job<'a> {
    pub input: &'a Input,
    pub sourcefile: &'a Sourcefile,
    /// The contract so far.
    pub contract: &'a Contract,
    pub delivery: DeliveryId,
    pub objects: &'a dyn Objects,
    /// What the keys of the files to write start with.
    pub stem: &'a Location,
    pub repeats: &'a Repeats,
    pub progress: &'a dyn Progress,
}

pub struct Validated {
    /// The contract that the files were written under.
    pub contract: Contract,
    /// The main table first.
    pub tables: Vec<TableFiles>,
    pub rejects: Vec<DataFile>,
    pub read: u64,
    pub rejected: u64,
    /// The first rejects, in words.
    pub samples: Vec<String>,
    pub notices: Vec<String>,
    pub profile: Profile,
    /// How many records came before each chunk.
    chunk_starts: Vec<u64>,
}

pub struct TableFiles {
    pub table: Table,
    pub files: Vec<DataFile>,
}

/// The records to reject for repeating a key, by chunk.
#[derive(Default)]
pub struct Repeats(Vec<Vec<usize>>);

impl Validated {
    /// What makes the same job reject the records with these `__row` numbers, which are in order.
    pub fn repeats(&self, rows: &[i64]) -> Repeats {
        let mut repeats = vec![Vec::new(); self.chunk_starts.len()];
        for record in rows.iter().map(|row| row.unsigned_abs() - 1) {
            let chunk = self.chunk_starts.partition_point(|start| *start <= record) - 1;
            repeats[chunk].push((record - self.chunk_starts[chunk]) as usize);
        }
        Repeats(repeats)
    }
}

/// Why a pass ended early.
pub(crate) enum Stop {
    /// The plan rested on a sample, and the rest of the file is not like it.
    Outgrown,
    Failed(Box<Error>),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(Box::new(error))
    }
}

impl Stop {
    pub fn into_error(self) -> Error {
        match self {
            Self::Failed(error) => *error,
            Self::Outgrown => {
                Error::internal("the delivery holds a key that its survey did not find")
            }
        }
    }
}

/// Content that cannot be read, or that the contract does not allow at all, is a `Data` error.
pub fn validate(job: &Job) -> Result<Validated> {
    let Job {
        input,
        sourcefile,
        contract,
        progress,
        ..
    } = job;
    let sample = input.survey(sourcefile, Extent::Sample, *progress)?;
    let evolved = evolve(contract, sourcefile, &sample)?;
    if !evolved.is_in_doubt {
        match pass(job, evolved, sample, false) {
            Err(Stop::Outgrown) => {}
            ended => return ended.map_err(Stop::into_error),
        }
    }
    let survey = input.survey(sourcefile, Extent::Whole, *progress)?;
    let mut evolved = evolve(contract, sourcefile, &survey)?;
    match evolved.hold.take() {
        Some(hold) => Err(hold),
        None => pass(job, evolved, survey, true).map_err(Stop::into_error),
    }
}

/// The contract after every row of `input`, and notices, with nothing written.
pub fn infer_contract(
    input: &Input,
    sourcefile: &Sourcefile,
    contract: &Contract,
    progress: &dyn Progress,
) -> Result<(Contract, Vec<String>)> {
    let survey = input.survey(sourcefile, Extent::Whole, progress)?;
    let Evolved {
        contract,
        notices,
        hold,
        ..
    } = evolve(contract, sourcefile, &survey)?;
    hold.map_or(Ok((contract, [survey.notices, notices].concat())), Err)
}

fn pass(job: &Job, evolved: Evolved, survey: Survey, is_settled: bool) -> Result<Validated, Stop> {
    let plan = Plan::new(&evolved.contract, job.sourcefile, &survey, is_settled);
    let tables: Vec<Table> = plan
        .tables
        .iter()
        .map(|table| table.layout.table.clone())
        .collect();
    let rejects = rejects_table(&job.sourcefile.source_filename);
    let encoders = tables
        .iter()
        .chain([&rejects])
        .map(Encoder::new)
        .collect::<Result<Vec<_>>>()?;
    let series = |(index, encoder)| {
        let stem = job.stem.zone.at(format!("{}-{index}", job.stem.key));
        FileSeries::new(encoder, job.objects, stem)
    };
    let mut series: Vec<FileSeries> = encoders.iter().enumerate().map(series).collect();
    let pass = Pass {
        plan: &plan,
        encoders: &encoders,
        delivery: job.delivery.cast_signed(),
        file: (!job.input.is_extract).then_some(&job.input.name),
    };

    let mut total = pass.nothing_worked();
    let (mut samples, mut chunk_starts) = (Vec::new(), Vec::new());
    let chunks = job.input.open(job.sourcefile, job.progress)?.chunks;
    parallel::map_in_order(
        chunks.enumerate().map(|(index, chunk)| Ok((index, chunk?))),
        |(index, chunk)| pass.work(chunk, job.repeats.0.get(index).map_or(&[], Vec::as_slice)),
        |mut worked: Worked| {
            for (table, row_group) in worked.row_groups.drain(..) {
                series[table].append(row_group, &total.rows)?;
            }
            samples.extend(
                worked
                    .samples
                    .iter()
                    .map(|reject| reject.describe(total.rows[0])),
            );
            samples.truncate(MOST_SAMPLES);
            chunk_starts.push(total.rows[0]);
            total.merge(worked);
            Ok(())
        },
    )?;

    let mut files = series
        .into_iter()
        .map(FileSeries::finish)
        .collect::<Result<Vec<_>>>()?;
    let rejects = files.pop().unwrap_or_default();
    let tables: Vec<TableFiles> = tables
        .into_iter()
        .zip(files)
        .map(|(table, files)| TableFiles { table, files })
        .collect();
    Ok(Validated {
        contract: evolved.contract,
        profile: profile(&tables, &total),
        tables,
        rejects,
        read: total.rows[0],
        rejected: total.rejected,
        samples,
        notices: [survey.notices, evolved.notices].concat(),
        chunk_starts,
    })
}

impl TableFiles {
    pub fn rows(&self) -> u64 {
        self.files.iter().map(|file| file.rows).sum()
    }
}

fn profile(tables: &[TableFiles], total: &Worked) -> Profile {
    let tables = tables.iter().zip(&total.tallies).map(|(written, tallies)| {
        let columns = written.table.columns.iter().zip(tallies);
        TableProfile {
            name: written.table.name.clone(),
            rows: written.rows(),
            columns: columns
                .filter_map(|(column, tally)| Some(tally.as_ref()?.profile(&column.name)))
                .collect(),
        }
    });
    Profile {
        tables: tables.collect(),
    }
}
