//! Finds a path in one version of the configuration, as seen from one section of it.

use crate::{
    Error, FromValue, Reason, Result, convert,
    error::Problem,
    lookup::{Stop, walk, walk_plain},
    path::{self, Segment, parse_path},
    state::State,
    tree::Node,
};

/// The section that a reader sees; empty for the whole configuration.
pub struct Scope {
    pub text: String,
    segments: Vec<Segment>,
}

/// A path, as it was asked for and as the tree has it.
pub struct Lookup<'a> {
    pub state: &'a State,
    pub segments: Vec<Segment>,
    scope: &'a Scope,
    asked: &'a str,
}

impl Scope {
    #[inline]
    pub fn whole() -> &'static Scope {
        static WHOLE: Scope = Scope { text: String::new(), segments: Vec::new() };
        &WHOLE
    }

    pub fn narrowed(&self, path: &str) -> Result<Scope> {
        Ok(Scope { segments: [self.segments.clone(), parse_path(path)?].concat(), text: path::join(&self.text, path) })
    }

    /// The answer, where it can be had without parsing the path. `Some(None)` is an absent key.
    #[inline]
    pub fn shortcut<'a>(&self, state: &'a State, path: &str) -> Option<Option<&'a Node>> {
        let found = if self.segments.is_empty() {
            state.flat.get(&state.root, path).map(Some).or_else(|| walk_plain(&state.root, path))?
        } else {
            walk_plain(state.node(&self.segments)?, path)?
        };
        (found.is_some() || state.loose.is_none()).then_some(found)
    }

    pub fn lookup<'a>(&'a self, state: &'a State, asked: &'a str) -> Result<Lookup<'a>> {
        let path = parse_path(asked)?;
        let segments = state.resolve(Vec::new(), &self.segments).and_then(|base| state.resolve(base, &path));
        let segments = segments.map_err(|error| error.with_path(path::join(&self.text, asked)))?;
        Ok(Lookup { state, segments, scope: self, asked })
    }
}

impl<'a> Lookup<'a> {
    pub fn node(&self) -> Result<&'a Node> {
        walk(&self.state.root, &self.segments).map_err(|stop| self.dead_end(&stop))
    }

    /// `None` in place of `missing`, without the cost of wording the error.
    pub fn optional_node(&self) -> Result<Option<&'a Node>> {
        match walk(&self.state.root, &self.segments) {
            Err(stop) if stop.is_missing(&self.segments) => Ok(None),
            found => found.map(Some).map_err(|stop| self.dead_end(&stop)),
        }
    }

    pub fn convert<T: FromValue>(&self, node: &Node) -> Result<T> {
        convert::from_node(node).map_err(|refusal| {
            let message = self.state.with_advice(refusal, &self.segments);
            let problem = Problem::new(Reason::TypeMismatch, self.full_path(), message);
            problem.at(self.state.place(&self.segments)).into()
        })
    }

    #[cold]
    fn dead_end(&self, stop: &Stop<'_>) -> Error {
        // A map is the work of several layers, so no one of them is to blame for a key that it lacks.
        let is_absent_key = stop.node.value.as_map().is_some() && stop.is_missing(&self.segments);
        if is_absent_key && self.state.is_hidden(&self.segments) {
            let hidden = Error::new(Reason::Missing, self.full_path(), "the key was unset at run time");
            return hidden.with_source_id(crate::layer::OVERLAY_ID);
        }
        let place = if is_absent_key { None } else { self.state.place(&self.segments[..stop.depth]) };
        stop.problem(&self.segments, self.full_path()).at(place).into()
    }

    fn full_path(&self) -> String {
        path::join(&self.scope.text, self.asked)
    }
}
