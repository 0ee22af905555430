use sluss_dls::{Archived, archive};
use sluss_spec::Result;
use sluss_spec::records::{DeliveryId, DeliveryState};

use super::Step;
use crate::store::Transaction;
use crate::work::{Task, Work};

impl Step<'_> {
    pub(super) fn archive(&self, id: DeliveryId, transaction: &mut Transaction) -> Result<()> {
        let mut stored = self.store.stored_delivery(self.source, id)?;
        let delivery = &mut stored.record;
        let sourcefile = self.store.sourcefile(self.source)?;
        let progress = self.watch(&format!("{} to Raw", delivery.name));
        let Archived { parts, digest } = archive(
            self.platform.objects.as_ref(),
            delivery,
            &sourcefile,
            progress.as_ref(),
        )?;
        delivery.parts = parts;
        delivery.digest = digest;
        delivery.steps.archived = Some(self.platform.clock.now());
        // Raw keeps a skipped delivery too.
        if delivery.state == DeliveryState::Landed {
            delivery.state = DeliveryState::Archived;
            transaction.add_work(&Work::new(self.source, Task::Trust(id)))?;
        }
        transaction.add_work(&Work::new(self.source, Task::Clear(id)))?;
        transaction.put_delivery(&stored)
    }

    pub(super) fn clear(&self, id: DeliveryId) -> Result<()> {
        let parts = self.store.delivery(self.source, id)?.parts;
        parts
            .iter()
            .try_for_each(|part| self.platform.objects.delete(&part.landing))
    }
}
