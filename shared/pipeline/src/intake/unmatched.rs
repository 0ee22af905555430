//! Files that match no source are the deliveries of [`SourceId::unmatched`], under their whole keys.
//! They go as far as Raw, and a source takes them over from there.

use sluss_spec::landing::Route;
use sluss_spec::records::{Delivery, DeliveryId, DeliveryState};
use sluss_spec::{Error, Result, SourceId};

use crate::Pipeline;
use crate::store::{Stored, Transaction};
use crate::work::{Task, Work};

impl Pipeline {
    /// Makes the unmatched files that now match `source` its deliveries, with the arrival times
    /// that they had. Returns their numbers.
    pub fn take_unmatched(&self, source: &SourceId) -> Result<Vec<DeliveryId>> {
        if source.is_unmatched() {
            return Err(Error::invalid(format!("{source} has no tables")).remedy(
                "replay the source whose filenamePattern or landingZonePath now matches the files",
            ));
        }
        let waiting = self.store.needing_attention(Some(&SourceId::unmatched()))?;
        let (claims, mut taken) = (self.store.claims()?, Vec::new());
        for (unmatched, id) in waiting {
            taken.extend(self.commit(|transaction| {
                let file = self.store.stored_delivery(&unmatched, id)?;
                let route = self.route(&claims, &file.record.name)?;
                if file.record.state != DeliveryState::Unmatched || route.source != *source {
                    return Ok(None);
                }
                self.hand_over(transaction, file, route).map(Some)
            })?);
        }
        Ok(taken)
    }

    /// In place of validation.
    pub(crate) fn set_unmatched_aside(
        &self,
        id: DeliveryId,
        transaction: &mut Transaction,
    ) -> Result<()> {
        let mut file = self.store.stored_delivery(&SourceId::unmatched(), id)?;
        if file.record.state != DeliveryState::Archived {
            return Ok(());
        }
        let rivals = self.route(&self.store.claims()?, &file.record.name)?.rivals;
        let message = match Vec::from_iter(rivals.iter().map(SourceId::to_string)).as_slice() {
            [first, second, ..] => format!("{first} and {second} match it equally well"),
            _ => "no sourcefile matches it".to_owned(),
        };
        let remedy = "give one sourcefile a filenamePattern or landingZonePath for it, \
                      then sluss replay SYSTEM.SOURCE";
        let dismissal = format!("sluss skip {} --delivery {id}", file.record.source);
        file.record.state = DeliveryState::Unmatched;
        file.record.problem = Some(Error::refused(message).remedy(remedy).hint("or", dismissal));
        transaction.put_delivery(&file)
    }

    fn hand_over(
        &self,
        transaction: &mut Transaction,
        mut file: Stored<Delivery>,
        Route { source, name, .. }: Route,
    ) -> Result<DeliveryId> {
        let (id, _) = self.next_delivery(transaction, &source)?;
        file.record.problem = None;
        transaction.add_work(&Work::new(&source, Task::Trust(id)))?;
        transaction.put_delivery(&Stored::new(Delivery {
            source: source.clone(),
            id,
            name,
            state: DeliveryState::Archived,
            ..file.record.clone()
        }))?;
        file.record.state = DeliveryState::Matched;
        file.record.notices = vec![format!("it has become delivery {id} of {source}")];
        transaction.put_delivery(&file).map(|()| id)
    }
}
