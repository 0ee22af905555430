//! Keeps the values of excluded and sensitive fields from getting in under another name.

use std::collections::HashMap;

use super::{Node, Standing};
use crate::definitions::Field;

impl Node {
    /// Whether it, or any field inside it, is so.
    pub fn holds(&self, is_so: fn(&Field) -> bool) -> bool {
        is_so(&self.field) || self.children.iter().any(|child| child.holds(is_so))
    }

    pub fn holds_sensitive(&self) -> bool {
        self.holds(|field| field.sensitive)
    }

    pub fn holds_excluded(&self) -> bool {
        self.holds(|field| field.exclude_field)
    }

    pub fn holds_private(&self) -> bool {
        self.holds(|field| field.sensitive || field.exclude_field)
    }

    /// Whether it has to stay an object or a list, for a private field inside it to be found.
    pub fn encloses_private(&self) -> bool {
        self.children.iter().any(Self::holds_private)
    }

    /// The [`plain_spelling`] of each of its keys.
    pub fn spellings(&self) -> impl Iterator<Item = String> {
        let former = self.field.former_keys.iter().map(String::as_str);
        former.chain([self.key()]).map(plain_spelling)
    }
}

/// The same for `Tax ID`, `taxId` and `tax.id`, but not for `id`, `_id` and `@id`.
pub fn plain_spelling(key: &str) -> String {
    let key = key.trim().to_lowercase();
    let letters = key.chars().enumerate();
    letters
        .filter(|(index, letter)| *index == 0 || !matches!(letter, ' ' | '_' | '-' | '.'))
        .map(|(_, letter)| letter)
        .collect()
}

/// Whether the field of each plain spelling is excluded, and whether it is sensitive.
type Private = HashMap<String, (bool, bool)>;

/// `within` spells the objects around `nodes`, as a flat file would.
fn note_private(nodes: &[Node], within: &str, private: &mut Private) {
    for node in nodes.iter().filter(|node| node.holds_private()) {
        let path = plain_spelling(&format!("{within}{}", node.key()));
        note_private(&node.children, &path, private);
        // It would be taken for its own namesake, and lose its other fields.
        if node.standing == Standing::Inferred && node.encloses_private() {
            continue;
        }
        for spelling in node.spellings() {
            let spelling = format!("{within}{spelling}");
            let (excluded, sensitive) = private.entry(spelling).or_default();
            *excluded |= node.holds_excluded();
            *sensitive |= node.holds_sensitive();
        }
    }
}

/// Makes an inferred field as private as one whose header it repeats, or whose key or path it
/// spells in another way. Returns the keys that this has excluded.
pub fn guard_namesakes(nodes: &mut [Node]) -> Vec<String> {
    let mut private = Private::new();
    note_private(nodes, "", &mut private);
    let mut newly_excluded = Vec::new();
    for node in (nodes.iter_mut()).filter(|node| node.standing == Standing::Inferred) {
        let written = node.repeats.as_deref().unwrap_or(node.key());
        if let Some(&(excluded, sensitive)) = private.get(&plain_spelling(written)) {
            if excluded && !node.field.exclude_field {
                newly_excluded.push(node.key().to_owned());
            }
            node.field.exclude_field |= excluded;
            node.field.sensitive |= sensitive;
        }
    }
    newly_excluded
}
