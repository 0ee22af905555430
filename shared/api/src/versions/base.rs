//! The record of what a folder last applied to a store, or pulled from it.

use std::collections::BTreeMap;
use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};

use sluss_platform::local;
use sluss_spec::records::{self, Location, Zone};
use sluss_spec::{Context, ErrorKind, Result};

use crate::files::replace;
use crate::{Project, Stack};

/// The content of each subject, by the subject's name.
pub type Base = BTreeMap<String, Location>;

impl Project {
    pub(super) fn folder_base(&self, folder: &Path) -> Result<Option<Base>> {
        let file = self.base_file(folder);
        match std::fs::read(&file) {
            Err(error) if error.kind() == NotFound => Ok(None),
            read => records::decode(&read?).map_err(|error| {
                error
                    .within(file.display())
                    .remedy("delete it, and the folder counts as a fresh checkout")
            }),
        }
    }

    pub(super) fn keep_folder_base(&self, folder: &Path, base: &Base) -> Result<()> {
        let file = self.base_file(folder);
        local::make_data_folder(folder)?;
        replace(&file, &records::encode(base)?).within(|| file.display())
    }

    fn base_file(&self, folder: &Path) -> PathBuf {
        let store = match &self.stack {
            Some(Stack { name, id, .. }) => format!("{name}-{}", digest(id)),
            None => "local".to_owned(),
        };
        local::data_folder(folder).join(format!("applied.{store}.json"))
    }

    /// A fresh checkout has no record, so the stack keeps one for the checkouts of each caller.
    pub(super) fn checkout_base(&self) -> Result<Base> {
        let Some(at) = self.checkout_location() else {
            return Ok(Base::new());
        };
        match self.pipeline.platform().objects.get_record(&at) {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(Base::new()),
            base => base,
        }
    }

    pub(super) fn keep_checkout_base(&self, base: &Base) -> Result<()> {
        let objects = &self.pipeline.platform().objects;
        (self.checkout_location()).map_or(Ok(()), |at| objects.put_record(&at, base))
    }

    fn checkout_location(&self) -> Option<Location> {
        let caller = &self.stack.as_ref()?.caller;
        Some(Zone::State.at(format!("definitions/checkouts/{}.json", digest(caller))))
    }
}

fn digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..16].to_owned()
}
