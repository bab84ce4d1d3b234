//! The keys of a key-value server, and the paths that they stand for.

use dagstack_values::{
    Format, Map, Text, Value, limits,
    local::flat_keys::Naming,
    loose::Case,
    parse,
    path::Segment,
    tree::{Entry, Node},
};

use crate::source::{Failure, Outcome};

/// The memory that a key takes beyond its text, so that the size limit bounds many small keys too.
const KEY_OVERHEAD: usize = 32;

pub struct Keys;

pub(crate) fn document_format(name: &str) -> Option<Format> {
    Format::of_name(name)
}

fn levels(name: &str) -> Vec<Segment> {
    name.split('/').filter(|level| !level.is_empty()).map(|level| Segment::Key(level.into())).collect()
}

impl Naming for Keys {
    fn levels(&self, name: &str) -> Option<Vec<Segment>> {
        Some(levels(name)).filter(|path| !path.is_empty())
    }

    fn stem<'a>(&self, name: &'a str) -> &'a str {
        name
    }

    fn case(&self) -> Case {
        Case::Kept
    }

    fn is_meant(&self, _: &str) -> bool {
        true
    }

    fn document_parent(&self, name: &str) -> Option<Vec<Segment>> {
        document_format(name).map(|_| levels(name.rsplit_once('/').map_or("", |(parent, _)| parent)))
    }
}

/// The prefix as a folder, so that `/app` does not take in `/apple`.
pub fn folder(prefix: &str) -> String {
    if prefix.is_empty() || prefix.ends_with('/') { prefix.into() } else { format!("{prefix}/") }
}

/// Gathers keys as they arrive, within the size limit.
#[derive(Default)]
pub struct Collector {
    entries: Vec<Entry>,
    bytes: usize,
}

impl Collector {
    /// A name that ends in `/` is a folder, which holds nothing itself.
    pub fn add(&mut self, name: &[u8], value: &[u8]) -> Outcome<()> {
        entry(name, value).map_or(Ok(()), |entry| self.push(entry))
    }

    pub fn push(&mut self, entry: Entry) -> Outcome<()> {
        self.bytes += entry.key.len() + entry.node.value.as_str().map_or(0, str::len) + KEY_OVERHEAD;
        self.entries.push(entry);
        if self.bytes > limits::SOURCE_BYTES { Err(Failure::TooLarge) } else { Ok(()) }
    }

    pub fn finish(mut self) -> Outcome<Map> {
        self.entries.sort_by(|a, b| a.key.cmp(&b.key));
        Map::from_entries(self.entries.into_iter())
            .map_err(|twice| Failure::Refused(format!("the key '{}' occurs twice", twice.key)))
    }
}

/// Bytes that are not text give null. The content is refused later, so that a kill beside them can still be read.
pub fn entry(name: &[u8], value: &[u8]) -> Option<Entry> {
    if name.is_empty() || name.ends_with(b"/") {
        return None;
    }
    let (key, value) = match str::from_utf8(name) {
        Ok(name) => (name.into(), parse::decode(value).map_or(Value::Null, |text| Value::from(&*text))),
        Err(_) => (Text::from(name.escape_ascii().to_string()), Value::Null),
    };
    Some(Entry { key, node: Node::from(value) })
}
