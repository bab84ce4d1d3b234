//! The getters.

use std::{any::Any, fmt, sync::Arc, time::Duration};

use arc_swap::ArcSwap;
use serde::de::DeserializeOwned;

use crate::{
    Explanation, FromValue, List, Reason, Result, Value, convert, explain, mask,
    path::Segment,
    scope::{Lookup, Scope},
    secret::deferred,
    section::{self, Section, Shape, Site, Whole},
    settings::with_sections,
    state::State,
    tree::Node,
    unresolved::Unresolved,
};

/// Reads a configuration, a [view](Self::view) of it, or one [section](Self::scope).
/// It is cheap to clone, and safe to share between threads.
///
/// Every call that takes a path fails with `parse_error` if the path is malformed, `missing` if nothing
/// is there, and `type_mismatch` if the value, or one on the way to it, is of another type.
#[derive(Clone)]
pub struct Reader {
    current: Current,
    /// `None` for the whole configuration, so that taking a view touches one counter.
    scope: Option<Arc<Scope>>,
}

#[derive(Clone)]
enum Current {
    Fixed(Arc<State>),
    Live(Arc<ArcSwap<State>>),
}

impl Reader {
    #[doc(hidden)]
    pub fn fixed(state: Arc<State>) -> Reader {
        Reader { current: Current::Fixed(state), scope: None }
    }

    #[doc(hidden)]
    pub fn live(current: Arc<ArcSwap<State>>) -> Reader {
        Reader { current: Current::Live(current), scope: None }
    }

    /// A reader that stays at the current version. Take one for each request, so that it sees one configuration.
    pub fn view(&self) -> Reader {
        Reader { current: Current::Fixed(self.with_state(|state, _| state.clone())), scope: self.scope.clone() }
    }

    /// Starts at 1, and rises by one with each accepted change.
    pub fn version(&self) -> u64 {
        self.with_state(|state, _| state.version)
    }

    /// Whether a key is present, even as null. It never fails.
    pub fn has(&self, path: &str) -> bool {
        self.with_state(|state, scope| match scope.shortcut(state, path) {
            Some(found) => found.is_some(),
            None => scope.lookup(state, path).is_ok_and(|lookup| state.node(&lookup.segments).is_some()),
        })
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

    /// A number of bytes: an integer, or a string with a unit, such as `10MiB` or `1.5GB`.
    pub fn get_bytes(&self, path: &str) -> Result<u64> {
        self.get_as::<crate::ByteSize>(path).map(u64::from)
    }

    /// The value as any of the getters' types.
    #[inline]
    pub fn get_as<T: FromValue>(&self, path: &str) -> Result<T> {
        self.with_state(|state, scope| {
            if let Some(value) = scope.shortcut(state, path).flatten().and_then(|node| at_once(state, node)) {
                return Ok(value);
            }
            let lookup = scope.lookup(state, path)?;
            lookup.convert(&self.revealed(&lookup, lookup.node()?)?)
        })
    }

    /// `None` where [`get_as`](Self::get_as) would fail with `missing`. Null and a wrong type are still errors.
    pub fn get_optional<T: FromValue>(&self, path: &str) -> Result<Option<T>> {
        self.with_state(|state, scope| {
            match scope.shortcut(state, path).map(|found| found.map(|node| at_once(state, node))) {
                Some(None) => return Ok(None),
                Some(Some(Some(value))) => return Ok(Some(value)),
                _ => {}
            }
            let lookup = scope.lookup(state, path)?;
            lookup.optional_node()?.map(|node| lookup.convert(&self.revealed(&lookup, node)?)).transpose()
        })
    }

    /// The value, or `default` if it is `missing`.
    pub fn get_or<T: FromValue>(&self, path: &str, default: T) -> Result<T> {
        Ok(self.get_optional(path)?.unwrap_or(default))
    }

    /// A section as a serde type. Strings convert to each field's type as they do for the getters. An absent
    /// section reads as its defaults, if every field has one.
    ///
    /// # Errors
    /// One error lists the failing fields: `type_mismatch` for a number or boolean in a string field,
    /// `validation_failed` for anything else.
    pub fn get_section<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        match self.site(path) {
            Err(error) if error.reason() == Reason::Missing => section::defaults_of().ok_or(error),
            site => section::deserialize(&site?),
        }
    }

    /// The whole configuration as the type that the load was given as its schema. It is made once for each version.
    ///
    /// # Errors
    /// `validation_failed` if the load was given no schema, or if this is a [scope](Self::scope).
    pub fn settings<T: DeserializeOwned + Send + Sync + 'static>(&self) -> Result<Arc<T>> {
        self.kept_for_version(|view| view.with_whole(|whole| whole.deserialize()))
    }

    /// The whole configuration, converted for the validator of the load's schema.
    #[doc(hidden)]
    pub fn settings_section(&self) -> Result<Section> {
        self.with_whole(|whole| Ok(whole.section()))
    }

    /// What `make` gives for a view of this version's settings. The first result is kept with the version.
    #[doc(hidden)]
    pub fn kept_for_version<T: Any + Send + Sync>(&self, make: impl FnOnce(&Reader) -> Result<T>) -> Result<Arc<T>> {
        let kept = |state: &State| state.built.as_ref()?.get()?.clone().downcast::<T>().ok();
        if let Some(kept) = self.with_state(|state, _| kept(state)).filter(|_| self.scope.is_none()) {
            return Ok(kept);
        }
        let view = self.view();
        let made = Arc::new(make(&view)?);
        Ok(view.with_state(|state, _| {
            let Some(built) = state.built.as_ref().filter(|_| self.scope.is_none()) else { return made };
            built.get_or_init(|| Box::new(made.clone()));
            kept(state).unwrap_or(made)
        }))
    }

    /// A section converted for a host language's validator.
    #[doc(hidden)]
    pub fn section(&self, path: &str, shape: &Shape) -> Result<Section> {
        Ok(Section::new(self.site_for(path, shape)?, shape))
    }

    /// A section that is absent is empty, if `shape` needs nothing more.
    pub(crate) fn site_for(&self, path: &str, shape: &Shape) -> Result<Site> {
        match self.site(path) {
            Err(error) if error.reason() == Reason::Missing && shape.needs_no_value() => {
                let (state, path) = self.locate(path)?;
                Ok(Site::new(state, path, shape.own_default.clone().map_or_else(|| with_sections(shape), Node::from)))
            }
            site => site,
        }
    }

    /// A reader that sees only what is under `path`, to hand to a component. Its errors keep the full path.
    /// The section need not exist, so that a component can run on its defaults.
    pub fn scope(&self, path: &str) -> Result<Reader> {
        Ok(Reader { current: self.current.clone(), scope: Some(Arc::new(self.own_scope().narrowed(path)?)) })
    }

    /// The value at `path` with its file, line and variables, and each value that it overrode.
    pub fn explain(&self, path: &str) -> Result<Explanation> {
        self.with_state(|state, scope| {
            let lookup = scope.lookup(state, path)?;
            explain::explain(state, &lookup.segments)
                .ok_or_else(|| lookup.node().expect_err("a value has an explanation"))
        })
    }

    /// Everything this reader sees, with secrets masked.
    ///
    /// # Errors
    /// Only for a scope whose section does not exist.
    pub fn snapshot(&self) -> Result<Value> {
        self.with_state(|state, scope| {
            let lookup = scope.lookup(state, "")?;
            Ok(state.cover(&lookup.segments).masked(lookup.node()?))
        })
    }

    /// As [`snapshot`](Self::snapshot), but what a secret source gave is shown unless its key looks secret.
    pub fn snapshot_with_secrets(&self) -> Result<Value> {
        self.with_state(|state, scope| {
            let lookup = scope.lookup(state, "")?;
            Ok(state.masked_by_key(&self.revealed(&lookup, lookup.node()?)?, &lookup.segments))
        })
    }

    /// The ids of the sources' layers, lowest priority first.
    pub fn source_ids(&self) -> Vec<String> {
        self.with_state(|state, _| state.layers.iter().map(|layer| layer.origin.id.clone()).collect())
    }

    /// `message`, which other code wrote, without any secret or substituted value of this version.
    #[doc(hidden)]
    pub fn scrub(&self, message: &str) -> String {
        self.scrubber().scrub(message)
    }

    #[doc(hidden)]
    pub fn scrubber(&self) -> mask::Scrubber {
        self.with_state(|state, _| state.scrubber())
    }

    /// The full path of the section that this reader sees; empty for the whole configuration.
    #[doc(hidden)]
    pub fn path(&self) -> &str {
        &self.own_scope().text
    }

    /// For a host that copies a configuration: everything this reader sees, with no reference resolved.
    #[doc(hidden)]
    pub fn unresolved(&self) -> Result<Unresolved> {
        self.with_state(|state, scope| {
            let lookup = scope.lookup(state, "")?;
            Ok(Unresolved::of(state, lookup.node()?, &lookup.segments))
        })
    }

    /// For a host: whether this version has any secret reference.
    #[doc(hidden)]
    pub fn has_references(&self) -> bool {
        self.with_state(|state, _| state.has_references)
    }

    /// For a host that keeps what it has read: whether a secret at or under `path` is refreshed by a later read.
    #[doc(hidden)]
    pub fn expires(&self, path: &str) -> bool {
        self.with_state(|state, scope| {
            let mut expires = false;
            if state.checks_reads
                && let Ok(node) = scope.lookup(state, path).and_then(|lookup| lookup.node())
            {
                deferred::visit(node, &mut Vec::new(), &mut |_, _, secret| {
                    expires |= secret.cell().is_some_and(|cell| cell.expires_at().is_some());
                });
            }
            expires
        })
    }

    #[doc(hidden)]
    pub fn is_live(&self) -> bool {
        matches!(self.current, Current::Live(_))
    }

    #[doc(hidden)]
    pub fn locate(&self, path: &str) -> Result<(Arc<State>, Vec<Segment>)> {
        self.with_state(|state, scope| Ok((state.clone(), scope.lookup(state, path)?.segments)))
    }

    fn revealed(&self, lookup: &Lookup<'_>, node: &Node) -> Result<Node> {
        lookup.state.revealed(node, &lookup.segments, self.is_live())
    }

    fn site(&self, path: &str) -> Result<Site> {
        self.with_state(|state, scope| {
            let lookup = scope.lookup(state, path)?;
            let node = self.revealed(&lookup, lookup.node()?)?;
            Ok(Site::new(state.clone(), lookup.segments, node))
        })
    }

    fn with_whole<T>(&self, read: impl FnOnce(Whole<'_>) -> Result<T>) -> Result<T> {
        self.with_state(|state, scope| {
            let is_scope = !scope.text.is_empty();
            let settings =
                state.settings.as_deref().filter(|_| !is_scope).ok_or_else(|| section::no_settings(is_scope))?;
            read(Whole { state, settings, root: state.revealed(&state.root, &[], self.is_live())? })
        })
    }

    #[inline]
    fn own_scope(&self) -> &Scope {
        self.scope.as_deref().unwrap_or(Scope::whole())
    }

    #[inline]
    #[doc(hidden)]
    pub fn with_state<T>(&self, read: impl FnOnce(&Arc<State>, &Scope) -> T) -> T {
        let guard;
        let state = match &self.current {
            Current::Fixed(state) => state,
            Current::Live(current) => {
                guard = current.load();
                &*guard
            }
        };
        read(state, self.own_scope())
    }
}

/// The value, unless a secret or an error needs the longer way.
#[inline]
fn at_once<T: FromValue>(state: &State, node: &Node) -> Option<T> {
    if convert::is_ambiguous_as::<T>(node) { None } else { T::from_value(state.ready(node)?) }
}

/// Shows no value: a variable can put a secret under any key.
impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader")
            .field("path", &self.path())
            .field("version", &self.version())
            .field("source_ids", &self.source_ids())
            .finish_non_exhaustive()
    }
}
