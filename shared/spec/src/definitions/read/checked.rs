//! A tree that has been held against its schema: normalised values that still know their places.

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::definitions::problem::{Place, Problem};

pub struct Checked<'a> {
    /// For the value of a key, where the key is.
    pub at: Place<'a>,
    pub content: Content<'a>,
    /// The text of a scalar that uses vars, before they were replaced.
    pub written: Option<String>,
}

pub enum Content<'a> {
    /// Written, but wrong and reported. Rules take it as present and say no more about it.
    Refused,
    Scalar(Value),
    List(Vec<Checked<'a>>),
    Map(IndexMap<String, Checked<'a>>),
}

impl<'a> Checked<'a> {
    pub fn refused(at: Place<'a>) -> Self {
        Self {
            at,
            content: Content::Refused,
            written: None,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.map()?.get(key)
    }

    pub fn map(&self) -> Option<&IndexMap<String, Self>> {
        match &self.content {
            Content::Map(entries) => Some(entries),
            _ => None,
        }
    }

    /// The items of the list under `key`.
    pub fn items(&self, key: &str) -> &[Self] {
        match self.get(key).map(|list| &list.content) {
            Some(Content::List(items)) => items,
            _ => &[],
        }
    }

    pub fn scalar(&self) -> Option<&Value> {
        match &self.content {
            Content::Scalar(value) => Some(value),
            _ => None,
        }
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.scalar()?.as_str()
    }

    /// The value under `key`, if it is valid and neither `false` nor 0.
    pub fn in_force(&self, key: &str) -> Option<&Self> {
        let found = self.get(key)?;
        let value = found.scalar()?;
        (*value != false && *value != 0).then_some(found)
    }

    /// Where `key` is, or else where the map starts.
    pub fn place_of(&self, key: &str) -> Place<'a> {
        self.get(key).unwrap_or(self).at
    }

    pub fn deserialize<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        // The reason is left out, since serde quotes values.
        serde_json::from_value(self.to_json()).map_err(|_| {
            let message = "this document meets its schema but cannot be read";
            self.at.problem(message, "report this as a fault in Sluss")
        })
    }

    /// Each text that uses vars, by its JSON pointer.
    pub fn written_with_vars(&self) -> Vec<(String, String)> {
        let under = |step: String, child: &Self| {
            let found = child.written_with_vars().into_iter();
            found.map(move |(pointer, text)| (format!("/{step}{pointer}"), text))
        };
        match &self.content {
            Content::List(items) => (items.iter().enumerate())
                .flat_map(|(index, item)| under(index.to_string(), item))
                .collect(),
            Content::Map(entries) => (entries.iter())
                .flat_map(|(key, value)| under(key.replace('~', "~0").replace('/', "~1"), value))
                .collect(),
            _ => Vec::from_iter(self.written.clone().map(|text| (String::new(), text))),
        }
    }

    fn to_json(&self) -> Value {
        match &self.content {
            Content::Refused => Value::Null,
            Content::Scalar(value) => value.clone(),
            Content::List(items) => items.iter().map(Self::to_json).collect(),
            Content::Map(entries) => (entries.iter())
                .map(|(key, value)| (key.clone(), value.to_json()))
                .collect(),
        }
    }
}
