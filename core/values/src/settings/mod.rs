//! The rules that hold when a load is given the schema of the whole configuration.

mod input;
mod layer;
mod outline;

use std::{any::Any, sync::Arc};

use once_cell::race::OnceBox;

#[cfg(feature = "schema")]
pub(crate) use input::with_defaults;
pub(crate) use input::with_sections;

pub use crate::layer::DEFAULTS_ID;
use crate::{
    Value,
    path::Segment,
    shape::{Expected, Shape, variable_name},
    tree::Node,
};

/// Keys at the top that belong to this library or to an editor, and so need no field.
const RESERVED_KEYS: [&str; 2] = ["flags", "$schema"];

/// The schema of a load, with the options that go with it.
#[derive(Debug)]
pub struct Settings {
    pub shape: Arc<Shape>,
    pub env_prefix: Option<String>,
    /// Whether an unknown key is an error.
    pub strict_keys: bool,
    /// Whether a host's schema library validates, and so applies its own defaults.
    pub has_validator: bool,
}

/// What a host has made of one version's settings. It has no lock for a forked child to inherit.
pub type Built = OnceBox<Arc<dyn Any + Send + Sync>>;

impl Settings {
    /// The root of the layer of defaults.
    pub fn defaults(&self) -> &Node {
        self.shape.defaults()
    }

    /// The variable that would set `path`, if the load reads variables.
    pub(crate) fn variable_for(&self, path: &[Segment]) -> Option<String> {
        let prefix = self.env_prefix.as_deref()?;
        let listed = self.shape.settings().iter().find(|setting| setting.path == path);
        // A variable cannot add an item to a list.
        let is_settable = !matches!(path.last(), None | Some(Segment::Index(_)));
        listed.map(|setting| setting.variable(prefix)).or_else(|| is_settable.then(|| variable_name(prefix, path)))
    }

    /// What to add to the message about a variable's text that makes no list or map.
    pub(crate) fn advice_on_text(&self, path: &[Segment], node: &Node) -> &'static str {
        match self.shape.at(path).takes() {
            takes if takes.text || takes.scalar || node.value.as_str().is_none() || node.variables().is_empty() => "",
            takes if takes.list => "; write a JSON array, or items with commas between",
            takes if takes.map => "; write a JSON object",
            _ => "",
        }
    }

    /// `path`, with each alias in it replaced by its field's name.
    pub(crate) fn respelled(&self, mut path: Vec<Segment>) -> Vec<Segment> {
        let mut expected = self.shape.root();
        for step in &mut path {
            if let Some(name) = step.as_key().and_then(|key| expected.name_for(key)) {
                *step = Segment::Key(name.into());
            }
            expected = expected.child(step);
        }
        path
    }

    pub(crate) fn is_reserved(&self, key: &str) -> bool {
        RESERVED_KEYS.contains(&key) && !self.shape.root().child(&Segment::Key(key.into())).is_known()
    }
}

/// Whether the schema may have anything to say about what is inside `value`.
fn has_parts(expected: &Expected<'_>, value: &Value) -> bool {
    value.is_container() && expected.is_typed()
}
