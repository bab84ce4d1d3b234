//! Validates a section of flags, and indexes it. What a change has not touched is shared with the set before it.

use std::sync::Arc;

use super::{
    FlagDefinition,
    evaluate::{Flag, Ids, seed},
    table::Table,
};
use crate::{
    Error, FromValue, Map, Reason, Result, Text, Value,
    convert::mismatch,
    error::{Problem, Problems},
    flag_fields::FIELDS,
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
}

impl FlagSet {
    /// A section that is absent or empty has no flags.
    pub fn compile(state: &State, path: &[Segment], previous: Option<&Arc<FlagSet>>) -> Result<Arc<FlagSet>> {
        let path = state.spelled(path);
        let mut problems = Problems::default();
        let mut report = |path: &[Segment], message| {
            problems.push(|| Problem::new(Reason::ValidationFailed, format_path(path), message).at(state.place(path)));
        };
        let mut compiler = Compiler { root: &state.root, path: path.clone(), report: &mut report };
        let section = match walk(&state.root, &path) {
            Ok(node) => compiler.map(&node.value, "a map of flags"),
            Err(stop) if stop.is_missing(&path) => Map::default(),
            Err(stop) => return Err(stop.problem(&path, format_path(&path)).into()),
        };
        let previous = previous.filter(|previous| previous.path == path);
        if let Some(previous) = previous.filter(|previous| !section.is_empty() && previous.section.is_same(&section)) {
            return Ok(previous.clone());
        }
        let mut flag = |key: &Text, value: &Value| {
            let earlier =
                previous.and_then(|previous| Some((previous.section.get(key)?.as_map()?, previous.flags.get(key)?)));
            match earlier {
                // Equal values will not do, since `007` and `7` are equal numbers and different ids.
                Some((fields, flag)) if value.as_map().is_some_and(|now| fields.is_same(now)) => flag.clone(),
                _ => compiler.at(Segment::Key(key.clone()), |compiler| compiler.flag(key, value, earlier)),
            }
        };
        let flags = if let Some(previous) = previous
            && let Some(mut changed) = section.changed_keys(&previous.section)
            && previous.flags.has_room_for(changed.len())
        {
            changed.sort_by_key(|key| section.find(key).map(|(rank, _)| rank));
            let mut flags = previous.flags.clone();
            changed.into_iter().for_each(|key| flags.put(key, section.get(key).map(|value| flag(key, value))));
            flags
        } else {
            let entries = section.entries().iter();
            Table::new(entries.map(|entry| (entry.key.clone(), flag(&entry.key, &entry.node.value))).collect())
        };
        problems.into_result()?;
        Ok(Arc::new(FlagSet { path, section, flags }))
    }

    /// Each fault that would keep the section at `path` from compiling, by its path from `root`.
    pub fn faults(root: &Node, path: &[Segment]) -> Vec<(Vec<Segment>, String)> {
        let mut faults = Vec::new();
        let mut report = |path: &[Segment], message| faults.push((path.to_vec(), message));
        let mut compiler = Compiler { root, path: path.to_vec(), report: &mut report };
        let section = walk(root, path).map(|node| compiler.map(&node.value, "a map of flags")).unwrap_or_default();
        for entry in section.entries() {
            compiler.at(Segment::Key(entry.key.clone()), |compiler| compiler.flag(&entry.key, &entry.node.value, None));
        }
        faults
    }

    #[inline]
    pub(super) fn get(&self, key: &str) -> Result<&Flag> {
        self.flags.get(key).ok_or_else(|| self.unknown(key))
    }

    pub fn require(&self, key: &str) -> Result<()> {
        self.get(key).map(drop)
    }

    pub(super) fn definitions(&self) -> impl ExactSizeIterator<Item = (&str, FlagDefinition)> {
        self.section.iter().map(|(key, _)| (key, self.flags.get(key).expect("each key was compiled").into()))
    }

    #[cold]
    fn unknown(&self, key: &str) -> Error {
        // A request may ask for an unknown flag again and again, so the search for a near one is bounded.
        let near = suggest::likely_typo(key, self.section.iter().map(|(key, _)| key).take(200));
        let hint = near.map(|near| format!("; the nearest is '{near}'")).unwrap_or_default();
        let path = format_path(&[self.path.as_slice(), &[Segment::Key(key.into())]].concat());
        Error::new(Reason::Missing, path, format!("there is no such flag{hint}"))
    }
}

/// Whether `path`, from a section of flags, names a field that no flag has. That is a fault whatever its value.
pub fn is_stray_field(path: &[Segment]) -> bool {
    matches!(path, [_, Segment::Key(field)] if !FIELDS.contains(&field.as_str()))
}

struct Compiler<'a> {
    root: &'a Node,
    path: Vec<Segment>,
    report: &'a mut dyn FnMut(&[Segment], String),
}

impl Compiler<'_> {
    fn flag(&mut self, key: &str, value: &Value, earlier: Option<(&Map, &Flag)>) -> Flag {
        if key.is_empty() {
            self.refuse::<()>("a flag's key must not be empty".into());
        }
        let mut flag = Flag { seed: seed(key), ..Flag::default() };
        for entry in self.map(value, "a flag's fields, such as {default: true}").entries() {
            let value = &entry.node.value;
            let ids = |compiler: &mut Self, of: fn(&Flag) -> &Ids| {
                let list = |value: &Value| value.as_list().map(|list| std::ptr::from_ref(list.nodes()));
                let same = earlier.filter(|(fields, _)| {
                    list(value).is_some() && fields.get(&entry.key).and_then(list) == list(value)
                });
                same.map_or_else(|| compiler.ids(value), |(_, earlier)| of(earlier).clone())
            };
            self.at(Segment::Key(entry.key.clone()), |compiler| match entry.key.as_str() {
                "default" => flag.default = compiler.convert(value),
                "killed" => flag.killed = compiler.convert(value),
                "percentage" => flag.threshold = compiler.threshold(&entry.node),
                "allow" => flag.allow = ids(compiler, |flag| &flag.allow),
                "deny" => flag.deny = ids(compiler, |flag| &flag.deny),
                "description" if *value == Value::Null => {}
                "description" => flag.description = compiler.convert(value),
                unknown => compiler.refuse(match suggest::likely_typo(unknown, FIELDS.into_iter()) {
                    Some(near) => format!("a flag has no such field; is it a misspelling of '{near}'?"),
                    None => format!("a flag has no such field; it has {}", FIELDS.join(", ")),
                }),
            });
        }
        flag
    }

    fn threshold(&mut self, node: &Node) -> u32 {
        let percentage: f64 = crate::convert::from_node(node)
            .unwrap_or_else(|message| self.refuse(crate::mask::with_advice(message, self.root, &self.path)));
        let hundredths = (percentage * 100.0).round();
        if !(0.0..=100.0).contains(&percentage) {
            self.refuse("expected a percentage from 0 to 100".into())
        } else if hundredths / 100.0 != percentage {
            self.refuse("expected a percentage with two decimals at most".into())
        } else {
            hundredths as u32
        }
    }

    fn ids(&mut self, value: &Value) -> Ids {
        // A variable or a server's key is text, and is read as a list only over one.
        let parsed = value.as_str().and_then(crate::parse::json_value).filter(|parsed| parsed.as_list().is_some());
        let items = match parsed.as_ref().unwrap_or(value) {
            Value::List(list) => list.nodes(),
            Value::Null => &[],
            _ => return self.refuse(mismatch("a list of customer ids, such as [\"a\", \"b\"]", value)),
        };
        let mut id =
            |(at, item)| id(item).unwrap_or_else(|why| self.at(Segment::Index(at), |compiler| compiler.refuse(why)));
        Arc::new(items.iter().enumerate().map(&mut id).collect())
    }

    fn map(&mut self, value: &Value, expected: &str) -> Map {
        match value {
            Value::Map(map) => map.clone(),
            Value::Null => Map::default(),
            _ => self.refuse(mismatch(expected, value)),
        }
    }

    fn convert<T: FromValue + Default>(&mut self, value: &Value) -> T {
        T::from_value(value).unwrap_or_else(|| self.refuse(T::refusal(value)))
    }

    fn at<T>(&mut self, segment: Segment, work: impl FnOnce(&mut Self) -> T) -> T {
        self.path.push(segment);
        let result = work(self);
        self.path.pop();
        result
    }

    fn refuse<T: Default>(&mut self, message: String) -> T {
        (self.report)(&self.path, message);
        T::default()
    }
}

fn id(item: &Node) -> Result<Text, String> {
    match (&item.value, item.spelling().cloned()) {
        (Value::String(text), _) if text.is_empty() => Err("a customer id must not be empty".into()),
        (Value::String(text), _) => Ok(text.clone()),
        (_, Some(spelling)) => Ok(spelling),
        (Value::Int(number), None) => Ok(number.to_string().into()),
        (Value::Null, None) => Err("a customer id must not be empty".into()),
        (other, None) => Err(Text::refusal(other)),
    }
}
