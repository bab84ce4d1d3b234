//! Validates a section of flags, and indexes it. What a change has not touched is shared with the set before it.

use std::sync::Arc;

use super::{
    FlagDefinition,
    evaluate::Flag,
    syntax::{Compiler, Shared, Sources},
    table::Table,
};
use crate::{
    Error, Map, Reason, Result, Text, Value,
    error::{Problem, Problems},
    flag_fields::{FIELDS, TARGETING_FIELDS, is_reserved},
    lookup::walk,
    path::{Segment, format_path},
    state::State,
    suggest,
    tree::Node,
};

pub struct FlagSet {
    /// As the tree spells it.
    pub path: Vec<Segment>,
    section: Map,
    flags: Table,
    sources: Sources,
    shared: Shared,
}

impl FlagSet {
    /// A section that is absent or empty has no flags.
    pub fn compile(state: &State, path: &[Segment], previous: Option<&Arc<FlagSet>>) -> Result<Arc<FlagSet>> {
        let path = state.spelled(path);
        let mut problems = Problems::default();
        let mut report = |path: &[Segment], message| {
            problems.push(|| Problem::new(Reason::ValidationFailed, format_path(path), message).at(state.place(path)));
        };
        let sources = Sources::of(&state.root, &path);
        // Any flag may use a segment or an evaluator, so a change to one compiles them all again.
        let previous = previous.filter(|previous| previous.path == path && previous.sources.is_same(&sources));
        let shared = previous.map(|previous| previous.shared.clone());
        let mut compiler = Compiler::new(&state.root, &path, &sources, shared, &mut report);
        let section = match walk(&state.root, &path) {
            Ok(node) => compiler.map(&node.value, "a map of flags"),
            Err(stop) if stop.is_missing(&path) => Map::default(),
            Err(stop) => return Err(stop.problem(&path, format_path(&path)).into()),
        };
        if let Some(previous) = previous.filter(|previous| !section.is_empty() && previous.section.is_same(&section)) {
            return Ok(previous.clone());
        }
        let mut flag = |key: &Text, value: &Value| {
            let earlier =
                previous.and_then(|previous| Some((previous.section.get(key)?.as_map()?, previous.flags.get(key)?)));
            match earlier {
                // Equal values will not do, since `007` and `7` are equal numbers and different ids.
                Some((fields, flag)) if value.as_map().is_some_and(|now| fields.is_same(now)) => flag.clone(),
                _ => compiler.in_field(key, |compiler| compiler.flag(key, value, earlier)),
            }
        };
        let flags = if let Some(previous) = previous
            && let Some(mut changed) = section.changed_keys(&previous.section)
            && previous.flags.has_room_for(changed.len())
        {
            changed.retain(|key| !is_reserved(key));
            changed.sort_by_key(|key| section.find(key).map(|(rank, _)| rank));
            let mut flags = previous.flags.clone();
            changed.into_iter().for_each(|key| flags.put(key, section.get(key).map(|value| flag(key, value))));
            flags
        } else {
            let entries = section.entries().iter().filter(|entry| !is_reserved(&entry.key));
            Table::new(entries.map(|entry| (entry.key.clone(), flag(&entry.key, &entry.node.value))).collect())
        };
        let shared = compiler.shared;
        problems.into_result()?;
        Ok(Arc::new(FlagSet { path, section, flags, sources, shared }))
    }

    /// Each fault that would keep the section at `path` from compiling, by its path from `root`.
    pub fn faults(root: &Node, path: &[Segment]) -> Vec<(Vec<Segment>, String)> {
        let mut faults = Vec::new();
        let mut report = |path: &[Segment], message| faults.push((path.to_vec(), message));
        let sources = Sources::of(root, path);
        let mut compiler = Compiler::new(root, path, &sources, None, &mut report);
        let section = walk(root, path).map(|node| compiler.map(&node.value, "a map of flags")).unwrap_or_default();
        for entry in section.entries().iter().filter(|entry| !is_reserved(&entry.key)) {
            compiler.in_field(&entry.key, |compiler| compiler.flag(&entry.key, &entry.node.value, None));
        }
        faults
    }

    #[inline]
    pub fn get(&self, key: &str) -> Result<&Flag> {
        self.flags.get(key).ok_or_else(|| self.unknown(key))
    }

    #[inline]
    pub fn find(&self, key: &str) -> Option<&Flag> {
        self.flags.get(key)
    }

    /// The flag, if its value is a boolean.
    #[inline]
    pub fn get_boolean(&self, key: &str) -> Result<&Flag> {
        let flag = self.get(key)?;
        if flag.is_boolean() { Ok(flag) } else { Err(self.not_boolean(key)) }
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        self.section.iter().map(|(key, _)| key).filter(|key| !is_reserved(key))
    }

    pub fn require(&self, key: &str) -> Result<()> {
        self.get(key).map(drop)
    }

    pub(super) fn definitions(&self) -> impl ExactSizeIterator<Item = (&str, FlagDefinition)> {
        let keys: Vec<&str> = self.keys().collect();
        keys.into_iter().map(|key| (key, self.flags.get(key).expect("each key was compiled").into()))
    }

    #[cold]
    fn unknown(&self, key: &str) -> Error {
        // A request may ask for an unknown flag again and again, so the search for a near one is bounded.
        let near = suggest::likely_typo(key, self.keys().take(200));
        let hint = near.map(|near| format!("; the nearest is '{near}'")).unwrap_or_default();
        self.error(Reason::Missing, key, format!("there is no such flag{hint}"))
    }

    #[cold]
    fn not_boolean(&self, key: &str) -> Error {
        self.error(Reason::TypeMismatch, key, "the flag's variants are not booleans; ask for its value".into())
    }

    pub fn error(&self, reason: Reason, key: &str, details: String) -> Error {
        Error::new(reason, format_path(&[self.path.as_slice(), &[Segment::Key(key.into())]].concat()), details)
    }
}

/// Whether `path`, from a section of flags, names a field that no flag has. That is a fault whatever its value.
pub fn is_stray_field(path: &[Segment]) -> bool {
    let [flag, Segment::Key(field)] = path else { return false };
    !flag.as_key().is_some_and(is_reserved) && !FIELDS.iter().chain(&TARGETING_FIELDS).any(|known| field == known)
}
