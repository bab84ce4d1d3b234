//! What a copy of a configuration needs in order to hide as much as the original, and to read the same.

use std::sync::Arc;

use crate::{
    Error, List, Map, Reader, Reason, Result, Value,
    inspect::children,
    mask::{Cover, Masking},
    shape::is_own_default,
    substitute::template_of,
    tree::{Entry, Node, Notes},
};

/// A node's number in a depth-first walk, its spelling, whether a variable added its key, whether it is copied
/// as a reference to other keys, and whether it is a default that the copy's own schema supplies.
#[derive(serde::Serialize, serde::Deserialize)]
struct Note(usize, Option<String>, bool, #[serde(default)] bool, #[serde(default)] bool);

impl Reader {
    /// What a copy of the values as a host's plain objects would lose, as text for [`with_notes`].
    #[doc(hidden)]
    pub fn notes(&self) -> Result<String> {
        fn visit(node: &Node, default: Option<&Node>, count: &mut usize, notes: &mut Vec<Note>) {
            let spelling = node.spelling().filter(|_| node.secret().is_none());
            let is_default = default.is_some_and(|default| is_own_default(node, default));
            if spelling.is_some() || node.is_loosely_named() || node.recipe().is_some() || is_default {
                let spelling = spelling.map(ToString::to_string);
                notes.push(Note(*count, spelling, node.is_loosely_named(), node.recipe().is_some(), is_default));
            }
            *count += 1;
            // A reference is copied as it was written, whatever its secret holds.
            for (step, child) in children(&node.value).filter(|_| node.secret().is_none()) {
                visit(child, default.and_then(|default| default.value.as_map()?.node(step.as_key()?)), count, notes);
            }
        }
        self.with_state(|state, scope| {
            let (lookup, mut notes) = (scope.lookup(state, "")?, Vec::new());
            let settings = state.settings.as_ref().filter(|_| lookup.segments.is_empty());
            visit(lookup.node()?, settings.map(|settings| settings.defaults()), &mut 0, &mut notes);
            Ok(serde_json::to_string(&notes).expect("it has no map"))
        })
    }

    /// The keys that a copy of this reader's values must mask. A copy that `is_plain` has only the values, and so
    /// does not know which of them came from a secret-looking variable.
    #[doc(hidden)]
    pub fn masked_keys(&self, is_plain: bool) -> Result<Vec<String>> {
        self.with_state(|state, scope| {
            let mut keys = state.masking.keys();
            if is_plain || state.may_have_copies() {
                let lookup = scope.lookup(state, "")?;
                let covers = [state.cover(&lookup.segments), state.masking.root()];
                collect(lookup.node()?, &covers, &mut Vec::new(), &mut keys);
            }
            keys.retain(|key| Masking::new(std::slice::from_ref(key)).is_ok());
            keys.sort_unstable();
            keys.dedup();
            Ok(keys)
        })
    }
}

/// `copy`, with the [`Reader::notes`] of its original.
pub fn with_notes(copy: &Value, notes: &str) -> Result<Value> {
    fn visit(node: &Node, count: &mut usize, notes: &mut Vec<Note>) -> Node {
        let own = notes.pop_if(|Note(at, ..)| at == count);
        *count += 1;
        let node = node.with_value(match &node.value {
            Value::List(list) => List::from_nodes(list.nodes().iter().map(|item| visit(item, count, notes))).into(),
            Value::Map(map) => {
                // A host's validator must not take its own default for input.
                let kept = |entry: &Entry| {
                    let is_default = matches!(notes.last(), Some(&Note(at, .., true)) if at == *count);
                    let node = visit(&entry.node, count, notes);
                    (!is_default).then(|| Entry { key: entry.key.clone(), node })
                };
                Map::from_distinct(map.entries().iter().filter_map(kept)).into()
            }
            scalar => scalar.clone(),
        });
        let Some(Note(_, spelling, loosely_named, is_template, _)) = own else { return node };
        let template = node.value.as_str().filter(|_| is_template).and_then(template_of);
        let node = template.map_or_else(|| node.clone(), |template| Arc::new(template).written_at(&node));
        let rest = node.notes.as_deref().cloned().unwrap_or_default();
        node.noted(Notes { spelling: spelling.map(Into::into), loosely_named, ..rest })
    }
    let mut notes: Vec<Note> = serde_json::from_str(notes)
        .map_err(|_| Error::new(Reason::ParseError, "", "the notes of a copy are damaged"))?;
    notes.reverse();
    Ok(visit(&copy.clone().into(), &mut 0, &mut notes).value)
}

/// Adds the path of each scalar that is hidden in the original, and would be shown in the copy.
fn collect(node: &Node, [original, copy]: &[Cover<'_>; 2], path: &mut Vec<String>, keys: &mut Vec<String>) {
    if !node.value.is_container() && original.hides_whole(node) && !copy.hides(&node.value) {
        keys.push(path.join("."));
    }
    let covers = original.children(&node.value).zip(copy.children(&node.value));
    for ((step, child), ((original, _), (copy, _))) in children(&node.value).zip(covers) {
        let depth = path.len();
        path.extend(step.as_key().map(String::from));
        collect(child, &[original, copy], path, keys);
        path.truncate(depth);
    }
}
