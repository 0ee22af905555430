//! Which field of the contract a file's key stands for.

use std::collections::HashMap;

use super::Node;

/// For each key, the index of its node. Keys match exactly; failing that, a key and a node match
/// if they alone are equal when case and outer spaces are ignored.
pub fn match_keys<'a>(
    nodes: &[Node],
    keys: impl Iterator<Item = &'a str> + Clone,
) -> Vec<Option<usize>> {
    let exact: HashMap<&str, usize> = nodes.iter().map(Node::key).zip(0..).collect();
    let loose_nodes = sole_owners(nodes.iter().map(Node::key));
    let loose_keys = sole_owners(keys.clone());
    let loosely = |key: &str| {
        let folded = fold(key);
        let node = (*loose_nodes.get(&folded)?)?;
        // No other spelling of an excluded key may bring its values in.
        (loose_keys[&folded].is_some() || nodes[node].field.exclude_field).then_some(node)
    };
    keys.map(|key| exact.get(key).copied().or_else(|| loosely(key)))
        .collect()
}

/// Each folded key with its index, or `None` where several fold to it.
fn sole_owners<'a>(keys: impl Iterator<Item = &'a str>) -> HashMap<String, Option<usize>> {
    let mut owners = HashMap::new();
    for (index, key) in keys.enumerate() {
        owners
            .entry(fold(key))
            .and_modify(|owner| *owner = None)
            .or_insert(Some(index));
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
