//! The local worker pool. It hands queue messages to the same handler that a function would.

use std::sync::mpsc::channel;
use std::thread;
use std::time::Duration;

use sluss_platform::{Received, Stage};
use sluss_spec::{Error, Result, SourceId};

use crate::Pipeline;
use crate::lease::{LEASE, Lease};
use crate::work::Lane;

/// Each stage uses every core by itself. A second worker fills the time that the first one waits.
const WORKERS: usize = 2;
const POLL: Duration = Duration::from_millis(20);

enum Outlook {
    Done,
    Hinted,
    /// For a back-off to end, or for another process.
    Waiting,
}

impl Pipeline {
    /// Works until none of `sources` has work left, whichever process left it there.
    pub fn drain(&self, sources: &[SourceId]) -> Result<()> {
        let (finished, results) = channel();
        thread::scope(|scope| {
            let mut running = 0;
            loop {
                while running < WORKERS
                    && let Some((stage, received)) = self.receive()?
                {
                    let finished = finished.clone();
                    scope.spawn(move || {
                        let handle = || self.handle_and_acknowledge(stage, &received);
                        finished.send(std::panic::catch_unwind(std::panic::AssertUnwindSafe(
                            handle,
                        )))
                    });
                    running += 1;
                }
                if running > 0 {
                    results
                        .recv()
                        .map_err(Error::internal)?
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
                    running -= 1;
                    continue;
                }
                match self.redrive(sources)? {
                    Outlook::Done => return Ok(()),
                    Outlook::Hinted => {}
                    Outlook::Waiting => thread::sleep(POLL),
                }
            }
        })
    }

    /// Downstream first, so that what has been started gets finished.
    fn receive(&self) -> Result<Option<(Stage, Received)>> {
        for stage in Stage::ALL.into_iter().rev() {
            if let Some(received) = self.platform.queue.receive(stage, LEASE)? {
                return Ok(Some((stage, received)));
            }
        }
        Ok(None)
    }

    pub(crate) fn handle_and_acknowledge(&self, stage: Stage, received: &Received) -> Result<()> {
        self.handle(stage, &received.message)?;
        self.platform.queue.acknowledge(stage, &received.receipt)
    }

    /// Sends a new hint for each lane that has work and no worker, as the first may have been lost.
    fn redrive(&self, sources: &[SourceId]) -> Result<Outlook> {
        let mut outlook = Outlook::Done;
        // Work only moves downstream, so none can slip between two looks in this order.
        for lane in sources.iter().flat_map(Lane::all_of) {
            let awaited = self.first_in_line(&lane)?;
            if awaited.is_some() && matches!(outlook, Outlook::Done) {
                outlook = Outlook::Waiting;
            }
            for front in awaited.unwrap_or(lane).fronts(&self.store)? {
                let lane = front.record.lane();
                if self.time_until_due(&front.record).is_zero()
                    && Lease::vacancy(&self.platform, &lane)?.is_some()
                {
                    self.hint(&[lane])?;
                    outlook = Outlook::Hinted;
                } else if matches!(outlook, Outlook::Done) {
                    outlook = Outlook::Waiting;
                }
            }
        }
        Ok(outlook)
    }
}
