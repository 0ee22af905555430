//! A rebuild can validate more deliveries than one transaction takes. Their records follow it, so
//! that none ever points to Trusted files of a contract that was not committed.

use sluss_platform::Flow;
use sluss_spec::Result;
use sluss_spec::records::Delivery;

use super::publish::MOST_DELIVERIES;
use super::resume::Basis;
use super::{Ending, Step};
use crate::store::{Stored, Transaction};
use crate::work::{Task, Work};

impl Step<'_> {
    pub(super) fn plan_recount(
        &self,
        deliveries: Vec<Delivery>,
        transaction: &mut Transaction,
    ) -> Result<()> {
        if deliveries.is_empty() {
            return Ok(());
        }
        transaction.add_work(&Work {
            checkpoint: Some(self.save(&Basis::of(&())?, deliveries)?),
            ..Work::new(self.source, Task::Recount)
        })
    }

    pub(super) fn recount(&self) -> Result<Ending> {
        let basis = Basis::of(&())?;
        let (mut left, _): (Vec<Delivery>, _) = self.resume(&basis)?.unwrap_or_default();
        while !left.is_empty() {
            let mut counts = Transaction::default();
            for validated in left.split_off(left.len().saturating_sub(MOST_DELIVERIES)) {
                let Stored { record, seen } =
                    self.store.stored_delivery(self.source, validated.id)?;
                // It may have been skipped since.
                if record.state == validated.state {
                    counts.put_delivery(&Stored {
                        record: validated,
                        seen,
                    })?;
                }
            }
            self.lease.commit(counts)?;
            if !left.is_empty() && self.pipeline.deadline.has_passed() {
                return self.leave(&basis, Flow::Paused(left));
            }
        }
        Ok(Flow::Done(()))
    }
}
