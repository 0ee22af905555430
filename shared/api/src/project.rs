use std::path::Path;
use std::sync::Arc;

use sluss_pipeline::{Pipeline, Watcher};
use sluss_platform::{Unwatched, local};
use sluss_spec::Result;
use sluss_spec::definitions::{Definition, Settings};
use tempfile::TempDir;

use crate::files::{self, Definitions};

/// A project with its data.
pub struct Project {
    pub(crate) pipeline: Pipeline,
    pub(crate) watcher: Arc<dyn Watcher>,
    pub(crate) definitions: Vec<Definition>,
    settings: Settings,
    /// Stands in for the data of a project that has none yet.
    _stand_in: Option<TempDir>,
}

impl Project {
    /// Opens a local project for work under these definitions, which it stores if they have changed.
    pub fn open(
        folder: &Path,
        definitions: Definitions,
        watcher: Arc<dyn Watcher>,
    ) -> Result<Self> {
        let project = Self::unapplied(folder, definitions, watcher)?;
        let author = std::env::var("USER").unwrap_or_else(|_| "local".to_owned());
        project
            .pipeline
            .apply(&project.settings, &project.definitions, &author)?;
        Ok(project)
    }

    /// Opens a local project with these definitions at hand, and does not store them.
    pub fn unapplied(
        folder: &Path,
        Definitions {
            settings,
            definitions,
        }: Definitions,
        watcher: Arc<dyn Watcher>,
    ) -> Result<Self> {
        Ok(Self {
            pipeline: Pipeline::new(local::open(folder, &settings)?, watcher.clone()),
            watcher,
            definitions,
            settings,
            _stand_in: None,
        })
    }

    /// Opens a local project to look at its data, which works also while a definition is broken,
    /// and leaves nothing behind in a folder that has no data.
    pub fn to_read(folder: &Path) -> Result<Self> {
        let stand_in = (!local::has_data(folder)).then(TempDir::new).transpose()?;
        let definitions = Definitions {
            settings: files::settings(folder)?,
            definitions: Vec::new(),
        };
        let data = stand_in.as_ref().map_or(folder, TempDir::path);
        let project = Self::unapplied(data, definitions, Arc::new(Unwatched))?;
        Ok(Self {
            _stand_in: stand_in,
            ..project
        })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }
}
