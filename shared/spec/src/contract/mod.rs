//! The contract in force for a source: declared and inferred fields, with their columns and ids.
//!
//! A delivery moves it on in three steps: [`Contract::declare`] brings in the sourcefile, inference
//! adds and widens nodes, and [`Contract::settle`] gives them names and ids.

mod keys;
mod names;
mod table;

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

pub use keys::match_keys;
pub use table::{Column, Fill, Layout, Table, Technical, rejects_table, rejects_table_name};

use crate::definitions::{Field, Level, OnDrift, Sourcefile};
use crate::{DataType, Error, Name, Result, limits};

/// Lower ids belong to technical columns.
const FIRST_FIELD_ID: i32 = 100;

/// The key under which a list's item, or a record, stands when it is not an object.
pub const ITEM_KEY: &str = "value";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Contract {
    /// Rises with every change.
    pub version: u32,
    /// Rises with a change that files written before it cannot follow.
    pub generation: u32,
    last_id: i32,
    /// The technical columns that depend on where deliveries have come from.
    pub technical: BTreeSet<Technical>,
    pub nodes: Vec<Node>,
}

/// A field of the contract.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Node {
    /// The properties in force, with `fields` left empty. With neither `level` nor `dataType`,
    /// only NULL has been seen.
    pub field: Field,
    pub standing: Standing,
    pub children: Vec<Node>,
    /// Not seen since the tables were built anew. It has no column, but keeps its name, and stays
    /// excluded or sensitive.
    pub is_dormant: bool,
    id: i32,
    /// A value's column, or a list's table.
    name: Option<names::Assigned>,
    /// On a list: the names of its ancestors' key columns, by their paths.
    inherited: Vec<(String, names::Assigned)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Standing {
    #[default]
    Inferred,
    /// Declared without a type or level, which are inferred.
    Named,
    Declared,
}

impl Node {
    pub fn inferred(key: &str) -> Self {
        let field = Field {
            field_key: key.to_owned(),
            ..Field::default()
        };
        Self {
            field,
            ..Self::default()
        }
    }

    pub fn key(&self) -> &str {
        &self.field.field_key
    }

    /// Whether a record must have a value here.
    pub fn is_required(&self) -> bool {
        self.field.required || self.field.key_order > 0
    }

    /// Starts its inference over, if it is dormant.
    pub fn wake(&mut self) {
        if std::mem::take(&mut self.is_dormant) {
            (self.field.level, self.field.data_type) = (None, None);
        }
    }

    fn to_dormant(&self) -> Self {
        Self {
            is_dormant: true,
            children: self.children.iter().map(Self::to_dormant).collect(),
            ..self.clone()
        }
    }

    fn is_undecided(&self) -> bool {
        self.field.level.is_none() && self.field.data_type.is_none()
    }

    /// A column that has held only NULL is text for the time being.
    fn column_type(&self) -> DataType {
        self.field.data_type.unwrap_or(DataType::TEXT)
    }

    fn to_field(&self) -> Field {
        Field {
            fields: fields_of(&self.children),
            ..self.field.clone()
        }
    }
}

impl Contract {
    /// This contract with the sourcefile's fields in force. Inferred fields stay unless the
    /// sourcefile is the whole truth.
    pub fn declare(&self, sourcefile: &Sourcefile) -> Self {
        let keeps_inferred =
            sourcefile.fields.is_empty() || sourcefile.drift_rule() == OnDrift::Evolve;
        Self {
            nodes: declare_level(&self.nodes, &sourcefile.fields, keeps_inferred),
            ..self.clone()
        }
    }

    /// Names and numbers what has changed since `before`, and moves the version on if anything has.
    pub fn settle(mut self, before: &Self, source: &Name) -> Result<Self> {
        names::assign(&mut self.nodes, source);
        self.last_id = self.last_id.max(FIRST_FIELD_ID - 1);
        let kept_files = number(&mut self.nodes, &before.nodes, &mut self.last_id);
        if self != *before {
            self.version += 1;
        }
        let layouts = self.layouts(source);
        if !kept_files || gained_ancestor_keys(&layouts, &before.layouts(source)) {
            self.generation += 1;
        }
        check_limits(&layouts)?;
        Ok(self)
    }

    /// The contract to build the tables anew from, in which every field has yet to be seen.
    pub fn afresh(&self) -> Self {
        Self {
            version: self.version + 1,
            generation: self.generation + 1,
            last_id: self.last_id,
            technical: BTreeSet::new(),
            nodes: self.nodes.iter().map(Node::to_dormant).collect(),
        }
    }

    /// The contract as a user would declare it.
    pub fn to_fields(&self) -> Vec<Field> {
        fields_of(&self.nodes)
    }
}

fn fields_of(nodes: &[Node]) -> Vec<Field> {
    nodes
        .iter()
        .filter(|node| !node.is_dormant)
        .map(Node::to_field)
        .collect()
}

fn declare_level(stored: &[Node], declared: &[Field], keeps_inferred: bool) -> Vec<Node> {
    let matches = match_keys(
        stored,
        declared.iter().map(|field| field.field_key.as_str()),
    );
    let mut nodes: Vec<Node> = declared
        .iter()
        .zip(&matches)
        .map(|(field, found)| {
            let known = found.map(|index| stored[index].clone()).unwrap_or_default();
            declare_node(known, field, keeps_inferred)
        })
        .collect();
    if keeps_inferred {
        let declared: BTreeSet<usize> = matches.into_iter().flatten().collect();
        let others = (0..stored.len()).filter(|index| !declared.contains(index));
        nodes.extend(others.map(|index| undeclare(&stored[index])));
    }
    nodes
}

fn declare_node(mut known: Node, declared: &Field, keeps_inferred: bool) -> Node {
    known.wake();
    let mut field = Field {
        fields: Vec::new(),
        ..declared.clone()
    };
    let standing = if field.level.is_some() || field.data_type.is_some() {
        Standing::Declared
    } else {
        field.level = known.field.level;
        field.data_type = known.field.data_type;
        Standing::Named
    };
    let keeps_inferred = keeps_inferred || declared.fields.is_empty();
    let children = match field.level {
        Some(_) => declare_level(&known.children, &declared.fields, keeps_inferred),
        None => Vec::new(),
    };
    Node {
        field,
        standing,
        children,
        ..known
    }
}

/// What is left of a node that the sourcefile does not mention. Taking a field out of the
/// sourcefile never exposes it: it stays excluded or sensitive until declared otherwise.
fn undeclare(node: &Node) -> Node {
    let mut left = node.clone();
    if node.standing != Standing::Inferred {
        left.standing = Standing::Inferred;
        left.field = Field {
            field_key: node.key().to_owned(),
            level: node.field.level,
            data_type: node.field.data_type.map(|data_type| match data_type {
                DataType::Varchar(_) => DataType::TEXT,
                other => other,
            }),
            exclude_field: node.field.exclude_field,
            sensitive: node.field.sensitive,
            ..Field::default()
        };
    }
    left.children = node.children.iter().map(undeclare).collect();
    left
}

/// Gives a fresh id to each node that is new or whose old column cannot serve it. Returns whether
/// every value in the old files is still where it should be.
fn number(nodes: &mut [Node], before: &[Node], last_id: &mut i32) -> bool {
    let by_id: HashMap<i32, &Node> = before.iter().map(|node| (node.id, node)).collect();
    let mut kept_files = true;
    for node in nodes {
        let old = by_id.get(&node.id).copied();
        let continues = old.is_some_and(|old| {
            let same_table = node.field.level != Some(Level::List) || old.name == node.name;
            old.field.level == node.field.level
                && old.field.exclude_field == node.field.exclude_field
                && old.column_type().promotes_to(node.column_type())
                && same_table
        });
        if !continues {
            *last_id += 1;
            node.id = *last_id;
            kept_files &= old.is_none_or(|old| {
                old.is_dormant || (old.is_undecided() && !old.field.exclude_field)
            });
        }
        let old_children = old.map_or(&[][..], |old| &old.children);
        kept_files &= number(&mut node.children, old_children, last_id);
    }
    kept_files
}

/// A child table's old rows would lack a key column that their parents have.
fn gained_ancestor_keys(layouts: &[Layout], before: &[Layout]) -> bool {
    layouts.iter().any(|layout| {
        let old = before
            .iter()
            .find(|old| old.table.name == layout.table.name);
        old.is_some_and(|old| !layout.inherited_ids().is_subset(&old.inherited_ids()))
    })
}

fn check_limits(layouts: &[Layout]) -> Result<()> {
    let is_field = |fill: &&Fill| matches!(fill, Fill::Field);
    let too_wide =
        |layout: &&Layout| layout.fills.iter().filter(is_field).count() > limits::COLUMNS;
    match layouts.iter().find(too_wide) {
        Some(layout) => Err(too_large(&format!("the table {}", layout.table.name))),
        None if layouts.len() > limits::TABLES => Err(too_large("the source")),
        None => Ok(()),
    }
}

/// The refusal of `what` for making too many columns or tables.
pub fn too_large(what: &str) -> Error {
    let (columns, tables) = (
        crate::text::thousands(limits::COLUMNS as u64),
        limits::TABLES,
    );
    Error::data(format!(
        "{what} is past the limit of {columns} columns in a table or {tables} tables in a source"
    ))
    .remedy("in the sourcefile, give dataType: Json to the object whose keys vary")
}
