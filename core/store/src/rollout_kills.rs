//! Kills during a rollout. Both sides always have the same ones, so neither a promotion nor a rollback undoes any.

use dagstack_values::{
    FromValue, Map, Value,
    flag_fields::{KILLED, is_flag, is_reserved},
    lookup::walk,
    patch::Patch,
    path::{Segment, format_path},
    tree::Node,
};

use crate::{flag_entry::holds_flags, storage::Content, template};

/// The `killed` keys that are on in one value and not in another, each with its path.
pub(super) struct NewKills(Vec<(Vec<Segment>, Node)>);

impl NewKills {
    /// The kills in `value` that `base` lacks. `content` says which kind of entry they are of.
    pub fn between(id: &str, content: &Content, base: &Value, value: &Value) -> NewKills {
        let (mut found, base) = (Vec::new(), Node::from(base.clone()));
        collect(value, holds_flags(id, content), &mut vec![Segment::Key(id.into())], &mut found);
        // A template that is on by default may be off in some reader, so a plain `true` in its place is a kill.
        let covers =
            |known: &Node, kill: &Node| bool::from_value(&known.value) == Some(true) || known.value == kill.value;
        found.retain(|(path, kill)| !walk(&base, path).is_ok_and(|known| covers(known, kill)));
        NewKills(found)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn applied_to(&self, value: &Value) -> Value {
        let mut patch = Patch::default();
        self.0.iter().for_each(|(path, kill)| patch.replace(path, Some(Patch::pinned(Some(kill.clone())))));
        if self.is_empty() { value.clone() } else { patch.apply(Some(&value.clone().into())).unwrap_or_default().value }
    }

    /// The first few flags, for a message.
    pub fn flags(&self) -> String {
        let named = self.0.iter().take(5).map(|(path, _)| format!("'{}'", format_path(&path[..path.len() - 1])));
        let more = self.0.len().checked_sub(5).filter(|more| *more > 0).map(|more| format!("{more} more"));
        named.chain(more).collect::<Vec<_>>().join(", ")
    }
}

fn is_on(switch: &Node) -> bool {
    bool::from_value(&template::with_defaults(&switch.value)) == Some(true)
}

/// `path` starts with the entry's id. A program may keep flags in any entry, where their shape tells them.
fn collect(value: &Value, is_flag_entry: bool, path: &mut Vec<Segment>, found: &mut Vec<(Vec<Segment>, Node)>) {
    let is_listed = is_flag_entry && matches!(&path[..], [_, Segment::Key(key)] if !is_reserved(key));
    for entry in value.as_map().map_or(&[][..], Map::entries) {
        let is_switch = entry.key == KILLED && (is_listed || (!is_flag_entry && is_flag(path, value)));
        path.push(Segment::Key(entry.key.clone()));
        if is_switch && is_on(&entry.node) {
            found.push((path[1..].to_vec(), entry.node.clone()));
        } else {
            collect(&entry.node.value, is_flag_entry, path, found);
        }
        path.pop();
    }
}
