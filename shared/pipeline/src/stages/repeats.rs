//! A file with the name and the bytes of the last one of that name changes nothing.

use sluss_platform::{Expect, Key};
use sluss_spec::Result;
use sluss_spec::definitions::TargetMethod;
use sluss_spec::records::{Delivery, DeliveryId, DeliveryState, SourceState};

use super::Step;
use crate::decisions::try_again;
use crate::store::{Stored, Transaction, keys};

/// A file is seldom admitted later than so many that were written after it.
const MOST_OVERTAKING: usize = 10;

fn order_matters(method: TargetMethod) -> bool {
    method.is_keyed() || method == TargetMethod::Overwrite
}

impl Step<'_> {
    /// Says so if the file is a repeat, and else makes it the last one of its name. Repeating a
    /// file that is held or has failed is a way to try that one again.
    pub(super) fn repeated(
        &self,
        delivery: &Delivery,
        method: TargetMethod,
        source: &SourceState,
        transaction: &mut Transaction,
    ) -> Result<Option<DeliveryState>> {
        let Some(digest) = &delivery.digest else {
            return Ok(None);
        };
        let order_matters = order_matters(method);
        let key = keys::file_name(self.source, &delivery.name);
        let content_key = keys::file_content(self.source, &delivery.name, digest);
        let last = self.store.get::<DeliveryId>(&key)?.map(|last| last.record);
        let namesakes = [last, self.namesake(delivery, &content_key)?];
        let may_be_repeated =
            |of: &DeliveryId| *of < delivery.id || (*of > delivery.id && !order_matters);
        for of in namesakes.into_iter().flatten().filter(may_be_repeated) {
            let earlier = self.store.stored_delivery(self.source, of)?;
            let state = earlier.record.state;
            let still_counts = state.is_under_way()
                || state.needs_attention()
                || state == DeliveryState::Published;
            if earlier.record.digest != delivery.digest || !still_counts {
                continue;
            }
            let is_repeat = !order_matters || !self.has_change_after(of, delivery.id, source)?;
            // Under a keyed method this one would wait behind it.
            if state.needs_attention() && (is_repeat || method.is_keyed()) {
                try_again(transaction, earlier)?;
            }
            if is_repeat {
                return Ok(Some(DeliveryState::Repeat { of }));
            }
        }
        if last.is_none_or(|last| last < delivery.id) {
            transaction.put(key, Expect::Anything, &delivery.id)?;
            transaction.put(content_key, Expect::Anything, &delivery.id)?;
        }
        Ok(None)
    }

    /// A file that was written after `late`, but admitted before it, may be no repeat after all.
    pub(super) fn reconsider_repeats(
        &self,
        late: &Delivery,
        method: TargetMethod,
        transaction: &mut Transaction,
    ) -> Result<()> {
        if !order_matters(method) {
            return Ok(());
        }
        let mut first = None;
        for id in (1..late.id).rev().take(MOST_OVERTAKING) {
            let other = self.store.stored_delivery(self.source, id)?;
            if !late.is_older_than(&other.record) {
                break;
            }
            if let DeliveryState::Repeat { of } = other.record.state
                && self.store.delivery(self.source, of)?.is_older_than(late)
            {
                first = Some(other);
            }
        }
        // Any after it repeat that one.
        first.map_or(Ok(()), |first| try_again(transaction, first))
    }

    /// Whether a later delivery than `of` has changed the tables, or may yet do so ahead of `own`.
    fn has_change_after(
        &self,
        of: DeliveryId,
        own: DeliveryId,
        source: &SourceState,
    ) -> Result<bool> {
        if source.newest.is_some_and(|newest| newest.delivery > of) {
            return Ok(true);
        }
        let unsettled = self.store.needing_attention(Some(self.source))?;
        Ok(unsettled.iter().any(|(_, id)| (of + 1..own).contains(id)))
    }

    /// How many of its folders a file is named with depends on the files loaded with it. So
    /// `jan/o.csv` also repeats `o.csv` and `2027/jan/o.csv`, while those are the last of their names.
    fn namesake(&self, delivery: &Delivery, content_key: &Key) -> Result<Option<DeliveryId>> {
        let Some(Stored { record: id, .. }) = self.store.get::<DeliveryId>(content_key)? else {
            return Ok(None);
        };
        let name = self.store.delivery(self.source, id)?.name;
        let ends_as = |long: &str, short: &str| long.ends_with(&format!("/{short}"));
        if !ends_as(&name, &delivery.name) && !ends_as(&delivery.name, &name) {
            return Ok(None);
        }
        let last = self
            .store
            .get::<DeliveryId>(&keys::file_name(self.source, &name))?;
        Ok(last.map(|last| last.record).filter(|last| *last == id))
    }
}
