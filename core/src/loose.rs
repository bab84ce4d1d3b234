//! Loose names: `COMMON_CHANNAMEPREFIX` finds `common.chanNamePrefix`.

use std::sync::{Arc, Mutex};

use crate::{
    Map, Reason, Result, Value,
    lookup::walk,
    path::{Segment, format_path},
    problem::Problem,
    sync::lock,
    tree::Node,
};

/// Lower case, without `_ . / -`.
pub(crate) fn loose_name(text: &str) -> String {
    let mut name = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '_' | '.' | '/' | '-' => {}
            _ if c.is_ascii() => name.push(c.to_ascii_lowercase()),
            _ => name.extend(c.to_lowercase()),
        }
    }
    name
}

/// Finds keys by loose name in one tree. Only the maps that a search passes through are indexed.
pub(crate) struct Matcher {
    root: Node,
    /// Subtrees that no loose name matches.
    exact: Arc<[Vec<Segment>]>,
    /// By the address of a map's entries, which `root` keeps alive.
    levels: Mutex<foldhash::HashMap<usize, Arc<Level>>>,
}

#[derive(Default)]
struct Level {
    places: foldhash::HashMap<String, Vec<usize>>,
    name_lengths: std::collections::BTreeSet<usize>,
}

impl Matcher {
    pub fn new(root: Node, exact: Arc<[Vec<Segment>]>) -> Matcher {
        Matcher { root, exact, levels: Mutex::default() }
    }

    /// Whether `name` begins with a key of the root. If not, nothing in the tree matches it or any start of it.
    pub fn knows_start_of(&self, name: &str) -> bool {
        self.root.value.as_map().filter(|map| !map.is_empty()).is_some_and(|map| {
            let (level, name) = (self.level(map), loose_name(name));
            let mut heads = level.name_lengths.range(..=name.len()).filter_map(|length| name.get(..*length));
            heads.any(|head| level.places.contains_key(head))
        })
    }

    /// The one key below `base`, at any depth of maps, whose path from there has the loose name of `name`.
    pub fn find(&self, base: &[Segment], name: &str) -> Result<Option<Vec<Segment>>> {
        let mut found = Vec::new();
        if let Ok(node) = walk(&self.root, base) {
            self.search(&node.value, &loose_name(name), &mut base.to_vec(), &mut found);
        }
        if let [first, second, ..] = found.as_slice() {
            let (first, second) = (format_path(first), format_path(second));
            let message = format!("'{name}' could mean '{first}' or '{second}'; rename one, or list it in exact_keys");
            return Err(Problem::new(Reason::ValidationFailed, first, message).into());
        }
        Ok(found.pop())
    }

    /// `base` and then `rest`, with as much of `rest` as can be respelled as the tree has it.
    pub fn respell(&self, mut base: Vec<Segment>, mut rest: &[Segment]) -> Result<Vec<Segment>> {
        'steps: while !rest.is_empty() {
            let keys: Vec<&str> = rest.iter().map_while(Segment::as_key).take(crate::limits::DEPTH).collect();
            for length in (1..=keys.len().max(1)).rev() {
                let as_written = [&base, &rest[..length]].concat();
                let found = match walk(&self.root, &as_written) {
                    Ok(_) => Some(as_written),
                    Err(_) if keys.is_empty() => None,
                    Err(_) => self.find(&base, &keys[..length].join("."))?,
                };
                let leads_on = |path: &Vec<Segment>| {
                    length >= keys.len() || walk(&self.root, path).is_ok_and(|node| node.value.as_map().is_some())
                };
                if let Some(found) = found.filter(leads_on) {
                    (base, rest) = (found, &rest[length..]);
                    continue 'steps;
                }
            }
            break;
        }
        base.extend_from_slice(rest);
        Ok(base)
    }

    fn search(&self, value: &Value, name: &str, path: &mut Vec<Segment>, found: &mut Vec<Vec<Segment>>) {
        let Value::Map(map) = value else { return };
        let level = self.level(map);
        for (head, tail) in level.name_lengths.range(..=name.len()).filter_map(|length| name.split_at_checked(*length))
        {
            for entry in level.places.get(head).into_iter().flatten().map(|at| &map.entries()[*at]) {
                path.push(Segment::Key(entry.key.clone()));
                if !self.exact.iter().any(|exact| path.starts_with(exact)) {
                    if tail.is_empty() {
                        found.push(path.clone());
                    } else {
                        self.search(&entry.node.value, tail, path, found);
                    }
                }
                path.pop();
            }
        }
    }

    fn level(&self, map: &Map) -> Arc<Level> {
        let index = || {
            let mut level = Level::default();
            for (at, (key, _)) in map.iter().enumerate() {
                let name = loose_name(key);
                level.name_lengths.insert(name.len());
                level.places.entry(name).or_default().push(at);
            }
            Arc::new(level)
        };
        lock(&self.levels).entry(map.entries().as_ptr().addr()).or_insert_with(index).clone()
    }
}
