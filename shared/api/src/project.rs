use std::path::Path;
use std::sync::Arc;

use sluss_pipeline::{Pipeline, Watcher};
use sluss_platform::{Platform, Unwatched, local};
use sluss_spec::definitions::{Definition, Settings};
use sluss_spec::{Error, Result, SourceId};
use tempfile::TempDir;

use crate::files::{Definitions, read_project_settings};

/// A project with its data.
pub struct Project {
    pub(crate) pipeline: Pipeline,
    pub(crate) watcher: Arc<dyn Watcher>,
    pub(crate) stack: Option<Stack>,
    /// Stand in for the stored definitions.
    unapplied: Option<Vec<Definition>>,
    settings: Settings,
    /// Stands in for the data of a project that has none yet.
    _stand_in: Option<TempDir>,
}

/// A deployment, whose own functions do the work.
pub struct Stack {
    pub name: String,
    /// Tells it from every other stack of that name.
    pub id: String,
    /// Who is acting, as versions record it.
    pub author: String,
    /// The same, without what changes from one sign-in to the next.
    pub caller: String,
    pub platform: Platform,
}

impl Project {
    /// Opens a local project for work, and first stores what has changed in its files.
    pub fn open(files: Definitions, watcher: Arc<dyn Watcher>) -> Result<Self> {
        let project = Self::local(&files.folder, files.settings.clone(), watcher)?;
        project.apply_changed(&files)?;
        Ok(project)
    }

    /// Opens a local project with these definitions at hand, and does not store them.
    pub fn unapplied(files: &Definitions, watcher: Arc<dyn Watcher>) -> Result<Self> {
        Ok(Self {
            unapplied: Some(files.definitions()),
            ..Self::local(&files.folder, files.settings.clone(), watcher)?
        })
    }

    /// Opens a local project to look at its data, which works also while a definition is broken,
    /// and leaves nothing behind in a folder that has no data.
    pub fn to_read(folder: &Path) -> Result<Self> {
        let stand_in = (!local::has_data(folder)).then(TempDir::new).transpose()?;
        let data = stand_in.as_ref().map_or(folder, TempDir::path);
        let project = Self::local(data, read_project_settings(folder)?, Arc::new(Unwatched))?;
        Ok(Self {
            _stand_in: stand_in,
            ..project
        })
    }

    /// Needs no files: a stack works under the settings and definitions that it has stored.
    pub fn on_stack(stack: Stack, watcher: Arc<dyn Watcher>) -> Result<Self> {
        let pipeline = Pipeline::new(stack.platform.clone(), watcher.clone());
        Ok(Self {
            settings: pipeline.store().settings()?,
            pipeline,
            watcher,
            stack: Some(stack),
            unapplied: None,
            _stand_in: None,
        })
    }

    fn local(folder: &Path, settings: Settings, watcher: Arc<dyn Watcher>) -> Result<Self> {
        Ok(Self {
            pipeline: Pipeline::new(local::open(folder, &settings)?, watcher.clone()),
            watcher,
            stack: None,
            unapplied: None,
            settings,
            _stand_in: None,
        })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn definitions(&self) -> Result<Vec<Definition>> {
        (self.unapplied.clone()).map_or_else(|| self.pipeline.store().definitions(), Ok)
    }

    /// Returns when these sources have no work left: locally by doing it, in a stack by waiting.
    /// Gives the problems of their copies that are still behind.
    pub(crate) fn see_through(&self, sources: &[SourceId]) -> Result<Vec<Error>> {
        self.retry_failed_copies(sources)?;
        match self.stack {
            Some(_) => self.pipeline.wait(sources)?,
            None => self.pipeline.drain(sources)?,
        }
        self.copy_problems(sources)
    }
}
