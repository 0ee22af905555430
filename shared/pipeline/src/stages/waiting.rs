//! Under a keyed method, a delivery that is held or has failed holds those behind it. Each that
//! gets through wakes the next.

use sluss_spec::records::{DeliveryId, DeliveryState};
use sluss_spec::{Error, Result};

use super::Step;
use crate::decisions::try_again;
use crate::store::Transaction;

impl Step<'_> {
    pub(super) fn blocker_of(&self, id: DeliveryId) -> Result<Option<DeliveryId>> {
        let first = self.store.first_needing_attention(self.source)?;
        Ok(first.filter(|first| *first < id))
    }

    pub(super) fn waits_behind(&self, blocker: DeliveryId) -> Error {
        let source = self.source;
        let message =
            format!("it waits behind delivery {blocker}, as keyed deliveries apply in order");
        Error::data(message)
            .hint(
                "see why",
                format!("sluss trace {source} --delivery {blocker}"),
            )
            .hint(
                "then",
                format!("sluss release, skip or replay {source} --delivery {blocker}"),
            )
    }

    pub(super) fn wake_first_waiting(&self, transaction: &mut Transaction) -> Result<()> {
        let Some(first) = self.store.first_needing_attention(self.source)? else {
            return Ok(());
        };
        let first = self.store.stored_delivery(self.source, first)?;
        match first.record.state {
            DeliveryState::Waiting => try_again(transaction, first),
            _ => Ok(()),
        }
    }
}
