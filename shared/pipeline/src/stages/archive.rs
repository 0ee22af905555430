use sluss_dls::{Archive, archive};
use sluss_platform::Flow;
use sluss_spec::Result;
use sluss_spec::records::{DeliveryId, DeliveryState, Origin};

use super::resume::Basis;
use super::{Ending, Step};
use crate::store::Transaction;
use crate::work::{Task, Work};

/// A piece takes about a second to write, and less to skip when validation resumes within it.
const LEAST_PIECE_BYTES: u64 = 64 << 20;

impl Step<'_> {
    pub(super) fn archive(&self, id: DeliveryId, transaction: &mut Transaction) -> Result<Ending> {
        let mut stored = self.store.stored_delivery(self.source, id)?;
        let delivery = &mut stored.record;
        let progress = self.watch(&format!("{} to Raw", delivery.name));
        let job = Archive {
            delivery,
            sourcefile: &self.store.sourcefile(self.source)?,
            least_piece_bytes: self
                .pipeline
                .deadline
                .time_left()
                .map(|_| LEAST_PIECE_BYTES),
            deadline: self.pipeline.deadline,
            progress: progress.as_ref(),
        };
        let basis = Basis::of(&(job.least_piece_bytes, &job.sourcefile.raw_zone_path))?;
        let (so_far, _) = self.resume(&basis)?.unwrap_or_default();
        let archived = match archive(self.platform.objects.as_ref(), &job, so_far)?.done() {
            Ok(archived) => archived,
            Err(unfinished) => return self.leave(&basis, unfinished),
        };
        delivery.digest = (delivery.origin == Origin::File).then(|| archived.digest());
        delivery.parts = archived.parts;
        delivery.steps.archived = Some(self.platform.clock.now());
        // Raw keeps a skipped delivery too.
        if delivery.state == DeliveryState::Landed {
            delivery.state = DeliveryState::Archived;
            transaction.add_work(&Work::new(self.source, Task::Trust(id)))?;
        }
        transaction.add_work(&Work::new(self.source, Task::Clear(id)))?;
        transaction.put_delivery(&stored)?;
        Ok(Flow::Done(()))
    }

    pub(super) fn clear(&self, id: DeliveryId) -> Result<()> {
        let parts = self.store.delivery(self.source, id)?.parts;
        parts
            .iter()
            .try_for_each(|part| self.platform.objects.delete(&part.landing))
    }
}
