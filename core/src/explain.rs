//! Where a value came from.

use crate::{Text, Value, layer::Layer, mask, path::Segment, state::State, substitute::keep_first_of_each, tree::Node};

/// The answer of [`Reader::explain`](crate::Reader::explain).
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The value, masked.
    pub value: Value,
    /// The source that set it. For a map, the highest source that has a part in it.
    pub source_id: String,
    /// From 1: where the value is written, or the key of a map or list. Absent for a source that is not text.
    pub line: Option<u32>,
    /// From 1.
    pub column: Option<u32>,
    /// The variables that it refers to, whether they were set or gave way to a default.
    pub variables: Vec<String>,
    /// The same for each lower layer that set the path, nearest first.
    pub overridden: Vec<Explanation>,
}

pub(crate) fn explain(state: &State, path: &[Segment], merged: &Node) -> Explanation {
    let is_secret = mask::is_secret_path(path);
    let describe = |setter: Option<(&Layer, &Node)>, shown: &Node| {
        let place = setter.map(|(layer, node)| layer.place_of(node));
        Explanation {
            value: mask::masked(&shown.value, is_secret),
            line: place.as_ref().and_then(|place| place.line),
            column: place.as_ref().and_then(|place| place.column),
            source_id: place.map(|place| place.source_id).unwrap_or_default(),
            variables: variables_in(shown),
            overridden: Vec::new(),
        }
    };
    let mut setters = state.setters(path).into_iter();
    let winner = describe(setters.next(), merged);
    Explanation { overridden: setters.map(|setter| describe(Some(setter), setter.1)).collect(), ..winner }
}

fn variables_in(node: &Node) -> Vec<String> {
    fn collect<'a>(node: &'a Node, names: &mut Vec<&'a Text>) {
        names.extend(node.variables());
        node.value.children().for_each(|child| collect(child, names));
    }
    let mut names = Vec::new();
    collect(node, &mut names);
    keep_first_of_each(&mut names);
    names.into_iter().map(Text::to_string).collect()
}
