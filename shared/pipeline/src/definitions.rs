//! The stored definitions, which are what work runs under.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sluss_platform::Expect;
use sluss_spec::definitions::{Connection, Definition, DefinitionId, Export, Settings, Sourcefile};
use sluss_spec::records::{self, Location, Zone};
use sluss_spec::schedule::Schedule;
use sluss_spec::{Error, Result, SourceId};

use crate::Pipeline;
use crate::store::{Store, Stored, keys};

/// One version of a definition.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    id: DefinitionId,
    version: u64,
    author: String,
    at: Timestamp,
    /// Named by its hash. `None` once the definition has been removed.
    content: Option<Location>,
}

impl Pipeline {
    /// Makes these the project's settings and definitions. Each definition that has changed or gone
    /// gets a new version. References to secrets are stored as they are written.
    pub fn apply(
        &self,
        settings: &Settings,
        definitions: &[Definition],
        author: &str,
    ) -> Result<()> {
        self.apply_settings(settings)?;
        let stored = self.store.definition_versions()?.into_iter();
        let mut stored: BTreeMap<_, _> = stored
            .map(|version| (version.id, version.content))
            .collect();
        for definition in definitions {
            let (at, text) = by_content(definition)?;
            if stored.remove(&definition.id()).flatten().as_ref() != Some(&at) {
                self.platform.objects.put(&at, text.as_bytes())?;
                self.add_version(&definition.id(), Some(at), author)?;
            }
        }
        for (id, _) in stored.iter().filter(|(_, content)| content.is_some()) {
            if let DefinitionId::Export(export) = id {
                self.reschedule(export, None)?;
            }
            self.add_version(id, None, author)?;
        }
        self.apply_schedules(settings, definitions)
    }

    /// For every export, changed or not, which also completes an apply that was cut short.
    fn apply_schedules(&self, settings: &Settings, definitions: &[Definition]) -> Result<()> {
        let zone = settings.zone()?;
        for definition in definitions {
            if let Definition::Export(export) = definition {
                self.reschedule(&export.source(), Schedule::of(export, &zone)?.as_ref())?;
            }
        }
        Ok(())
    }

    fn apply_settings(&self, settings: &Settings) -> Result<()> {
        let (at, text) = by_content(settings)?;
        self.commit(|transaction| {
            let stored = self.store.get::<Location>(&keys::settings())?;
            if stored.is_some_and(|stored| stored.record == at) {
                return Ok(());
            }
            self.platform.objects.put(&at, text.as_bytes())?;
            transaction.put(keys::settings(), Expect::Anything, &at)
        })
    }

    fn add_version(
        &self,
        id: &DefinitionId,
        content: Option<Location>,
        author: &str,
    ) -> Result<()> {
        self.commit(|transaction| {
            let (last, seen) = match self.store.get::<Version>(&keys::definition(id))? {
                Some(last) if last.record.content == content => return Ok(()),
                Some(Stored { record, seen }) => (record.version, seen),
                None => (0, Expect::Absent),
            };
            let version = Version {
                id: id.clone(),
                version: last + 1,
                author: author.to_owned(),
                at: self.platform.clock.now(),
                content: content.clone(),
            };
            transaction.put(keys::definition(id), seen, &version)?;
            transaction.put(
                keys::definition_version(id, version.version),
                Expect::Absent,
                &version,
            )
        })
    }
}

/// A record as it is stored, and the place that its hash gives it.
fn by_content<T: Serialize>(record: &T) -> Result<(Location, String)> {
    let text = records::encode(record)?;
    let key = format!("definitions/{}.json", blake3::hash(text.as_bytes()));
    Ok((Zone::State.at(key), text))
}

impl Store {
    /// As they were last applied. A function has no `sluss.yaml` to read.
    pub fn settings(&self) -> Result<Settings> {
        match self.get::<Location>(&keys::settings())? {
            Some(stored) => self.objects.get_record(&stored.record),
            None => Ok(Settings::default()),
        }
    }

    /// Every export that there has been, the removed ones too.
    pub fn exports(&self) -> Result<Vec<SourceId>> {
        let export = |version: Version| match version.id {
            DefinitionId::Export(export) => Some(export),
            _ => None,
        };
        Ok(self
            .definition_versions()?
            .into_iter()
            .filter_map(export)
            .collect())
    }

    pub(crate) fn sourcefile(&self, source: &SourceId) -> Result<Sourcefile> {
        Ok(
            match self.definition(&DefinitionId::Sourcefile(source.clone()))? {
                Some(Definition::Sourcefile(sourcefile)) => sourcefile,
                _ => Sourcefile::implied(source),
            },
        )
    }

    pub(crate) fn export(&self, source: &SourceId) -> Result<(Connection, Export)> {
        let connection = self.definition(&DefinitionId::Connection(source.system.clone()))?;
        match (connection, self.export_definition(source)?) {
            (Some(Definition::Connection(connection)), Some(export)) => Ok((connection, export)),
            _ => Err(Error::refused(
                "the export or its connection has been removed",
            )),
        }
    }

    /// `None` once it has been removed.
    pub fn export_definition(&self, source: &SourceId) -> Result<Option<Export>> {
        Ok(
            match self.definition(&DefinitionId::Export(source.clone()))? {
                Some(Definition::Export(export)) => Some(export),
                _ => None,
            },
        )
    }

    fn definition(&self, id: &DefinitionId) -> Result<Option<Definition>> {
        let content = self
            .get::<Version>(&keys::definition(id))?
            .and_then(|stored| stored.record.content);
        content.map(|at| self.objects.get_record(&at)).transpose()
    }

    fn definition_versions(&self) -> Result<Vec<Version>> {
        self.records(keys::partition(keys::DEFINITIONS))
    }
}
