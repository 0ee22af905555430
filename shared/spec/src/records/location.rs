use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Zone {
    Landing,
    Raw,
    Trusted,
    Profile,
    Published,
    /// Records too large for metadata: definitions, contracts and lists of tables.
    State,
}

impl Zone {
    pub const ALL: [Self; 6] = [
        Self::Landing,
        Self::Raw,
        Self::Trusted,
        Self::Profile,
        Self::Published,
        Self::State,
    ];

    pub fn at(self, key: impl Into<String>) -> Location {
        Location {
            zone: self,
            key: key.into(),
            version: None,
        }
    }
}

/// Where an object is. It does not depend on the platform, so a project's folder can be moved.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Location {
    pub zone: Zone,
    /// Segments joined by `/`.
    pub key: String,
    /// One write of the key. Without it, the latest is meant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
}

impl Location {
    pub fn file_name(&self) -> &str {
        self.key.rsplit('/').next().unwrap_or_default()
    }
}

impl Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {:?}", self.key, self.zone)
    }
}
