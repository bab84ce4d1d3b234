//! Finding parts of a value.

use dagstack_config::{Map, Segment, Value};
use dagstack_config_server::paths::Path;
use dagstack_values::{diff::are_alike, lookup::step, tree::Node};

/// Where two values differ, if only in a number's text. A list is one leaf.
pub fn changed_leaves(old: &Value, new: &Value) -> Vec<Path> {
    fn visit(old: Option<&Node>, new: Option<&Node>, path: &mut Path, found: &mut Vec<Path>) {
        let none = Map::default();
        let fields = |node: Option<&Node>| match node.map(|node| &node.value) {
            None | Some(Value::Null) => Some(none.clone()),
            Some(value) => value.as_map().cloned(),
        };
        match (fields(old), fields(new)) {
            _ if are_alike(old, new) => {}
            (Some(before), Some(after)) if !(before.is_empty() && after.is_empty()) => {
                for (key, _) in after.iter().chain(before.iter().filter(|(key, _)| after.get(key).is_none())) {
                    let segment = Segment::Key(key.into());
                    let [old, new] = [old, new].map(|node| step(node?, &segment));
                    path.push(segment);
                    visit(old, new, path, found);
                    path.pop();
                }
            }
            _ => found.push(path.clone()),
        }
    }
    let mut found = Vec::new();
    visit(Some(&old.clone().into()), Some(&new.clone().into()), &mut Vec::new(), &mut found);
    found
}
