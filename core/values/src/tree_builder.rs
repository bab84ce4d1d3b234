//! Builds a tree from a host language's objects, within the limits.

use crate::{
    Error, Reason, Result,
    json::canonical,
    limits,
    numeral::is_digits,
    path::{Segment, format_path},
    secret::{Address, Reference, Secret},
    tree::{Entry, List, Map, Node, Notes, Secrecy, Text, Value},
};

enum Open {
    Map { entries: Vec<Entry>, key: Option<Text> },
    List(Vec<Node>),
}

/// Takes a tree piece by piece, depth first. A cycle in the host's objects ends at the nesting limit.
#[derive(Default)]
pub struct TreeBuilder {
    open: Vec<Open>,
    root: Option<Node>,
    nodes: usize,
    bytes: usize,
    /// While this is set, each scalar that is added is masked, whatever its key.
    pub is_hiding: bool,
}

impl TreeBuilder {
    /// An empty builder.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts a map. Give [`key`](Self::key) before each of its values.
    pub fn open_map(&mut self) -> Result<()> {
        self.open(Open::Map { entries: Vec::new(), key: None })
    }

    /// Starts a list.
    pub fn open_list(&mut self) -> Result<()> {
        self.open(Open::List(Vec::new()))
    }

    /// Names the next value of the open map.
    pub fn key(&mut self, name: &str) -> Result<()> {
        self.bytes += name.len();
        match self.open.last_mut() {
            Some(Open::Map { key: key @ None, .. }) => *key = Some(name.into()),
            _ => return Err(self.fault("a key is out of place")),
        }
        Ok(())
    }

    /// Adds a finished value.
    pub fn scalar(&mut self, value: Value) -> Result<()> {
        self.bytes += value.as_str().map_or(0, str::len);
        self.add(value.into())
    }

    /// Adds a string whose dollar signs are plain text, whichever references its source has.
    pub fn literal(&mut self, text: &str) -> Result<()> {
        self.bytes += text.len();
        self.add(Node::from(Value::from(text)).noted(Notes { literal: true, ..Notes::default() }))
    }

    /// Adds a host's floating-point number; see [`Value::number`].
    pub fn number(&mut self, number: f64) -> Result<()> {
        self.scalar(Value::number(number))
    }

    /// Adds a number together with how a file wrote it; see [`with_ids_as_text`](crate::flags::with_ids_as_text).
    pub fn spelt_number(&mut self, number: Value, spelling: &str) -> Result<()> {
        self.bytes += spelling.len();
        self.add(Node::from(number).noted(Notes { spelling: Some(spelling.into()), ..Notes::default() }))
    }

    /// Adds an integer given as decimal digits. Past 64 bits it reads as a string, as it does in a file.
    pub fn big_integer(&mut self, digits: &str) -> Result<()> {
        if let Ok(number) = digits.parse() {
            return self.scalar(Value::Int(number));
        }
        // Canonical JSON writes them as they are.
        let magnitude = digits.strip_prefix('-').unwrap_or(digits);
        if !is_digits(magnitude) || magnitude.starts_with('0') {
            return Err(self.fault("a big integer is not written in plain digits"));
        }
        self.bytes += digits.len();
        let notes = Notes { big_integer: true, spelling: Some(digits.into()), ..Notes::default() };
        self.add(Node::from(Value::from(digits)).noted(notes))
    }

    /// Adds a reference that the host holds as an object. `path` is `path[?query][#field]`, unescaped.
    pub fn secret_reference(&mut self, scheme: &str, path: &str, default: Option<&str>) -> Result<()> {
        let text =
            format!("${{secret:{scheme}:{path}{}}}", default.map(|text| format!(":-{text}")).unwrap_or_default());
        let reference =
            Reference { address: Address::of_resolver_path(scheme, path).into(), default: default.map(Text::from) };
        self.bytes += text.len();
        self.add(Secret::Written(reference.into()).mark(&Node::default(), text.into()))
    }

    /// Ends the innermost open map or list.
    pub fn close(&mut self) -> Result<()> {
        let value = match self.open.pop() {
            Some(Open::List(nodes)) => Value::List(List::from_nodes(nodes.into_iter())),
            Some(Open::Map { entries, key: None }) => match Map::from_entries(entries.into_iter()) {
                Ok(map) => Value::Map(map),
                Err(duplicate) => return Err(self.fault(format!("duplicate key '{}'", duplicate.key))),
            },
            _ => return Err(self.fault("a map or list ends out of place")),
        };
        self.add(value.into())
    }

    /// The finished tree.
    pub fn finish(self) -> Result<Value> {
        self.into_root().map(|root| root.value)
    }

    /// The [canonical JSON](crate::canonical_json) of the finished tree, which may be one big integer.
    pub fn canonical_json(self) -> Result<String> {
        canonical::of_node(&self.into_root()?)
    }

    pub fn into_root(mut self) -> Result<Node> {
        self.root.take().filter(|_| self.open.is_empty()).ok_or_else(|| self.fault("the tree is unfinished"))
    }

    /// The error for a host's value that no tree can hold, at the current path. `what` names its type.
    pub fn refuse(&self, what: &str) -> Error {
        let details = format!("expected null, a boolean, a number, a string, a list or a map, found {what}");
        Error::new(Reason::TypeMismatch, self.path(), details)
    }

    fn open(&mut self, container: Open) -> Result<()> {
        if self.open.len() == limits::DEPTH {
            return Err(self.fault(limits::too_deep() + ", or a value contains itself"));
        }
        self.open.push(container);
        Ok(())
    }

    fn add(&mut self, node: Node) -> Result<()> {
        self.nodes += 1;
        if self.nodes > limits::HOST_NODES {
            return Err(self.fault(limits::too_many_host_nodes()));
        }
        if self.bytes > limits::SOURCE_BYTES {
            return Err(self.fault(limits::too_large()));
        }
        let node = if self.is_hiding && !node.value.is_container() { Secrecy::Secret.mark(&node) } else { node };
        match self.open.last_mut() {
            None => self.root = Some(node),
            Some(Open::List(nodes)) => nodes.push(node),
            Some(Open::Map { entries, key }) => match key.take() {
                Some(key) => entries.push(Entry { key, node }),
                None => return Err(self.fault("a value has no key")),
            },
        }
        Ok(())
    }

    fn fault(&self, details: impl Into<String>) -> Error {
        Error::new(Reason::ParseError, self.path(), details)
    }

    fn path(&self) -> String {
        let segments = self.open.iter().filter_map(|open| match open {
            Open::Map { key, .. } => key.clone().map(Segment::Key),
            Open::List(nodes) => Some(Segment::Index(nodes.len())),
        });
        format_path(&segments.collect::<Vec<_>>())
    }
}
