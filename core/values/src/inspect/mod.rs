//! Values together with their origins, for showing to a person: one value's history, a tree as YAML, a diff.

mod copy;
mod typed;
mod yaml;

pub use copy::with_notes;
pub use yaml::to_verbatim_yaml;
pub use yaml::{is_unprintable, to_inline, to_yaml};

use crate::{
    Place, Reader, Result, Value,
    diff::differences,
    mask::Cover,
    path::{Segment, format_path},
    state::State,
    tree::{Entry, List, Map, Node},
};

/// Whether secrets are shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Secrets {
    /// Hides what a snapshot hides.
    #[default]
    Masked,
    /// Shows everything.
    Revealed,
}

/// A value, and where it is written.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Setting {
    /// The value as it may be shown.
    pub value: Value,
    /// How a number was written, if printing `value` would give other text, as for `1.10`.
    pub spelling: Option<String>,
    /// Whether some of it was hidden.
    pub is_masked: bool,
    /// For a map, the highest source that has a part in it. Absent for a configuration without sources.
    pub place: Option<Place>,
}

impl Setting {
    /// The value on one line, with its numbers as they were written.
    pub fn to_inline(&self) -> String {
        self.spelling.clone().unwrap_or_else(|| to_inline(&self.value))
    }
}

/// A leaf in which two configurations differ. A list is one leaf, and so is an empty map.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// The leaf's full path.
    pub path: String,
    /// `None` if only the new configuration has the leaf.
    pub old: Option<Setting>,
    /// `None` if only the old one has it.
    pub new: Option<Setting>,
}

/// One version of a configuration, from [`Reader::inspect`]. Its calls fail as [`Reader::get`] does.
#[derive(Clone, Debug)]
pub struct Inspector {
    reader: Reader,
    secrets: Secrets,
}

impl Reader {
    /// The current version, for showing to a person.
    pub fn inspect(&self, secrets: Secrets) -> Inspector {
        Inspector { reader: self.view(), secrets }
    }
}

impl Inspector {
    /// The value in force.
    pub fn get(&self, path: &str) -> Result<Setting> {
        self.at(path, |state, path, node| self.setting(&state.cover(path), node, state.place(path)))
    }

    /// What each lower layer set at `path`, nearest first.
    pub fn overridden(&self, path: &str) -> Result<Vec<Setting>> {
        self.at(path, |state, path, _| {
            let lower = state.setters(path).into_iter().skip(1);
            lower
                .map(|(layer, node)| {
                    self.setting(&state.cover_in(layer, path), node, Some(state.place_in(layer, node)))
                })
                .collect()
        })
    }

    /// The value as [YAML that loads back](to_yaml).
    pub fn yaml(&self, path: &str) -> Result<String> {
        Ok(to_yaml(&self.get(path)?.value))
    }

    /// The same, with the origin of each scalar and empty container in a comment.
    pub fn yaml_with_origins(&self, path: &str) -> Result<String> {
        self.at(path, |state, path, node| {
            let origin = |leaf: &[Segment]| state.place(leaf).map(|place| place.to_string());
            yaml::annotated(&self.shown(&state.cover(path), node), path.to_vec(), &origin)
        })
    }

    /// The full path and the origin of each scalar and empty container at or under `path`, in order.
    pub fn origins(&self, path: &str) -> Result<Vec<(String, Place)>> {
        fn collect(state: &State, path: &mut Vec<Segment>, value: &Value, found: &mut Vec<(String, Place)>) {
            if value.children().next().is_none() {
                found.extend(state.place(path).map(|place| (format_path(path), place)));
            }
            for (step, child) in children(value) {
                path.push(step);
                collect(state, path, &child.value, found);
                path.pop();
            }
        }
        let mut found = Vec::new();
        self.at(path, |state, path, node| collect(state, &mut path.to_vec(), &node.value, &mut found))?;
        Ok(found)
    }

    /// Each leaf in which `new` differs, in its order. Secrets are compared, even where they are not shown.
    pub fn diff(&self, new: &Inspector) -> Result<Vec<Difference>> {
        self.at("", |old_state, _, old_root| {
            new.at("", |new_state, base, new_root| {
                let found = differences(base.to_vec(), Some(old_root), Some(new_root)).into_iter();
                let found = found.map(|leaf| Difference {
                    path: format_path(&leaf.path),
                    old: leaf
                        .old
                        .map(|node| self.setting(&old_state.cover(&leaf.path), node, old_state.place(&leaf.path))),
                    new: leaf
                        .new
                        .map(|node| new.setting(&new_state.cover(&leaf.path), node, new_state.place(&leaf.path))),
                });
                found.collect()
            })
        })?
    }

    fn at<T>(&self, path: &str, read: impl FnOnce(&State, &[Segment], &Node) -> T) -> Result<T> {
        self.reader.with_state(|state, scope| {
            let lookup = scope.lookup(state, path)?;
            let steps: Vec<Segment> = lookup.segments.iter().filter(|step| **step != Segment::All).cloned().collect();
            Ok(read(state, &steps, lookup.node()?))
        })
    }

    fn setting(&self, cover: &Cover<'_>, node: &Node, place: Option<Place>) -> Setting {
        let value = self.shown(cover, node);
        let is_masked = value != node.value;
        Setting { spelling: node.spelling().filter(|_| !is_masked).map(ToString::to_string), is_masked, value, place }
    }

    fn shown(&self, cover: &Cover<'_>, node: &Node) -> Value {
        match self.secrets {
            Secrets::Revealed => node.value.clone(),
            Secrets::Masked => cover.masked(node),
        }
    }
}

/// Each child of a map or a list, with the step that leads to it.
pub fn children(value: &Value) -> impl Iterator<Item = (Segment, &Node)> {
    let step = move |at: usize| match value {
        Value::Map(map) => Segment::Key(map.entries()[at].key.clone()),
        _ => Segment::Index(at),
    };
    value.children().enumerate().map(move |(at, child)| (step(at), child))
}

/// The reverse of [`children`]: a list if `is_list`, and otherwise a map, whose keys must differ.
pub fn from_children(is_list: bool, children: impl Iterator<Item = (Segment, Node)>) -> Value {
    if is_list {
        return List::from_nodes(children.map(|(_, node)| node)).into();
    }
    let entry = |(step, node): (Segment, Node)| Some(Entry { key: step.as_key()?.into(), node });
    Map::from_distinct(children.filter_map(entry)).into()
}
