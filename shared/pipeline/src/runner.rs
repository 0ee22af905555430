//! Runs the first item of a lane, and decides what an error leads to.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use sluss_platform::{Message, Stage};
use sluss_spec::records::DeliveryState;
use sluss_spec::{Error, ErrorKind, Result};

use crate::Pipeline;
use crate::lease::Lease;
use crate::stages::Step;
use crate::store::{Stored, Transaction};
use crate::work::{Lane, Work};

const FIRST_BACK_OFF: Duration = Duration::from_millis(500);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(60);
/// A conflict means that another writer got on, so going round again ends.
const MOST_CONFLICTS: u32 = 200;

impl Pipeline {
    /// Acts on a message from the queue of `stage`, which may be acknowledged once this is `Ok`.
    /// Work that fails is `Ok` too: that has been recorded.
    pub fn handle(&self, stage: Stage, message: &Message) -> Result<()> {
        match message {
            Message::Landed(landed) => self.admit_in_order(landed),
            Message::Lane(lane) => self.advance(stage, &lane.parse()?),
        }
    }

    fn advance(&self, stage: Stage, lane: &Lane) -> Result<()> {
        let now = self.platform.clock.now();
        let ready_head = || {
            let is_ready = |work: &Work| {
                work.task.stage() == stage && work.not_before.is_none_or(|at| at <= now)
            };
            Ok::<_, Error>(
                lane.head(&self.store)?
                    .filter(|head| is_ready(&head.record)),
            )
        };
        // A run that is held up is woken by the end of the one that it waits for.
        match ready_head()? {
            Some(head) if self.holding_up(&head.record)?.is_none() => {}
            _ => return Ok(()),
        }
        // Whoever has the lease looks at the lane again after giving it back.
        let Some(lease) = Lease::take(&self.platform, lane)? else {
            return Ok(());
        };
        let mut lanes = vec![lane.clone()];
        if let Some(work) = ready_head()? {
            match self.attempt(&lease, &work) {
                Ok(following) => lanes.extend(following),
                // The work is still there, unless it has been done.
                Err(error) if error.kind == ErrorKind::Conflict => {}
                Err(error) => return Err(error),
            }
        }
        drop(lease);
        self.hint(&lanes)
    }

    /// Returns the lanes that have got work.
    fn attempt(&self, lease: &Lease, work: &Stored<Work>) -> Result<Vec<Lane>> {
        let step = Step::new(self, lease, &work.record);
        let mut done = Transaction::default();
        done.delete(work.record.key(), work.seen.clone());

        let mut transaction = done.clone();
        let ran =
            catch_unwind(AssertUnwindSafe(|| step.run(&mut transaction))).unwrap_or_else(|_| {
                Err(Error::internal("Sluss met a fault of its own")
                    .remedy("report it; nothing has been lost"))
            });
        let error = match ran.and_then(|()| lease.finish(&transaction)) {
            Ok(()) => return Ok(self.announce(&work.record, transaction)),
            Err(error) => error,
        };
        match error.kind {
            ErrorKind::Conflict => return Err(error),
            ErrorKind::Transient if work.record.failures < step.retries() => {
                let back_off = FIRST_BACK_OFF
                    .saturating_mul(1 << work.record.failures)
                    .min(LONGEST_BACK_OFF);
                let again = Work {
                    failures: work.record.failures + 1,
                    not_before: Some(self.platform.clock.now() + back_off),
                    ..work.record.clone()
                };
                done.put(again.key(), work.seen.clone(), &again)?;
                lease.finish(&done)?;
                self.watcher.retrying(&format!(
                    "{}: {}; trying again in {back_off:?}",
                    again.source, error.message
                ));
            }
            _ => {
                step.give_up(error.clone(), &mut done)?;
                lease.finish(&done)?;
                self.watcher.gave_up(&work.record.source, &error);
            }
        }
        Ok(self.announce(&work.record, done))
    }

    /// Tells the watcher what a commit has ended, and returns the lanes that it has given work.
    fn announce(&self, work: &Work, committed: Transaction) -> Vec<Lane> {
        (committed.ended_runs.iter()).for_each(|run| self.watcher.run_ended(run));
        for delivery in &committed.settled_deliveries {
            // A hold is told once its rejects can be queried.
            if delivery.state != DeliveryState::Held || work.task.stage() == Stage::Publish {
                self.watcher.delivery_settled(delivery);
            }
        }
        committed.lanes
    }

    /// Tells the queue of each lane's first item, for when that is due.
    pub(crate) fn hint(&self, lanes: &[Lane]) -> Result<()> {
        for (index, lane) in lanes.iter().enumerate() {
            if !lanes[..index].contains(lane)
                && let Some(Stored { record: head, .. }) = lane.head(&self.store)?
            {
                let message = Message::Lane(lane.to_string());
                self.platform.queue.send(
                    head.task.stage(),
                    &message,
                    self.time_until_due(&head),
                )?;
            }
        }
        Ok(())
    }

    pub(crate) fn time_until_due(&self, work: &Work) -> Duration {
        let wait = work
            .not_before
            .map(|due| due.duration_since(self.platform.clock.now()));
        wait.and_then(|wait| wait.try_into().ok())
            .unwrap_or_default()
    }

    /// For changes that need no lease: `change` reads, fills a transaction, and is called again if
    /// what it read has changed before the commit.
    pub(crate) fn commit<T>(
        &self,
        mut change: impl FnMut(&mut Transaction) -> Result<T>,
    ) -> Result<T> {
        let mut conflicts = 0;
        loop {
            let mut transaction = Transaction::default();
            let result = change(&mut transaction)?;
            if transaction.is_empty() {
                return Ok(result);
            }
            match transaction.commit(self.store.metadata.as_ref()) {
                Err(error) if error.kind == ErrorKind::Conflict && conflicts < MOST_CONFLICTS => {
                    conflicts += 1
                }
                Err(error) => return Err(error),
                Ok(_) => return self.hint(&transaction.lanes).map(|()| result),
            }
        }
    }
}
