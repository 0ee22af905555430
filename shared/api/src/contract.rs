//! Writes a contract out as a sourcefile, for editing.

use std::path::PathBuf;

use sluss_dls::infer_from_sample;
use sluss_platform::local;
use sluss_spec::contract::Contract;
use sluss_spec::definitions::{Definition, OnDrift, Sourcefile};
use sluss_spec::records::Zone;
use sluss_spec::{Context, Error, Result, SourceId};

use crate::{Project, operate};

impl Project {
    /// The source's sourcefile as YAML, with the fields of its stored contract or, given samples,
    /// those that all their rows suggest. Also returns notices.
    pub fn contract(
        &self,
        source: &SourceId,
        samples: &[PathBuf],
    ) -> Result<(String, Vec<String>)> {
        let declared = self
            .definitions()?
            .into_iter()
            .find_map(|definition| match definition {
                Definition::Sourcefile(sourcefile) if sourcefile.source() == *source => {
                    Some(sourcefile)
                }
                _ => None,
            });
        let mut sourcefile =
            declared.map_or_else(|| Sourcefile::implied(source), Sourcefile::with_name_parts);
        let (contract, notices) = if samples.is_empty() {
            let state = self.known_source(source)?;
            sourcefile.target_method = sourcefile.target_method.or(state.default_method);
            (
                self.pipeline.store().contract(&state)?.declare(&sourcefile),
                Vec::new(),
            )
        } else {
            self.infer(&sourcefile, samples)?
        };
        if contract.to_fields().is_empty() {
            return Err(
                Error::refused(format!("{source} has no fields yet")).remedy(format!(
                    "infer them from files: sluss contract {source} FILE..."
                )),
            );
        }
        sourcefile.fields = contract.to_fields();
        let yaml = serde_saphyr::to_string(&Definition::Sourcefile(sourcefile))
            .map_err(Error::internal)?;
        // A file's own keys are no references.
        Ok((yaml.replace("${", "$${"), notices))
    }

    fn infer(
        &self,
        sourcefile: &Sourcefile,
        samples: &[PathBuf],
    ) -> Result<(Contract, Vec<String>)> {
        let sourcefile = Sourcefile {
            on_drift: Some(OnDrift::Evolve),
            ..sourcefile.clone()
        };
        // Samples are no deliveries, so they go to a store of their own.
        let folder = tempfile::tempdir_in(&self.pipeline.platform().scratch)?;
        let objects = local::open(folder.path(), self.settings())?.objects;
        let at = Zone::Raw.at("sample");
        let (mut contract, mut notices) = (Contract::default(), Vec::new());
        for path in samples {
            let name = path.display().to_string();
            let mut upload = objects.create(&at)?;
            std::io::copy(&mut operate::open(path)?, &mut upload).within(|| &name)?;
            let sample = upload.finish()?;
            let progress = self.watcher.watch(&name);
            let inferred = infer_from_sample(
                &name,
                objects.as_ref(),
                &sample,
                &sourcefile,
                &contract,
                progress.as_ref(),
            );
            let (grown, more) = inferred.within(|| &name)?;
            contract = grown;
            notices.extend(more.iter().map(|notice| format!("{name}: {notice}")));
        }
        Ok((contract, notices))
    }
}
