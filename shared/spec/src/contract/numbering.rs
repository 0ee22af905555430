//! Field ids, and whether the files written so far can follow a change of the contract.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Contract, Keys, Layout, Node, Role};
use crate::definitions::Normalization;

/// Gives a fresh id to each node that is new or whose old column cannot serve it. Returns whether
/// every value in the old files is still where it should be.
pub(super) fn number(contract: &mut Contract, before: &Contract) -> bool {
    let mut numbering = Numbering {
        normalization: contract.normalization,
        last_id: &mut contract.last_id,
    };
    let kept_files = numbering.level(&mut contract.nodes, &before.nodes);
    let has_files = before.nodes.iter().any(|node| !node.is_dormant);
    let has_other_rows = contract.normalization != before.normalization
        || way(&contract.nodes) != way(&before.nodes);
    kept_files && !(has_files && has_other_rows)
}

/// The ids of the nodes that lead to the records.
fn way(nodes: &[Node]) -> Vec<i32> {
    fn onward(nodes: &[Node]) -> Option<&Node> {
        nodes.iter().find(|node| node.way.is_some())
    }
    let way = std::iter::successors(onward(nodes), |node| onward(&node.children));
    way.map(|node| node.id).collect()
}

struct Numbering<'a> {
    normalization: Normalization,
    last_id: &'a mut i32,
}

impl Numbering<'_> {
    fn level(&mut self, nodes: &mut [Node], before: &[Node]) -> bool {
        let by_id: HashMap<i32, &Node> = before.iter().map(|node| (node.id, node)).collect();
        let mut kept_files = !takes_in_a_column(nodes, before);
        for node in nodes {
            let old = by_id.get(&node.id).copied();
            if !old.is_some_and(|old| self.continues(old, node)) {
                *self.last_id += 1;
                node.id = *self.last_id;
                kept_files &= old.is_none_or(|old| {
                    old.is_dormant || (old.is_undecided() && !old.field.exclude_field)
                });
            }
            let old_children = old.map_or(&[][..], |old| &old.children);
            kept_files &= self.level(&mut node.children, old_children);
            // Old JSON has what the fields inside it let through then.
            if self.normalization == Normalization::None
                && node.way.is_none()
                && let Some(old) = old.filter(|old| !old.is_dormant && !old.is_undecided())
            {
                kept_files &= inner_fields(old) == inner_fields(node);
            }
        }
        kept_files
    }

    fn continues(&self, old: &Node, node: &Node) -> bool {
        let same_table = self.normalization.role_of(node) != Role::Table || old.name == node.name;
        old.field.level == node.field.level
            && old.field.exclude_field == node.field.exclude_field
            && old.column_type().promotes_to(node.column_type())
            && old.inner_lists == node.inner_lists
            && same_table
    }
}

/// Whether what was a column of its own has become a former key of another.
fn takes_in_a_column(nodes: &[Node], before: &[Node]) -> bool {
    let ids: HashSet<i32> = nodes.iter().map(|node| node.id).collect();
    let keys = Keys::of(nodes);
    let is_taken_in = |old: &Node| {
        keys.find(old.key())
            .is_some_and(|heir| !nodes[heir].field.former_keys.is_empty())
    };
    (before.iter()).any(|old| !old.is_dormant && !ids.contains(&old.id) && is_taken_in(old))
}

fn inner_fields(node: &Node) -> BTreeSet<(i32, bool)> {
    (node.children.iter())
        .map(|child| (child.id, child.is_lifted()))
        .collect()
}

/// A child table's old rows would lack a key column that their parents have.
pub(super) fn gained_ancestor_keys(layouts: &[Layout], before: &[Layout]) -> bool {
    layouts.iter().any(|layout| {
        let old = before
            .iter()
            .find(|old| old.table.name == layout.table.name);
        old.is_some_and(|old| !layout.inherited_ids().is_subset(&old.inherited_ids()))
    })
}
