use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::records::Zone;

/// A project's `sluss.yaml`. Every key is optional.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Settings {
    /// The IANA time zone in which times are shown.
    pub time_zone: String,
    /// The name of Landing's folder.
    pub landing_zone_name: String,
    /// The name of Raw's folder.
    pub raw_zone_name: String,
    /// The name of Trusted's folder.
    pub trusted_zone_name: String,
    /// The name of Profile's folder.
    pub profile_zone_name: String,
    /// The name of Published's folder.
    pub published_zone_name: String,
    /// Values for `${var:NAME}` in definitions.
    pub vars: BTreeMap<String, String>,
}

impl Settings {
    pub fn zone_name(&self, zone: Zone) -> &str {
        match zone {
            Zone::Landing => &self.landing_zone_name,
            Zone::Raw => &self.raw_zone_name,
            Zone::Trusted => &self.trusted_zone_name,
            Zone::Profile => &self.profile_zone_name,
            Zone::Published => &self.published_zone_name,
            Zone::State => "state",
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            time_zone: "UTC".into(),
            landing_zone_name: "landing".into(),
            raw_zone_name: "raw".into(),
            trusted_zone_name: "trusted".into(),
            profile_zone_name: "profile".into(),
            published_zone_name: "published".into(),
            vars: BTreeMap::new(),
        }
    }
}
