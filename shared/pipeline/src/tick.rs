//! What happens every minute. Ticks may repeat, lag and overlap, as they act on stored state alone.

use sluss_spec::Result;

use crate::Pipeline;
use crate::lease::Lease;
use crate::store::keys;
use crate::work::{Task, Work};

/// Failed registrations are tried again in one minute of so many. Going by the clock takes no write.
const REGISTRATION_MINUTES: i64 = 10;

impl Pipeline {
    /// Starts the slots that are due, and finds the work that no message will start. With nothing
    /// to do, it reads the first page of each index and of Landing, and writes nothing.
    pub fn tick(&self) -> Result<()> {
        let minute = self.platform.clock.now().as_second() / 60;
        let redriven = self.redrive_all();
        let started = self.start_due_slots();
        let swept = self.sweep_all_landing();
        let copied = self.retry_copies();
        let registered = match minute % REGISTRATION_MINUTES {
            0 => self.retry_registrations().and(self.start_upkeep()),
            _ => Ok(()),
        };
        redriven.and(started).and(swept).and(copied).and(registered)
    }

    /// Sends a new hint for each lane that has due work and no worker.
    fn redrive_all(&self) -> Result<()> {
        let mut heads: Vec<Work> = self.store.whole_list(keys::WORK)?;
        heads.dedup_by_key(|work| work.lane());
        despite_failures(heads, |head| {
            let lane = head.lane();
            if self.time_until_due(&head).is_zero()
                && Lease::vacancy(&self.platform, &lane)?.is_some()
                && self.holding_up(&head)?.is_none()
            {
                self.hint(&[lane])?;
            }
            Ok(())
        })
    }

    /// Tries again to register the tables that the catalog is behind on.
    fn retry_registrations(&self) -> Result<()> {
        if self.platform.catalog.is_none() {
            return Ok(());
        }
        let mut behind = self.store.sources()?;
        behind.retain(|state| state.catalog_problem.is_some());
        despite_failures(behind, |state| {
            let work = Work::new(&state.source, Task::Register);
            self.commit(|transaction| transaction.add_work(&work))
        })
    }

    fn start_upkeep(&self) -> Result<()> {
        let now = self.platform.clock.now();
        let mut due = self.store.sources()?;
        due.retain(|state| state.upkeep.due.is_some_and(|due| due <= now));
        despite_failures(due, |state| {
            let position = self.store.last_delivery_id(&state.source)?;
            let work = Work::behind(&state.source, Task::Upkeep, position);
            self.commit(|transaction| transaction.add_work(&work))
        })
    }
}

/// Acts on every item, so that one source's trouble holds up no other, and gives the first error.
pub(crate) fn despite_failures<T>(items: Vec<T>, act: impl FnMut(T) -> Result<()>) -> Result<()> {
    let results: Vec<Result<()>> = items.into_iter().map(act).collect();
    results.into_iter().collect()
}
