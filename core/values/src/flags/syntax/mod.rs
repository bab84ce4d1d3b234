//! Reads flags as they are written, and reports each fault with its path.

mod conditions;
mod fields;
mod flagd;
mod json_logic;
mod shared;
mod variants;

use std::collections::BTreeSet;

pub(super) use shared::{Shared, Sources};

use super::targeting::ALL_ATTRIBUTES;
use crate::{FromValue, Map, Segment, Text, Value, convert::mismatch, limits, suggest, tree::Node};

pub(super) struct Compiler<'a> {
    root: &'a Node,
    path: Vec<Segment>,
    report: &'a mut dyn FnMut(&[Segment], String),
    faults: usize,
    sources: &'a Sources,
    pub shared: Shared,
    /// It is read for the first flag in flagd's format.
    file_metadata: Option<Map>,
    /// Of the flag, segment or evaluator that is being read.
    usage: Usage,
    /// How many conditions or operators are around this place.
    depth: usize,
    /// Whether this place is in the body of a JsonLogic loop.
    is_in_loop: bool,
}

/// What some rules read, and how large they are with the segments and evaluators that they use.
#[derive(Clone, Default)]
struct Usage {
    attributes: BTreeSet<Text>,
    size: usize,
    depth: usize,
}

impl Usage {
    fn attribute_list(self) -> Vec<Text> {
        match self.attributes.contains(ALL_ATTRIBUTES) {
            true => vec![ALL_ATTRIBUTES.into()],
            false => self.attributes.into_iter().collect(),
        }
    }
}

impl<'a> Compiler<'a> {
    /// `shared` is what was compiled from the same sources before, if anything.
    pub fn new(
        root: &'a Node,
        path: &[Segment],
        sources: &'a Sources,
        shared: Option<Shared>,
        report: &'a mut dyn FnMut(&[Segment], String),
    ) -> Compiler<'a> {
        let (path, is_compiled, shared) = (path.to_vec(), shared.is_some(), shared.unwrap_or_default());
        let usage = Usage::default();
        let mut compiler = Compiler {
            root,
            path,
            report,
            faults: 0,
            sources,
            shared,
            file_metadata: None,
            usage,
            depth: 0,
            is_in_loop: false,
        };
        if !is_compiled {
            compiler.compile_shared();
        }
        compiler
    }

    pub fn map(&mut self, value: &Value, expected: &str) -> Map {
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

    pub fn in_field<T>(&mut self, key: &str, work: impl FnOnce(&mut Self) -> T) -> T {
        self.at(Segment::Key(key.into()), work)
    }

    /// Reads every item, so that each fault is reported, and gives those that have none.
    fn each_item<T>(&mut self, items: &[Node], mut read: impl FnMut(&mut Self, &Node) -> Option<T>) -> Vec<T> {
        let items = items.iter().enumerate();
        items.filter_map(|(at, item)| self.at(Segment::Index(at), |compiler| read(compiler, item))).collect()
    }

    /// Reads one condition or operator, within the limits.
    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.count(1, 1)?;
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    /// Counts `size` more parts, which reach `depth` levels below this place.
    fn count(&mut self, size: usize, depth: usize) -> Option<()> {
        let was_within = self.usage.size <= limits::FLAG_PARTS;
        self.usage.size = self.usage.size.saturating_add(size);
        self.usage.depth = self.usage.depth.max(self.depth + depth);
        if !was_within {
            None
        } else if self.usage.size > limits::FLAG_PARTS {
            self.refuse(limits::too_many_flag_parts())
        } else if self.depth + depth > limits::FLAG_DEPTH {
            self.refuse(format!("the rule is deeper than the limit of {} levels", limits::FLAG_DEPTH))
        } else {
            Some(())
        }
    }

    fn refuse<T: Default>(&mut self, message: String) -> T {
        self.faults += 1;
        (self.report)(&self.path, message);
        T::default()
    }

    /// Refuses a `name` that is none of the `known`. The name is not quoted, since a value may be a secret.
    fn refuse_name<T: Default>(&mut self, problem: &str, name: &str, known: &[&str]) -> T {
        self.refuse(match suggest::likely_typo(name, known.iter().copied()) {
            Some(near) => format!("{problem}; is it a misspelling of '{near}'?"),
            None if known.is_empty() || known.len() > 20 => problem.into(),
            None => format!("{problem}; it has {}", known.join(", ")),
        })
    }
}

/// A variable or a server's key is text, and is read as a list or a map only over one.
fn structured(value: &Value) -> Value {
    value.as_str().and_then(crate::parse::json_value).filter(Value::is_container).unwrap_or_else(|| value.clone())
}

/// A string, or a bare number as it was written.
fn written_text(node: &Node) -> Option<Text> {
    match (&node.value, node.spelling()) {
        (Value::String(text), _) | (_, Some(text)) => Some(text.clone()),
        (Value::Int(number), None) => Some(number.to_string().into()),
        _ => None,
    }
}
