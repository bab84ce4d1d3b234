//! The kills of flags in an entry. No restored value undoes one unasked, and both sides of a rollout have the same ones.

use dagstack_values::{
    FromValue, Map, Value,
    flag_fields::{KILLED, can_be_killed, is_reserved},
    lookup::walk,
    patch::Patch,
    path::{Segment, format_path},
    tree::Node,
};

use crate::{Result, StoreError, StoreErrorCode, flag_entry::is_flag_entry, storage::Content, template};

/// The flags that `stored` kills and `value` does not, for a message. Removing a flag counts, since a lower layer may
/// have it too.
pub fn revived_flags(id: &str, metadata: &Value, stored: &Value, value: &Value) -> Option<String> {
    Some(NewKills::between(id, metadata, value, stored)).filter(|kills| !kills.is_empty()).map(|kills| kills.flags())
}

/// An old value says nothing about a kill that came after it, so restoring it must not undo that kill unasked.
pub(super) fn check_kills_stay(id: &str, content: &Content, value: &Value) -> Result<()> {
    let Some(keys) = revived_flags(id, &content.metadata, &content.value, value) else { return Ok(()) };
    let message = format!("this would undo the kill of {keys}; if that is meant, revive the flag or set the value");
    Err(StoreError::new(StoreErrorCode::Conflict, message))
}

/// The `killed` keys that are on in one value and not in another.
pub(super) struct NewKills(Vec<Kill>);

struct Kill {
    /// The path of the `killed` key.
    path: Vec<Segment>,
    switch: Node,
    /// The whole flag.
    flag: Value,
}

impl Kill {
    fn flag_path(&self) -> &[Segment] {
        &self.path[..self.path.len() - 1]
    }

    fn flag_without_rules(&self) -> Value {
        let fields = self.flag.as_map().map_or(&[][..], Map::entries).iter();
        Map::from_distinct(fields.filter(|field| field.key != "rules" && field.key != "targeting").cloned()).into()
    }
}

impl NewKills {
    /// The kills in `value` that `base` lacks. `metadata` says which kind of entry they are of.
    pub fn between(id: &str, metadata: &Value, base: &Value, value: &Value) -> NewKills {
        let (mut found, base) = (Vec::new(), Node::from(base.clone()));
        collect(value, is_flag_entry(id, metadata), &mut vec![Segment::Key(id.into())], &mut found);
        // A template that is on by default may be off in some reader, so a plain `true` in its place is a kill.
        let covers =
            |known: &Node, kill: &Node| bool::from_value(&known.value) == Some(true) || known.value == kill.value;
        found.retain(|kill| !walk(&base, &kill.path).is_ok_and(|known| covers(known, &kill.switch)));
        NewKills(found)
    }

    /// Only those that are no template, of flags that `value` has.
    pub fn certain_in(mut self, value: &Value) -> NewKills {
        let root = Node::from(value.clone());
        let is_certain = |kill: &Kill| bool::from_value(&kill.switch.value) == Some(true);
        self.0.retain(|kill| is_certain(kill) && walk(&root, kill.flag_path()).is_ok());
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `value` with the kills, in two forms, the better one first. They differ if `value` lacks a flag. The first has
    /// all of it, since `killed` alone makes a boolean flag and may not fit the schema. The second leaves out its
    /// rules, which may need a segment that `value` lacks too.
    pub fn applied_to(&self, value: &Value) -> [Value; 2] {
        let root = Node::from(value.clone());
        [true, false].map(|keeps_rules| {
            let mut patch = Patch::default();
            for kill in &self.0 {
                let (path, node) = match walk(&root, kill.flag_path()) {
                    Ok(_) => (&kill.path[..], kill.switch.clone()),
                    Err(_) if keeps_rules => (kill.flag_path(), kill.flag.clone().into()),
                    Err(_) => (kill.flag_path(), kill.flag_without_rules().into()),
                };
                patch.replace(path, Some(Patch::pinned(Some(node))));
            }
            if self.is_empty() { value.clone() } else { patch.apply(Some(&root)).unwrap_or_default().value }
        })
    }

    /// `content` with the kills, in the first form that `check` passes.
    pub fn added_to(&self, content: Content, check: impl Fn(&Content) -> Result<()>) -> Result<Content> {
        let [best, other] = self.applied_to(&content.value).map(|value| Content { value, ..content.clone() });
        match check(&best) {
            Err(_) if other != best => check(&other).map(|()| other),
            verdict => verdict.map(|()| best),
        }
    }

    /// The first few flags, for a message.
    pub fn flags(&self) -> String {
        let named = self.0.iter().take(5).map(|kill| format!("'{}'", format_path(kill.flag_path())));
        let more = self.0.len().checked_sub(5).filter(|more| *more > 0).map(|more| format!("{more} more"));
        named.chain(more).collect::<Vec<_>>().join(", ")
    }
}

fn is_on(switch: &Node) -> bool {
    bool::from_value(&template::with_defaults(&switch.value)) == Some(true)
}

/// `path` starts with the entry's id. A program may keep flags in any entry, where their shape tells them.
fn collect(value: &Value, holds_flags: bool, path: &mut Vec<Segment>, found: &mut Vec<Kill>) {
    let is_listed = holds_flags && matches!(&path[..], [_, Segment::Key(key)] if !is_reserved(key));
    for entry in value.as_map().map_or(&[][..], Map::entries) {
        let is_switch = entry.key == KILLED && (is_listed || (!holds_flags && can_be_killed(path, value)));
        path.push(Segment::Key(entry.key.clone()));
        if is_switch && is_on(&entry.node) {
            found.push(Kill { path: path[1..].to_vec(), switch: entry.node.clone(), flag: value.clone() });
        } else {
            collect(&entry.node.value, holds_flags, path, found);
        }
        path.pop();
    }
}
