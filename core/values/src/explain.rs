//! Where a value came from.

use crate::{
    Text, Value,
    diff::are_alike,
    layer::{Layer, OVERLAY_ID},
    path::Segment,
    state::State,
    substitute::keep_first_of_each,
    tree::Node,
};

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
    /// Where a `.env` file sets those of the variables that came from one, such as `.env:3`.
    pub env_file_lines: Vec<String>,
    /// The same for each lower layer that set the path, nearest first.
    pub overridden: Vec<Explanation>,
    /// There is no value: the overlay hides the key, or it is frozen and was absent at the start.
    /// In `pending`, the sources have dropped it.
    pub absent: bool,
    /// For a frozen key whose sources have changed, what a restart would load.
    pub pending: Option<Box<Explanation>>,
}

/// `None` if there is nothing to say, because the path is simply missing.
pub(crate) fn explain(state: &State, path: &[Segment]) -> Option<Explanation> {
    let pending = state.held_back.as_ref().filter(|held| {
        held.paths.iter().any(|frozen| path.starts_with(frozen) || frozen.starts_with(path))
            && !are_alike(held.pending.node(path), state.node(path))
    });
    let pending = pending.map(|held| Box::new(explain(&held.pending, path).unwrap_or_else(Explanation::of_nothing)));

    let describe = |setter: Option<(&Layer, &Node)>, shown: &Node| {
        let place = setter.map(|(layer, node)| state.place_in(layer, node));
        let cover = setter.map_or_else(|| state.cover(path), |(layer, _)| state.cover_in(layer, path));
        let variables = variables_in(shown);
        Explanation {
            env_file_lines: variables.iter().filter_map(|name| state.env_files.line_of(name)).collect(),
            value: cover.masked(shown),
            line: place.as_ref().and_then(|place| place.line),
            column: place.as_ref().and_then(|place| place.column),
            source_id: place.map(|place| place.source_id).unwrap_or_default(),
            variables,
            absent: false,
            ..Explanation::of_nothing()
        }
    };
    let mut setters = state.setters(path).into_iter();
    let winner = match state.node(path) {
        Some(merged) => describe(setters.next(), merged),
        None if state.is_hidden(path) => Explanation { source_id: OVERLAY_ID.into(), ..Explanation::of_nothing() },
        None => pending.as_ref().map(|_| Explanation::of_nothing())?,
    };
    Some(Explanation {
        overridden: setters.map(|setter| describe(Some(setter), setter.1)).collect(),
        pending,
        ..winner
    })
}

impl Explanation {
    fn of_nothing() -> Explanation {
        Explanation {
            value: Value::Null,
            source_id: String::new(),
            line: None,
            column: None,
            variables: Vec::new(),
            env_file_lines: Vec::new(),
            overridden: Vec::new(),
            absent: true,
            pending: None,
        }
    }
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
