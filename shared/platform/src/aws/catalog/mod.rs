//! The Glue Data Catalog, with a database `STACK_SYSTEM` for each system.
//!
//! Glue changes one table at a time, so a parent and its children can briefly disagree.

mod entry;
mod names;

use std::collections::BTreeMap;
use std::sync::Arc;

use aws_sdk_glue::error::ProvideErrorMetadata;
use aws_sdk_glue::types::DatabaseInput;
use jiff::Timestamp;
use sluss_spec::{Error, ErrorKind, Result, SourceId};

use self::entry::Entry;
use super::clients::Clients;
use super::describe;
use crate::{Catalog, CatalogTable};

pub struct GlueCatalog {
    clients: Arc<Clients>,
    stack: String,
}

impl GlueCatalog {
    pub fn new(clients: Arc<Clients>, stack: &str) -> Self {
        let stack = stack.to_owned();
        Self { clients, stack }
    }
}

impl Catalog for GlueCatalog {
    fn register(
        &self,
        source: &SourceId,
        committed_at: Timestamp,
        tables: &[CatalogTable],
    ) -> Result<()> {
        let registration = Registration {
            clients: &self.clients,
            database: names::identifier(&format!("{}_{}", self.stack, source.system)),
            owner: format!("{}/{source}", self.stack),
            committed_at,
        };
        registration.run(tables)
    }
}

struct Registration<'a> {
    clients: &'a Clients,
    database: String,
    owner: String,
    committed_at: Timestamp,
}

impl Registration<'_> {
    fn run(&self, tables: &[CatalogTable]) -> Result<()> {
        let mut entries = self.entries()?;
        let is_later = |entry: &Entry| entry.committed_at() > Some(self.committed_at);
        if (entries.values()).any(|entry| self.owns(entry) && is_later(entry)) {
            return Ok(());
        }
        let mut refusals = Vec::new();
        for table in tables {
            match entries.remove(&names::identifier(&table.name)) {
                None => self.create(table)?,
                Some(entry) => match self.refusal(&entry) {
                    None => self.update(&entry, table)?,
                    Some(refusal) => refusals.push(refusal),
                },
            }
        }
        for dropped in entries.values().filter(|entry| self.owns(entry)) {
            match self.refusal(dropped) {
                None => self.delete(dropped)?,
                Some(refusal) => refusals.push(refusal),
            }
        }
        let all = refusals
            .into_iter()
            .reduce(|first, next| first.detail(next.message));
        all.map_or(Ok(()), Err)
    }

    fn owns(&self, entry: &Entry) -> bool {
        entry.owner() == Some(&self.owner)
    }

    /// Why the entry must be left as it is: replacing it would lose another writer's work.
    fn refusal(&self, entry: &Entry) -> Option<Error> {
        let (database, name) = (&self.database, entry.name());
        let refused = |why| Error::refused(format!("{database}.{name} in Glue {why}"));
        let delete = format!("aws glue delete-table --database-name {database} --name {name}");
        match entry.owner() {
            None => Some(
                refused("was not made by Sluss".to_owned())
                    .remedy(format!("if it is not needed: {delete}")),
            ),
            Some(owner) if owner != self.owner => Some(
                refused(format!("belongs to {owner}, whose name Glue writes alike"))
                    .remedy("rename one of the two"),
            ),
            Some(_) if entry.has_foreign_commit() => Some(
                refused("has a commit from another engine, which Sluss's table lacks".to_owned())
                    .remedy("give other engines no write access")
                    .hint("then", format!("to discard that commit: {delete}")),
            ),
            Some(_) => None,
        }
    }

    /// Those of the whole database, by name. It is made if it is not there.
    fn entries(&self) -> Result<BTreeMap<String, Entry>> {
        let request = self.glue().get_tables().database_name(&self.database);
        let pages = match self.wait(request.into_paginator().send().try_collect()) {
            Err(error) if error.code() == Some("EntityNotFoundException") => Vec::new(),
            pages => pages
                .map_err(|error| describe(&format!("reading {} in Glue", self.database), error))?,
        };
        let tables = (pages.into_iter()).flat_map(|page| page.table_list.unwrap_or_default());
        let entries: BTreeMap<_, _> = tables
            .map(|table| (table.name.clone(), Entry(table)))
            .collect();
        if entries.is_empty() {
            self.create_database()?;
        }
        Ok(entries)
    }

    fn create_database(&self) -> Result<()> {
        let input = DatabaseInput::builder().name(&self.database).build();
        let request =
            (self.glue().create_database()).database_input(input.map_err(Error::internal)?);
        match self.wait(request.send()) {
            Err(error) if error.code() != Some("AlreadyExistsException") => Err(describe(
                &format!("making {} in Glue", self.database),
                error,
            )),
            _ => Ok(()),
        }
    }

    fn create(&self, table: &CatalogTable) -> Result<()> {
        let input = entry::input(table, &self.owner, self.committed_at).map_err(Error::internal)?;
        let doing = self.doing("making", input.name());
        let request = (self.glue().create_table())
            .database_name(&self.database)
            .table_input(input);
        (self.wait(request.send()).map(drop)).map_err(|error| describe(&doing, error))
    }

    /// Fails if the entry has changed since it was read.
    fn update(&self, entry: &Entry, table: &CatalogTable) -> Result<()> {
        if entry.metadata_url() == Some(&table.metadata_url) {
            return Ok(());
        }
        let input = entry::input(table, &self.owner, self.committed_at).map_err(Error::internal)?;
        let request = (self.glue().update_table())
            .database_name(&self.database)
            .table_input(input)
            .set_version_id(entry.0.version_id.clone())
            // An account can hold only so many old versions.
            .skip_archive(true);
        (self.wait(request.send()).map(drop))
            .map_err(|error| describe(&self.doing("updating", entry.name()), error))
    }

    fn delete(&self, entry: &Entry) -> Result<()> {
        let request = (self.glue().delete_table())
            .database_name(&self.database)
            .name(entry.name());
        let deleted = self.wait(request.send());
        match deleted.map_err(|error| describe(&self.doing("deleting", entry.name()), error)) {
            Err(error) if error.kind != ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }

    fn glue(&self) -> &aws_sdk_glue::Client {
        self.clients.glue()
    }

    fn wait<F: Future>(&self, future: F) -> F::Output {
        self.clients.runtime.block_on(future)
    }

    fn doing(&self, verb: &str, table: &str) -> String {
        format!("{verb} {}.{table} in Glue", self.database)
    }
}
