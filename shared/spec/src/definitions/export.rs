use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::About;
use crate::{Name, SourceId};

/// What to take from a system. Each run writes one delivery for the source `system.alias`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Export {
    /// The system whose connection is used.
    #[schemars(extend("format" = "systemName"))]
    pub system: Name,
    /// The export's name, and that of its table.
    pub alias: Name,
    /// The table or view to read, as SQL names it: `public.orders`.
    #[schemars(extend("format" = "notBlank"))]
    pub from_clause: String,
    /// How many times a run is tried again after a failure that may pass.
    #[serde(default = "default_retries")]
    #[schemars(range(max = 10))]
    pub retries: u32,
    #[serde(flatten)]
    pub about: About,
}

impl Export {
    pub fn source(&self) -> SourceId {
        SourceId::new(self.system.clone(), self.alias.clone())
    }
}

fn default_retries() -> u32 {
    3
}
