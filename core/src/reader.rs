//! The getters.

use std::{fmt, sync::Arc, time::Duration};

use serde::de::DeserializeOwned;

use crate::{
    Error, Explanation, FromValue, List, Reason, Result, Value, explain,
    lookup::{Stop, walk, walk_plain},
    mask,
    path::{self, Segment, parse_path},
    problem::Problem,
    section::{self, Section, Shape, Site},
    state::State,
    tree::Node,
};

/// Reads a configuration, or one section of it. It is cheap to clone, and safe to share between threads.
///
/// Every call that takes a path fails with `parse_error` if the path is malformed, `missing` if nothing
/// is there, and `type_mismatch` if the value, or one on the way to it, is of another type.
#[derive(Clone)]
pub struct Reader {
    state: Arc<State>,
    scope: Arc<Scope>,
}

/// The section that a reader sees; empty for the whole configuration.
#[derive(Default)]
struct Scope {
    text: String,
    segments: Vec<Segment>,
}

impl Reader {
    pub(crate) fn new(state: Arc<State>) -> Reader {
        Reader { state, scope: Arc::default() }
    }

    /// Whether a key is present, even as null. It never fails.
    pub fn has(&self, path: &str) -> bool {
        match self.shortcut(path) {
            Some(found) => found.is_some(),
            None => self.segments(path).is_ok_and(|segments| walk(&self.state.root, &segments).is_ok()),
        }
    }

    /// Any value, unconverted. The empty path gives everything.
    pub fn get(&self, path: &str) -> Result<Value> {
        self.get_as(path)
    }

    /// A string. A number or a boolean is not one.
    pub fn get_string(&self, path: &str) -> Result<String> {
        self.get_as(path)
    }

    /// An integer, or a string of digits that fits 64 bits.
    pub fn get_int(&self, path: &str) -> Result<i64> {
        self.get_as(path)
    }

    /// A number, or a string that spells a finite one.
    pub fn get_number(&self, path: &str) -> Result<f64> {
        self.get_as(path)
    }

    /// A boolean, or one of the strings true, false, yes, no, 1 and 0 in any case.
    pub fn get_bool(&self, path: &str) -> Result<bool> {
        self.get_as(path)
    }

    /// A list. A string is never split.
    pub fn get_list(&self, path: &str) -> Result<List> {
        self.get_as(path)
    }

    /// A string with units, such as `250ms` or `1h30m`. Ask [`get_as`](Self::get_as) for a
    /// [`SignedDuration`](crate::SignedDuration) to allow a negative one.
    pub fn get_duration(&self, path: &str) -> Result<Duration> {
        self.get_as(path)
    }

    /// The value as any of the getters' types.
    #[inline]
    pub fn get_as<T: FromValue>(&self, path: &str) -> Result<T> {
        if let Some(value) = self.shortcut(path).flatten().and_then(|node| T::from_value(&node.value)) {
            return Ok(value);
        }
        let (segments, node) = self.find(path)?;
        self.convert(path, &segments, node)
    }

    /// `None` where [`get_as`](Self::get_as) would fail with `missing`. Null and a wrong type are still errors.
    pub fn get_optional<T: FromValue>(&self, path: &str) -> Result<Option<T>> {
        match self.shortcut(path).map(|found| found.map(|node| T::from_value(&node.value))) {
            Some(None) => return Ok(None),
            Some(Some(Some(value))) => return Ok(Some(value)),
            _ => {}
        }
        let segments = self.segments(path)?;
        match walk(&self.state.root, &segments) {
            Ok(node) => self.convert(path, &segments, node).map(Some),
            Err(stop) if stop.is_missing(&segments) => Ok(None),
            Err(stop) => Err(self.dead_end(path, &segments, &stop)),
        }
    }

    /// The value, or `default` if it is `missing`.
    pub fn get_or<T: FromValue>(&self, path: &str, default: T) -> Result<T> {
        Ok(self.get_optional(path)?.unwrap_or(default))
    }

    /// A section as a serde type. Strings convert to each field's type as they do for the getters.
    ///
    /// # Errors
    /// One error lists the failing fields: `type_mismatch` for a number or boolean in a string field,
    /// `validation_failed` for anything else.
    pub fn get_section<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        section::deserialize(&self.site(path)?)
    }

    /// A section converted for a host language's validator; see [`host`](crate::host).
    pub fn section(&self, path: &str, shape: &Shape) -> Result<Section> {
        Ok(Section::new(self.site(path)?, shape))
    }

    /// A reader that sees only what is under `path`, to hand to a component. Its errors keep the full path.
    /// The section need not exist, so that a component can run on its defaults.
    pub fn scope(&self, path: &str) -> Result<Reader> {
        let scope = Scope { segments: self.segments(path)?, text: self.full_path(path) };
        Ok(Reader { state: self.state.clone(), scope: Arc::new(scope) })
    }

    /// The value at `path` with its file, line and variables, and each value that it overrode.
    pub fn explain(&self, path: &str) -> Result<Explanation> {
        let (segments, node) = self.find(path)?;
        Ok(explain::explain(&self.state, &segments, node))
    }

    /// Everything this reader sees, with secrets masked.
    ///
    /// # Errors
    /// Only for a scope whose section does not exist.
    pub fn snapshot(&self) -> Result<Value> {
        let (segments, node) = self.find("")?;
        Ok(mask::masked(&node.value, mask::is_secret_path(&segments)))
    }

    /// The ids of the layers, lowest priority first.
    pub fn source_ids(&self) -> Vec<String> {
        self.state.layers.iter().map(|layer| layer.origin.id.clone()).collect()
    }

    /// The full path of the section that this reader sees; empty for the whole configuration.
    pub fn path(&self) -> &str {
        &self.scope.text
    }

    /// The answer, where it can be had without parsing the path. `Some(None)` is an absent key.
    #[inline]
    fn shortcut(&self, path: &str) -> Option<Option<&Node>> {
        let root = &self.state.root;
        if !self.scope.segments.is_empty() {
            return walk_plain(walk(root, &self.scope.segments).ok()?, path);
        }
        self.state.flat.get(root, path).map(Some).or_else(|| walk_plain(root, path))
    }

    fn site(&self, path: &str) -> Result<Site> {
        let (segments, node) = self.find(path)?;
        Ok(Site::new(self.state.clone(), segments, node.clone()))
    }

    fn find(&self, path: &str) -> Result<(Vec<Segment>, &Node)> {
        let segments = self.segments(path)?;
        let node = walk(&self.state.root, &segments).map_err(|stop| self.dead_end(path, &segments, &stop))?;
        Ok((segments, node))
    }

    fn convert<T: FromValue>(&self, path: &str, segments: &[Segment], node: &Node) -> Result<T> {
        T::from_value(&node.value).ok_or_else(|| {
            let problem = Problem::new(Reason::TypeMismatch, self.full_path(path), T::refusal(&node.value));
            problem.at(self.state.place(segments)).into()
        })
    }

    #[cold]
    fn dead_end(&self, path: &str, segments: &[Segment], stop: &Stop<'_>) -> Error {
        // A map is the work of several layers, so no one of them is to blame for a key that it lacks.
        let is_absent_key = stop.node.value.as_map().is_some() && stop.is_missing(segments);
        let place = if is_absent_key { None } else { self.state.place(&segments[..stop.depth]) };
        stop.problem(segments, self.full_path(path)).at(place).into()
    }

    fn segments(&self, path: &str) -> Result<Vec<Segment>> {
        let mut segments = parse_path(path)?;
        segments.splice(..0, self.scope.segments.iter().cloned());
        Ok(segments)
    }

    fn full_path(&self, path: &str) -> String {
        path::join(&self.scope.text, path)
    }
}

/// Shows the masked values.
impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values = self.snapshot().unwrap_or_default();
        f.write_str(&serde_json::to_string(&values).map_err(|_| fmt::Error)?)
    }
}
