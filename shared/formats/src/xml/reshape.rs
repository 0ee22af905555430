//! What XML does to a contract beyond what any format does.

use std::collections::BTreeSet;

use sluss_spec::DataType;
use sluss_spec::contract::{Contract, Node, Role, Standing, match_keys};
use sluss_spec::definitions::{Level, Normalization};
use sluss_spec::text::quoted;

use super::survey::{self, elements, has_children, members};
use crate::infer::Fields;
use crate::input::Survey;

/// Makes a list of each element that has repeated, and an object of each value that has children,
/// unless the sourcefile says what they are. Returns these changes, in words.
pub fn widen(contract: &mut Contract, survey: &Survey, grows: bool) -> Vec<String> {
    let mut changes = Vec::new();
    if survey.is_xml {
        let root = survey::root(&survey.fields);
        widen_level(
            &mut contract.nodes,
            &members(&root),
            grows,
            "",
            &mut changes,
        );
    }
    changes
}

/// Follows inference, which has added the nodes that this is about.
pub fn complete(contract: &mut Contract, survey: &Survey) {
    if survey.is_xml {
        let root = survey::root(&survey.fields);
        note_inner_lists(&mut contract.nodes, &members(&root), contract.normalization);
        cover_attributes(&mut contract.nodes);
    }
}

fn widen_level(
    nodes: &mut Vec<Node>,
    surveyed: &Fields,
    grows: bool,
    parent: &str,
    changes: &mut Vec<String>,
) {
    let matches = match_keys(nodes, elements(surveyed).map(|(name, _)| name));
    let mut new_lists = Vec::new();
    for ((name, shape), found) in elements(surveyed).zip(matches) {
        let Some(node) = found.map(|index| &mut nodes[index]) else {
            continue;
        };
        if node.is_dormant || node.field.exclude_field {
            continue;
        }
        let (path, members) = (format!("{parent}{name}"), members(shape));
        let may_change = match node.standing {
            Standing::Declared => false,
            Standing::Named => !node.is_required(),
            Standing::Inferred => grows,
        };
        let change = match (node.field.level, node.field.data_type) {
            _ if !may_change => None,
            (Some(Level::List), _) | (None, None) => None,
            _ if shape.list.is_some() => Some((Level::List, "a list")),
            (None, _) if has_children(&members) => Some((Level::Object, "an object")),
            _ => None,
        };
        if let Some((level, words)) = change {
            (node.field.level, node.field.data_type) = (Some(level), None);
            changes.push(format!("{} is now {words}", quoted(&path)));
            new_lists.extend((level == Level::List).then(|| format!("{}__", node.key())));
        }
        let grows = grows || node.standing != Standing::Inferred && node.infers_its_fields();
        let path = format!("{path}.");
        widen_level(&mut node.children, &members, grows, &path, changes);
    }
    // The attributes that stood beside a value are now in the list's items.
    nodes.retain(|node| {
        let has_moved = new_lists.iter().any(|list| node.key().starts_with(list));
        !has_moved || node.standing != Standing::Inferred || Cover::of(node) != Cover::default()
    });
}

/// A JSON column has no nodes to remember its lists by.
fn note_inner_lists(nodes: &mut [Node], surveyed: &Fields, normalization: Normalization) {
    let matches = match_keys(nodes, elements(surveyed).map(|(name, _)| name));
    for ((_, shape), found) in elements(surveyed).zip(matches) {
        let Some(node) = found.map(|index| &mut nodes[index]) else {
            continue;
        };
        let members = members(shape);
        let is_declared_json = node.field.data_type == Some(DataType::Json);
        if normalization.role_of(node) != Role::Column {
            note_inner_lists(&mut node.children, &members, normalization);
        } else if !node.field.exclude_field && (is_declared_json || node.field.level.is_some()) {
            let itself = (is_declared_json && shape.list.is_some()).then(String::new);
            node.inner_lists.extend(itself);
            add_lists(&members, "", &mut node.inner_lists);
        }
    }
}

fn add_lists(surveyed: &Fields, parent: &str, lists: &mut BTreeSet<String>) {
    for (name, shape) in elements(surveyed) {
        let path = format!("{parent}{name}");
        add_lists(&members(shape), &format!("{path}/"), lists);
        lists.extend(shape.list.is_some().then_some(path));
    }
}

/// What keeps a field's values from view.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Cover {
    is_excluded: bool,
    is_sensitive: bool,
}

impl Cover {
    fn of(node: &Node) -> Self {
        Self {
            is_excluded: node.field.exclude_field,
            is_sensitive: node.field.sensitive,
        }
    }

    fn extend_to(self, node: &mut Node) {
        if node.standing == Standing::Inferred {
            node.field.exclude_field |= self.is_excluded;
            node.field.sensitive |= self.is_sensitive;
        }
    }
}

/// An attribute is excluded or sensitive if its element is, or if it is under another of its keys.
fn cover_attributes(nodes: &mut [Node]) {
    let covers: Vec<(String, Cover)> = nodes
        .iter()
        .filter(|node| Cover::of(node) != Cover::default())
        .map(|node| (node.key().to_lowercase(), Cover::of(node)))
        .collect();
    let is_attribute = |node: &Node, name: &str| {
        let own = node.key().strip_prefix('@');
        own.is_some_and(|own| super::local(own).to_lowercase() == name)
    };
    for node in nodes {
        let own = node.key().to_lowercase();
        for (key, cover) in &covers {
            if attribute_of(key, &own).is_some() || is_attribute(node, key) {
                cover.extend_to(node);
            }
            if let Some(name) = attribute_of(&own, key) {
                let inside = node.children.iter_mut();
                inside
                    .filter(|child| is_attribute(child, name))
                    .for_each(|child| cover.extend_to(child));
            }
        }
        cover_attributes(&mut node.children);
    }
}

/// `currency`, for `price` and `price__currency`.
fn attribute_of<'a>(element: &str, key: &'a str) -> Option<&'a str> {
    key.strip_prefix(element)?.strip_prefix("__")
}
