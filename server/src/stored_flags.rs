//! An entry's flags, read with no variable. A flag that cannot be read stands in the way of no other.

use std::collections::{HashMap, HashSet};

use dagstack_config::{FlagSnapshot, FromValue, Map, Segment, Text, Value, format_path, store::StoreEntry};
use dagstack_store::admin::read_by_defaults;
use dagstack_values::{
    flag_fields::{KILLED, is_reserved},
    flags::FlagSet,
    patch::Patch,
    tree::Node,
};

use crate::paths::Path;

const NO_DEFAULT: &str = "its template has no default, so only a reader knows the value";

pub struct StoredFlags {
    /// The flags that can be read.
    pub readable: FlagSnapshot,
    pub unreadable: HashMap<Text, Unreadable>,
    /// Every flag as it is written, with each template's default in its place.
    section: Map,
}

/// A flag that is invalid, or that needs a template with no default.
#[derive(Default)]
pub struct Unreadable {
    faults: Vec<String>,
    pub is_killed: bool,
    /// If it is killed, as much of it as says what a kill gives.
    pub remains: Option<FlagSnapshot>,
}

impl StoredFlags {
    /// The error says why the value is no map of flags.
    pub fn of(entry: &StoreEntry) -> Result<StoredFlags, String> {
        let not_flags = || format!("the value of '{}' is not a map of flags", entry.summary.id);
        let (section, mut unknown) = match read_by_defaults(&entry.value, entry.summary.schema.as_ref()) {
            (Value::Null, unknown) => (Map::default(), unknown),
            (Value::Map(section), unknown) => (section, unknown),
            _ => return Err(not_flags()),
        };
        unknown.retain(|path| !is_description(path));
        let mut faults: Vec<_> = unknown.iter().map(|path| (path.clone(), NO_DEFAULT.to_owned())).collect();
        let (mut rest, mut unreadable) = (Node::from(Value::Map(section.clone())), HashMap::<_, Unreadable>::new());
        // Taking out a segment that is at fault puts the flags that name it at fault, in the next round.
        let readable = loop {
            if faults.is_empty() {
                match FlagSnapshot::from_tree(&rest.value, entry.summary.revision) {
                    Ok(readable) => break readable,
                    Err(_) => faults = FlagSet::faults(&rest, &[]),
                }
            }
            let mut removals = Patch::default();
            for (path, why) in faults.drain(..) {
                let Some(Segment::Key(key)) = path.first() else { return Err(format!("{}: {why}", not_flags())) };
                if !is_reserved(key) {
                    unreadable.entry(key.clone()).or_default().faults.push(format!("{}: {why}", format_path(&path)));
                }
                let depth = if is_reserved(key) { path.len().min(2) } else { 1 };
                removals.replace(&path[..depth], Some(Patch::pinned(None)));
            }
            rest = removals.apply(Some(&rest)).filter(|less| less.value != rest.value).ok_or_else(not_flags)?;
        };
        let unknown: HashSet<&[Segment]> =
            unknown.iter().flat_map(|path| [&path[..], &path[..path.len().min(3)]]).collect();
        for (key, flag) in &mut unreadable {
            let Some(fields) = section.get(key).and_then(Value::as_map) else { continue };
            flag.is_killed = fields.get(KILLED).and_then(bool::from_value) == Some(true);
            flag.remains = flag.is_killed.then(|| remains(key, fields, &unknown)).flatten();
        }
        Ok(StoredFlags { readable, unreadable, section })
    }

    /// Each flag's key and fields, in the order written.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.section.iter().filter(|(key, _)| !is_reserved(key))
    }

    pub fn has(&self, key: &str) -> bool {
        !is_reserved(key) && self.section.get(key).is_some()
    }
}

impl Unreadable {
    pub fn message(&self) -> String {
        self.faults.join("; ")
    }
}

/// Text for people changes no answer.
fn is_description(path: &Path) -> bool {
    let keys: Vec<_> = path.iter().map(Segment::as_key).collect();
    matches!(keys[..], [_, Some("description")] | [_, Some("rules"), None, Some("description")])
}

/// A killed flag with only its default variant, if that much can be read.
fn remains(key: &Text, fields: &Map, unknown: &HashSet<&[Segment]>) -> Option<FlagSnapshot> {
    let mut kept = vec![(KILLED, Value::from(true))];
    if let Some(variants) = fields.get("variants") {
        let name = Text::from_value(fields.get("defaultVariant").or(fields.get("default"))?)?;
        let place = [key.clone(), "variants".into(), name.clone()].map(Segment::Key);
        let value = variants.as_map()?.get(&name).filter(|_| !unknown.contains(&place[..]))?;
        kept.push(("variants", Value::Map(Map::from_iter([(name.clone(), value.clone())]))));
        kept.push(("default", name.into()));
    }
    let flag = Value::Map(Map::from_iter(kept));
    FlagSnapshot::from_tree(&Value::Map(Map::from_iter([(key.clone(), flag)])), 0).ok()
}
