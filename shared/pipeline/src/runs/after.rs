//! `after`. A run names the runs that it waits for, and those were asked for before it. So every
//! wait is for work that is already in a lane, and no two can wait for each other.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use sluss_platform::Stage;
use sluss_spec::definitions::Export;
use sluss_spec::records::{Awaited, Run, RunState};
use sluss_spec::schedule::Schedule;
use sluss_spec::{Error, Result, SourceId};

use crate::Pipeline;
use crate::work::{Lane, Task, Work};

/// So many of an export's latest runs are searched for one that is fresh enough.
const RECENT_RUNS: usize = 25;

impl Pipeline {
    /// What a scheduled slot waits for, or `None` while any of that has yet to be started.
    pub(super) fn awaited(
        &self,
        export: &Export,
        slot: Timestamp,
        zone: &TimeZone,
    ) -> Result<Option<Vec<Awaited>>> {
        let mut awaited = Vec::new();
        for first in export.predecessors()? {
            let (_, definition) = self.store.export(&first)?;
            let schedule = Schedule::of(&definition, zone)?;
            let needed = schedule.and_then(|schedule| schedule.at_or_before(slot));
            let needed = needed.unwrap_or(slot);
            // In this order, a slot that is started meanwhile is not taken for one that never will be.
            let next_slot = self.store.timetable(&first)?.next_slot;
            let run = match definition.is_windowed() {
                true => self.store.run_of_slot(&first, needed)?,
                false => self.run_since(&first, needed)?,
            };
            // One that was run ahead of its time is run again.
            let run = run.filter(|run| run.slot <= run.requested_at);
            let has_succeeded = run
                .as_ref()
                .is_some_and(|run| run.state == RunState::Succeeded);
            if !has_succeeded && next_slot.is_some_and(|next| next <= needed) {
                return Ok(None);
            }
            awaited.push(Awaited {
                export: first,
                run: run.map(|run| run.id),
            });
        }
        Ok(Some(awaited))
    }

    /// Without a window, a later run does for a slot as well as its own.
    fn run_since(&self, export: &SourceId, slot: Timestamp) -> Result<Option<Run>> {
        let mut runs = self.store.runs(export, RECENT_RUNS)?;
        runs.retain(|run| (slot..=run.requested_at).contains(&run.slot));
        Ok(runs.into_iter().min_by_key(|run| match run.state {
            RunState::Succeeded => 0,
            RunState::Running => 1,
            RunState::Failed | RunState::Aborted => 2,
        }))
    }

    /// The lane of a run that must end before this work can start.
    pub(crate) fn holding_up(&self, work: &Work) -> Result<Option<Lane>> {
        let Task::Export(id) = work.task else {
            return Ok(None);
        };
        let run = self.store.run(&work.source, id)?;
        for first in run.after.iter().filter(|_| run.state == RunState::Running) {
            if self.state_of(first)? == Some(RunState::Running) {
                return Ok(Some(Lane::of(&first.export, Stage::Export)));
            }
        }
        Ok(None)
    }

    /// If the lane is held up, the one at the end of the chain of waits, which can get on.
    pub(crate) fn first_in_line(&self, lane: &Lane) -> Result<Option<Lane>> {
        let mut first = None;
        while let Some(head) = first.as_ref().unwrap_or(lane).head(&self.store)?
            && let Some(awaited) = self.holding_up(&head.record)?
        {
            first = Some(awaited);
        }
        Ok(first)
    }

    /// Fails unless all that the run comes after has succeeded.
    pub(crate) fn check_predecessors(&self, run: &Run) -> Result<()> {
        for first in &run.after {
            let export = &first.export;
            let why = match (self.state_of(first)?, first.run) {
                (Some(RunState::Succeeded), _) => continue,
                (Some(RunState::Running), _) => return Err(Error::conflict("it has to wait")),
                (Some(RunState::Aborted), Some(id)) => format!("whose run {id} was aborted"),
                (_, Some(id)) => format!("whose run {id} failed"),
                (_, None) => "which has not run for this slot".to_owned(),
            };
            let remedy = format!("get {export} to succeed, then run {} again", run.export);
            return Err(Error::refused(format!("it runs after {export}, {why}")).remedy(remedy));
        }
        Ok(())
    }

    fn state_of(&self, awaited: &Awaited) -> Result<Option<RunState>> {
        let run = awaited.run.map(|id| self.store.run(&awaited.export, id));
        Ok(run.transpose()?.map(|run| run.state))
    }
}
