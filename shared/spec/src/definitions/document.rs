//! A definition as it stands in a file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Definition;
use super::read::references;

#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    pub definition: Definition,
    pub path: String,
    /// Where it starts, counting from 1.
    pub line: usize,
    pub column: usize,
    pub var_uses: VarUses,
}

/// Where a definition was written with vars, so that it can be written that way again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct VarUses {
    /// Each text as it was written, by its JSON pointer.
    pub places: BTreeMap<String, String>,
    /// What those vars stood for.
    pub values: BTreeMap<String, String>,
}

impl VarUses {
    pub(super) fn new(places: Vec<(String, String)>, vars: &BTreeMap<String, String>) -> Self {
        let values = (places.iter())
            .flat_map(|(_, text)| references::names(text, "var:"))
            .filter_map(|name| Some((name.to_owned(), vars.get(name)?.clone())));
        Self {
            values: values.collect(),
            places: places.into_iter().collect(),
        }
    }
}
