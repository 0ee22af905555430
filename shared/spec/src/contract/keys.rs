//! Which field of the contract a file's key stands for.

use std::collections::HashMap;

use super::Node;

/// The keys of one level of the contract, former ones included.
pub struct Keys {
    exact: HashMap<String, usize>,
    loose: HashMap<String, Option<usize>>,
}

impl Keys {
    pub fn of(nodes: &[Node]) -> Self {
        let indexed = || nodes.iter().zip(0..);
        let former = indexed().flat_map(|(node, index)| {
            (node.field.former_keys.iter()).map(move |key| (key.as_str(), index))
        });
        // Of two nodes with the same key, the one that has it today is last and wins.
        let all = former.chain(indexed().map(|(node, index)| (node.key(), index)));
        Self {
            loose: sole_owners(all.clone()),
            exact: all.map(|(key, index)| (key.to_owned(), index)).collect(),
        }
    }

    /// The node of a key, whatever other keys there may be.
    pub fn find(&self, key: &str) -> Option<usize> {
        (self.exact.get(key).copied()).or_else(|| *self.loose.get(&fold(key))?)
    }
}

/// For each key, the index of its node. Keys match exactly; failing that, a key and a node match
/// if they alone are equal when case and outer spaces are ignored. Several keys may have one node.
pub fn match_keys<'a>(
    nodes: &[Node],
    keys: impl Iterator<Item = &'a str> + Clone,
) -> Vec<Option<usize>> {
    let known = Keys::of(nodes);
    let loose_keys = sole_owners(keys.clone().zip(0..));
    let node_of = |key: &str| {
        let node = known.find(key)?;
        let is_sure = known.exact.contains_key(key) || loose_keys[&fold(key)].is_some();
        // No other spelling of an excluded key may bring its values in.
        (is_sure || nodes[node].field.exclude_field).then_some(node)
    };
    keys.map(node_of).collect()
}

/// Each folded key with its owner, or `None` where several have it.
fn sole_owners<'a>(keys: impl Iterator<Item = (&'a str, usize)>) -> HashMap<String, Option<usize>> {
    let mut owners = HashMap::new();
    for (key, index) in keys {
        let owner = owners.entry(fold(key)).or_insert(Some(index));
        owner.take_if(|owner| *owner != index);
    }
    owners
}

fn fold(key: &str) -> String {
    key.trim().to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matched(nodes: &[&str], keys: &[&str]) -> Vec<Option<usize>> {
        let nodes: Vec<Node> = nodes.iter().map(|key| Node::inferred(key)).collect();
        match_keys(&nodes, keys.iter().copied())
    }

    #[test]
    fn a_loose_match_is_taken_only_when_it_is_the_only_one() {
        assert_eq!(
            matched(&["id", "Name"], &[" NAME ", "id"]),
            [Some(1), Some(0)]
        );
        assert_eq!(matched(&["Ref"], &["ref", "Ref"]), [None, Some(0)]);
        assert_eq!(matched(&["Ref"], &["ref", "REF"]), [None, None]);
        assert_eq!(matched(&["Ref", "ref"], &["REF"]), [None]);
    }
}
