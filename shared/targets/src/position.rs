//! How far a TABLE copy has got, and the rows that take it further.

use serde::{Deserialize, Serialize};
use sluss_lake::{Changes, LiveFile, RowSet, changes, table_folder};
use sluss_platform::Objects;
use sluss_spec::records::Zone;
use sluss_spec::{Error, ErrorKind, Result};

use crate::Job;
use crate::goal::{Goal, Table};

/// The schema in which a warehouse has the table `copies`, with the position of each source.
pub const OWN_SCHEMA: &str = "_sluss";

/// It is written in the transaction that holds the rows.
#[derive(Serialize, Deserialize)]
pub struct Position {
    /// The address of the Iceberg table that is followed.
    home: String,
    pub reader: Option<String>,
    pub reached: Goal,
}

impl Position {
    pub fn new(job: &Job, reached: Goal, reader: Option<&str>) -> Self {
        Self {
            home: home(job),
            reader: reader.map(str::to_owned),
            reached,
        }
    }

    /// Keeps a laptop's run from overwriting a stack's copy. A project that has been moved is known
    /// by its files.
    pub fn check_is_ours(&self, job: &Job) -> Result<()> {
        let is_here = |table: &Table| job.platform.objects.open(&table.entry.metadata).is_ok();
        if self.home == home(job) || self.reached.tables.iter().any(is_here) {
            return Ok(());
        }
        Err(Error::refused(format!(
            "the warehouse has a copy of another project's or stack's {}, from {}",
            job.source, self.home
        ))
        .remedy("give each a database of its own, or drop that copy's tables"))
    }
}

fn home(job: &Job) -> String {
    let folder = table_folder(&job.source.system, job.source.name.as_str());
    job.platform.objects.url(&Zone::Published.at(folder))
}

/// What to do to a table's rows: first remove, then add.
pub struct Rows {
    pub removed: Removed,
    pub added: Vec<LiveFile>,
}

pub enum Removed {
    All,
    Only(RowSet),
}

impl Rows {
    /// `standing` is the goal that the table's rows are at, unless they cannot stay.
    pub fn to_reach(
        objects: &dyn Objects,
        goal: &Goal,
        table: &Table,
        standing: Option<&Goal>,
    ) -> Result<Self> {
        let before = standing
            .filter(|standing| standing.epoch == goal.epoch)
            .and_then(|standing| standing.table(&table.entry.name));
        if before.is_some_and(|before| before.entry == table.entry) {
            return Ok(Self {
                removed: Removed::Only(RowSet::default()),
                added: Vec::new(),
            });
        }
        let files = table.files(objects)?;
        if let Some(before) = before {
            match (before.files(objects)).and_then(|before| changes(objects, &before, &files)) {
                Ok(Changes { removed, added }) => {
                    let removed = Removed::Only(removed);
                    return Ok(Self { removed, added });
                }
                // A gap: upkeep has removed what the copy stands at.
                Err(error) if error.kind == ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Self {
            removed: Removed::All,
            added: files,
        })
    }

    pub fn count(&self) -> u64 {
        self.added.iter().map(LiveFile::live_rows).sum()
    }
}
