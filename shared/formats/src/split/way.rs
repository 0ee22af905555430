//! The keys that lead from a document to its splitting list.

use sluss_spec::Error;
use sluss_spec::contract::{Node, match_keys};
use sluss_spec::definitions::{Field, Sourcefile};
use sluss_spec::text::{count, quoted};

use crate::infer::Fields;

/// Empty when the documents are the records.
#[derive(Clone)]
pub struct Way(Vec<Turn>);

/// The keys of one ancestor.
#[derive(Clone)]
struct Turn {
    key: String,
    onward: Vec<String>,
    excluded: Vec<String>,
}

/// Where a key of an ancestor leads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lead {
    Onward,
    Excluded,
    Field,
}

impl Way {
    pub fn of(sourcefile: &Sourcefile) -> Self {
        let mut siblings = sourcefile.field_tree();
        let mut turns = Vec::new();
        for field in sourcefile.splitting_path() {
            let excluded = siblings.iter().filter(|sibling| sibling.exclude_field);
            turns.push(Turn {
                key: field.key().to_owned(),
                onward: spellings(&field).collect(),
                excluded: excluded.flat_map(spellings).collect(),
            });
            siblings = field.fields;
        }
        Self(turns)
    }

    /// How many ancestors a record has.
    pub fn depth(&self) -> usize {
        self.0.len()
    }

    /// As the sourcefile spells them.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|turn| turn.key.as_str())
    }

    /// `depth` is 0 for a key of the document itself.
    pub fn lead(&self, depth: usize, key: &str) -> Lead {
        let turn = &self.0[depth];
        let is_it = |spelling: &String| spelling.chars().eq(folded(key));
        if key == turn.key || turn.onward.iter().any(is_it) {
            Lead::Onward
        } else if turn.excluded.iter().any(is_it) {
            Lead::Excluded
        } else {
            Lead::Field
        }
    }
}

fn spellings(field: &Field) -> impl Iterator<Item = String> {
    let former = field.former_keys.iter().map(String::as_str);
    former.chain([field.key()]).map(|key| folded(key).collect())
}

fn folded(key: &str) -> impl Iterator<Item = char> {
    key.trim().chars().flat_map(char::to_lowercase)
}

fn dotted(path: &[Field]) -> String {
    quoted(&Vec::from_iter(path.iter().map(Field::key)).join("."))
}

pub fn note_empty_lists(sourcefile: &Sourcefile, places: u64) -> Option<String> {
    (places > 0).then(|| {
        let (list, places) = (dotted(&sourcefile.splitting_path()), count(places, "place"));
        format!("{list} is empty or missing in {places}, where only Raw keeps the fields around it")
    })
}

/// Why a delivery is held that lacks the splitting list, and has another in its place. Taking it as
/// empty would hide a mistake in the sourcefile.
pub fn misdeclared(sourcefile: &Sourcefile, mut fields: &Fields) -> Option<Error> {
    let path = sourcefile.splitting_path();
    let list = [Node::inferred(path.last()?.key())];
    let mut onward = path.iter().map(Field::key);
    while let Some(shape) = fields.shapes.get(onward.next()?) {
        fields = shape.object.as_ref()?;
    }
    let other = likely_list(fields, &list)?;
    let message = format!(
        "it lacks {}, which has useForSplittingRecords, but has {}",
        dotted(&path),
        quoted(&other)
    );
    Some(Error::data(message).remedy(
        "declare the objects and lists that lead to the records; the root of XML is not among them",
    ))
}

/// The path of the first list with items, or of the splitting list's key in another place.
fn likely_list(fields: &Fields, list: &[Node]) -> Option<String> {
    fields.shapes.iter().find_map(|(key, shape)| {
        let has_items = |items: &Fields| !items.shapes.is_empty();
        let is_namesake = match_keys(list, [key.as_str()].into_iter())[0].is_some();
        if is_namesake || shape.list.as_ref().is_some_and(has_items) {
            return Some(key.clone());
        }
        let below = likely_list(shape.object.as_ref()?, list)?;
        Some(format!("{key}.{below}"))
    })
}
