//! What a command acts on: the folder's own data, or a stack.

use std::path::Path;
use std::sync::Arc;

use sluss_api::{Definitions, Project, read_project, read_project_settings};
use sluss_spec::{Error, Result};

use crate::deploy::Account;
use crate::progress::Bars;

pub struct Place<'a> {
    pub folder: &'a Path,
    pub stack: Option<&'a str>,
    pub bars: Arc<Bars>,
}

impl Place<'_> {
    pub fn files(&self) -> Result<Definitions> {
        read_project(self.folder, self.stack)
    }

    /// Local work applies the files first. A stack works under what it has stored.
    pub fn to_work(&self) -> Result<Project> {
        self.on_stack_or(|| Project::open(self.files()?, self.bars.clone()))
    }

    pub fn to_read(&self) -> Result<Project> {
        self.on_stack_or(|| Project::to_read(self.folder))
    }

    pub fn unapplied(&self, files: &Definitions) -> Result<Project> {
        self.on_stack_or(|| Project::unapplied(files, self.bars.clone()))
    }

    /// For a command that means nothing without one.
    pub fn stack_name(&self) -> Result<&str> {
        (self.stack)
            .ok_or_else(|| Error::invalid("this command needs a stack").remedy("add --stack NAME"))
    }

    /// For a command that means nothing with one.
    pub fn refuse_stack(&self, why: &str) -> Result<()> {
        (self.stack).map_or(Ok(()), |_| {
            Err(Error::invalid(why).remedy("leave out --stack"))
        })
    }

    pub fn account(&self) -> Result<Account> {
        Account::connect(&read_project_settings(self.folder)?, self.stack_name()?)
    }

    fn on_stack_or(&self, local: impl FnOnce() -> Result<Project>) -> Result<Project> {
        match self.stack {
            Some(_) => Project::on_stack(self.account()?.stack()?, self.bars.clone()),
            None => local(),
        }
    }
}
