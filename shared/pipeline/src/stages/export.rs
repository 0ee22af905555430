//! An export writes its parts under a prefix of its own attempt. They become a delivery only in the
//! transaction that ends the run.

use sluss_ingest::{ExportJob, Extract, KeyRange, export, export_range};
use sluss_platform::{Flow, ObjectInfo, RESERVED_PREFIX};
use sluss_spec::records::{RunState, Zone};
use sluss_spec::{Error, Result};
use uuid::Uuid;

use super::resume::Basis;
use super::run::{delivery_name, file_stem};
use super::{Ending, Step};
use crate::store::Transaction;

impl Step<'_> {
    pub(super) fn export(&self, id: u64, transaction: &mut Transaction) -> Result<Ending> {
        let mut run = self.store.stored_run(self.source, id)?;
        if run.record.state == RunState::Aborted {
            return self.discard_earlier_attempts(id, &[]).map(Flow::Done);
        }
        self.pipeline.check_predecessors(&run.record)?;
        let (connection, definition) = self.store.export(self.source)?;
        let rendered = self.render(&definition, &run.record)?;
        let name = delivery_name(&rendered);
        let basis = Basis::of(&(&connection, &rendered))?;
        let progress = self.watch("export to Landing");
        let attempt = Uuid::now_v7().simple();
        self.unless_aborted(id, |cancelled| {
            let job = ExportJob {
                connection: &connection,
                export: &rendered,
                slot: run.record.slot,
                prefix: &format!("{}{attempt}/{}_", self.run_prefix(id), file_stem(&name)),
                deadline: self.pipeline.deadline,
                progress: progress.as_ref(),
                cancelled,
            };
            if self.work.share.is_some() {
                return self.work_share(&basis, transaction, |range| {
                    export_range(self.platform, &job, range)
                });
            }
            let mut extract = Extract::default();
            if let Some((_, ranges)) = self.resume::<KeyRange>(&basis)? {
                ranges
                    .into_iter()
                    .for_each(|range| extract.append(range.extract));
                run.record.was_split = true;
            }
            self.discard_earlier_attempts(id, &extract.parts)?;
            if !run.record.was_split {
                extract = match export(self.platform, &job)?.done() {
                    Ok(extract) => extract,
                    Err(split) => return self.leave(&basis, split),
                };
            }
            self.complete_run(run, name, definition.is_partial(), extract, transaction)
                .map(Flow::Done)
        })
    }

    pub(super) fn fail_run(
        &self,
        id: u64,
        error: Error,
        transaction: &mut Transaction,
    ) -> Result<()> {
        let mut run = self.store.stored_run(self.source, id)?;
        if !matches!(run.record.state, RunState::Running | RunState::Aborted) {
            return Err(Error::conflict("the run has ended"));
        }
        // What cannot be removed now does no harm, and the failure must be recorded.
        self.discard_earlier_attempts(id, &[]).ok();
        if run.record.state == RunState::Aborted {
            return Ok(());
        }
        run.record.state = RunState::Failed;
        run.record.problem = Some(error);
        self.pipeline.end_run(transaction, run).map(drop)
    }

    fn run_prefix(&self, id: u64) -> String {
        format!("{RESERVED_PREFIX}exports/{}/{id}/", self.source.folder())
    }

    fn discard_earlier_attempts(&self, id: u64, kept: &[ObjectInfo]) -> Result<()> {
        let mut parts = self
            .platform
            .objects
            .list(Zone::Landing, &self.run_prefix(id))?;
        parts.retain(|part| kept.iter().all(|kept| kept.at.key != part.at.key));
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
