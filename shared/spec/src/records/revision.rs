//! The versions of the stored definitions and settings.

use std::fmt::{self, Display};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Location;
use crate::definitions::{Confidential, Definition, DefinitionId, SecretValue, Settings, VarUses};
use crate::landing::Claim;

/// What has versions of its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    Settings,
    #[serde(untagged)]
    Definition(DefinitionId),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Content {
    Settings(Box<Settings>),
    Definition(Box<Definition>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    pub id: Subject,
    /// Counts from 1.
    pub version: u64,
    pub author: String,
    pub at: Timestamp,
    /// Named by its hash. `None` once the subject has been removed.
    pub content: Option<Location>,
    #[serde(default)]
    pub var_uses: VarUses,
    /// A sourcefile's, so that finding a file's source need not read every definition.
    #[serde(default, skip_serializing_if = "Claim::is_default")]
    pub claim: Claim,
}

impl Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Settings => f.write_str("settings"),
            Self::Definition(id) => id.fmt(f),
        }
    }
}

impl Content {
    pub fn subject(&self) -> Subject {
        match self {
            Self::Settings(_) => Subject::Settings,
            Self::Definition(definition) => Subject::Definition(definition.id()),
        }
    }

    pub fn claim(&self) -> Claim {
        match self.definition() {
            Some(Definition::Sourcefile(sourcefile)) => sourcefile.claim(),
            _ => Claim::default(),
        }
    }

    pub fn definition(&self) -> Option<&Definition> {
        match self {
            Self::Settings(_) => None,
            Self::Definition(definition) => Some(definition),
        }
    }
}

impl From<Definition> for Content {
    fn from(definition: Definition) -> Self {
        Self::Definition(definition.into())
    }
}

impl From<Settings> for Content {
    fn from(settings: Settings) -> Self {
        Self::Settings(settings.into())
    }
}

impl Confidential for Content {
    fn secret_values(&mut self) -> Vec<SecretValue<'_>> {
        match self {
            Self::Settings(settings) => settings.secret_values(),
            Self::Definition(definition) => definition.secret_values(),
        }
    }
}
