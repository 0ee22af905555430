//! When a copy is brought up, besides after a commit: at a change of definitions, and after failing.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use sluss_spec::definitions::{Sourcefile, TargetFormat, Warehouse};
use sluss_spec::records::{Location, SourceState};
use sluss_spec::{Error, Result, SourceId};
use sluss_targets::Target;

use crate::Pipeline;
use crate::stages::Basis;
use crate::store::{Store, keys};
use crate::tick::despite_failures;
use crate::work::{Task, Work};

/// A copy that has failed is tried at every tick for so many minutes, and then once in as many.
const RETRY_MINUTES: i64 = 10;

/// All that decides what a source's copy should be.
#[derive(Serialize)]
pub(crate) struct CopyOrder {
    tables: Location,
    pub sourcefile: Sourcefile,
    warehouse: Option<Warehouse>,
}

/// A copy that ticks try again.
#[derive(Serialize, Deserialize)]
pub(crate) struct Behind {
    pub source: SourceId,
    pub since: Timestamp,
}

impl CopyOrder {
    pub fn target(&self) -> Result<Target> {
        match (self.sourcefile.target_format, &self.warehouse) {
            (TargetFormat::Json, _) => Ok(Target::Json),
            (_, Some(warehouse)) => Ok(Target::Table(warehouse.clone())),
            (_, None) => Err(Error::refused("the settings have no warehouse")
                .remedy("add one to sluss.yaml, or remove targetFormat")),
        }
    }
}

impl Store {
    /// `None` for a source with no copy, or no tables yet.
    pub(crate) fn copy_order(&self, source: &SourceState) -> Result<Option<CopyOrder>> {
        let sourcefile = self.sourcefile(&source.source)?;
        let Some(tables) = source.tables.clone().filter(|_| sourcefile.has_copy()) else {
            return Ok(None);
        };
        Ok(Some(CopyOrder {
            tables,
            sourcefile,
            warehouse: self.settings()?.warehouse,
        }))
    }
}

impl Pipeline {
    /// Starts on the copies whose definitions have changed since they were last tried, and returns
    /// their sources.
    pub fn follow_targets(&self) -> Result<Vec<SourceId>> {
        let mut changed = Vec::new();
        for state in self.store.sources()? {
            let order = self.store.copy_order(&state)?;
            let has_changed = match &state.copy_basis {
                Some(tried) => *tried != Basis::of(&order)?.0,
                None => order.is_some(),
            };
            if has_changed {
                // One that is under way starts again, as it may have read the old definitions.
                let work = Work::new(&state.source, Task::Copy);
                self.commit(|transaction| transaction.add_work(&work))?;
                changed.push(state.source);
            }
        }
        Ok(changed)
    }

    /// For one that has failed. If it is under way already, it is left to go on.
    pub fn retry_copy(&self, source: &SourceId) -> Result<()> {
        let work = Work::new(source, Task::Copy);
        self.commit(|transaction| match self.store.get::<Work>(&work.key())? {
            Some(_) => Ok(()),
            None => transaction.add_work(&work),
        })
    }

    pub(crate) fn retry_copies(&self) -> Result<()> {
        let now = self.platform.clock.now();
        let mut due: Vec<Behind> = self.store.records(keys::partition(keys::COPIES_BEHIND))?;
        if now.as_second() / 60 % RETRY_MINUTES != 0 {
            let lately = now - SignedDuration::from_mins(RETRY_MINUTES);
            due.retain(|behind| behind.since > lately);
        }
        despite_failures(due, |behind| self.retry_copy(&behind.source))
    }
}
