//! An export writes its parts under a prefix of its own attempt. They become a delivery only in the
//! transaction that ends the run.

use sluss_ingest::{ExportJob, export};
use sluss_platform::{ObjectInfo, RESERVED_PREFIX};
use sluss_spec::records::{Origin, Part, RunState, Zone};
use sluss_spec::{Error, Result};
use uuid::Uuid;

use super::Step;
use crate::store::{Stored, Transaction, keys};

impl Step<'_> {
    pub(super) fn export(&self, id: u64, transaction: &mut Transaction) -> Result<()> {
        let Stored {
            record: mut run,
            seen,
        } = self.store.stored_run(self.source, id)?;
        let (connection, definition) = self.store.export(self.source)?;
        self.discard_earlier_attempts(id)?;
        let extract = export(
            self.platform,
            &ExportJob {
                connection: &connection,
                export: &definition,
                slot: run.slot,
                prefix: &format!("{}{}/", self.run_prefix(id), Uuid::now_v7().simple()),
                progress: self.watch("export to Landing").as_ref(),
            },
        )?;

        let part = |ObjectInfo { at, bytes }| Part {
            landing: at,
            bytes,
            raw: None,
        };
        let parts = extract.parts.into_iter().map(part).collect();
        let name = format!("{}_{}", definition.alias, run.slot.strftime("%Y%m%d%H%M%S"));
        let origin = Origin::Export {
            run: id,
            slot: run.slot,
        };
        run.delivery =
            Some(
                self.pipeline
                    .add_delivery(transaction, self.source, name, origin, parts)?,
            );
        run.state = RunState::Succeeded;
        run.rows = Some(extract.rows);
        run.finished_at = Some(self.platform.clock.now());
        transaction.put(keys::run(self.source, id), seen, &run)
    }

    pub(super) fn fail_run(
        &self,
        id: u64,
        error: Error,
        transaction: &mut Transaction,
    ) -> Result<()> {
        let Stored {
            record: mut run,
            seen,
        } = self.store.stored_run(self.source, id)?;
        if run.state != RunState::Running {
            return Err(Error::conflict("the run has ended"));
        }
        // What cannot be removed now does no harm, and the failure must be recorded.
        self.discard_earlier_attempts(id).ok();
        run.state = RunState::Failed;
        run.problem = Some(error);
        run.finished_at = Some(self.platform.clock.now());
        transaction.put(keys::run(self.source, id), seen, &run)
    }

    fn run_prefix(&self, id: u64) -> String {
        format!("{RESERVED_PREFIX}exports/{}/{id}/", self.source.folder())
    }

    fn discard_earlier_attempts(&self, id: u64) -> Result<()> {
        let parts = self
            .platform
            .objects
            .list(Zone::Landing, &self.run_prefix(id))?;
        if !parts.is_empty() {
            // The lease, renewed after the listing, shows that no attempt has committed these and
            // that none can, not even by a request that is still on its way.
            self.lease.commit(Transaction::default())?;
        }
        parts
            .iter()
            .try_for_each(|part| self.platform.objects.delete(&part.at))
    }
}
