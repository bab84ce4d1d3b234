//! The tree as the application's settings have it, for a tool that hands the values on.

use std::sync::Arc;

use super::{children, from_children};
use crate::{
    Map, Reader, Result, Value,
    layer::Layer,
    lookup::step,
    settings::Settings,
    shape::{Expected, Form},
    state::State,
    tree::{Entry, Node, Notes, Secrecy},
};

impl Reader {
    /// A view in which each value has the type that the load's JSON Schema gives it, and every default is filled in.
    /// A duration stays text, and what was masked stays masked. Without such a schema, it is a plain view.
    #[doc(hidden)]
    pub fn typed(&self) -> Result<Reader> {
        let (state, _) = self.locate("")?;
        let Some(settings) = state.settings.as_deref() else { return Ok(self.view()) };
        let Some(constraints) = &settings.shape.constraints else { return Ok(self.view()) };
        let written = state.revealed(&state.root, &[], self.is_live())?;
        // A load has refused any breach already. In an audit, a stand-in stays as it is.
        let (converted, _) = constraints.apply(&settings.input(&written));
        let shown = Node::from(state.cover(&[]).masked(&written));
        let converted = with_reserved_keys(settings, &converted, &written);
        let root = annotated(&settings.shape.root(), &converted, Some((&written, &shown)));
        let copy = |layer: &Layer| Layer::new(layer.origin.clone(), layer.root.clone());
        let typed = State {
            version: state.version,
            overlay: state.overlay.as_ref().map(|(patch, layer)| (patch.clone(), layer.as_ref().map(copy))),
            kills: state.kills.iter().map(|(path, kill)| (path.clone(), copy(kill))).collect(),
            loose: state.loose.clone(),
            masking: state.masking.clone(),
            settings: state.settings.clone(),
            env_files: state.env_files.clone(),
            ..State::new(root, state.layers.clone())
        };
        Reader::fixed(Arc::new(typed)).scope(self.path())
    }
}

/// The schema is not asked about keys such as `flags`, which go back in their places.
fn with_reserved_keys(settings: &Settings, converted: &Node, written: &Node) -> Node {
    let (Some(new), Some(old)) = (converted.value.as_map(), written.value.as_map()) else { return converted.clone() };
    let in_place = old.entries().iter().filter_map(|Entry { key, node }| {
        let node = if settings.is_reserved(key) { node } else { new.node(key)? };
        Some(Entry { key: key.clone(), node: node.clone() })
    });
    converted.with_value(Map::keeping_first(in_place.chain(new.entries().iter().cloned())).into())
}

/// Brings the notes of `node` up to date. `before` is what it was made from, as it is and as it may be shown.
fn annotated(expected: &Expected<'_>, node: &Node, before: Option<(&Node, &Node)>) -> Node {
    if node.value.is_container() {
        let parts = children(&node.value).map(|(segment, child)| {
            // Each part of a list or a map that was read from text comes from all of that text.
            let before = before.and_then(|(written, shown)| match written.value.is_container() {
                true => step(written, &segment).zip(step(shown, &segment)),
                false => Some((written, shown)),
            });
            let child = annotated(&expected.child(&segment), child, before);
            (segment, child)
        });
        return node.with_value(from_children(node.value.as_list().is_some(), parts));
    }
    // Masking goes by the value too, so it might let the number 1234 pass where it hid the text.
    if before.is_some_and(|(written, shown)| written.value != shown.value && written.value != node.value) {
        return Secrecy::Secret.mark(node);
    }
    // Another program might not take `5.0` or `0x1F` for an integer.
    if matches!(node.value, Value::Int(_)) && node.spelling().is_some() && wants_integer(expected) {
        return node.clone().noted(Notes { spelling: None, ..node.notes.as_deref().cloned().unwrap_or_default() });
    }
    node.clone()
}

fn wants_integer(expected: &Expected<'_>) -> bool {
    expected.forms.iter().any(|form| matches!(form, Form::Int | Form::ByteSize))
        && !expected.forms.iter().any(|form| matches!(form, Form::Number | Form::Any))
}
