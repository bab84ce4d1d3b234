//! A value together with where and how it was written.

use std::sync::Arc;

use super::{Text, Value, secret::Secret, template::Link};

/// A line and a column, both from 1. Zero means that the value did not come from text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

/// What few values have, kept apart so that the rest stay small.
#[derive(Clone, Debug, Default)]
pub struct Notes {
    /// The variables that the value was made from.
    pub variables: Vec<Text>,
    /// For a value that is one variable, its [depth](crate::Environment::depth).
    pub depth: u16,
    /// The null of a key with nothing after it, which leaves a lower layer's map alone.
    pub bare: bool,
    /// A layer's list that changes some items of the list below, or the null that stands in it for any other item.
    pub partial: bool,
    /// A variable added this value's key. Its name cannot say how the program spells the key, so any spelling counts.
    pub loosely_named: bool,
    /// A tag that applies once the string has been substituted.
    pub pending_tag: Option<CoreTag>,
    /// The string holds the digits of a host's integer that does not fit 64 bits.
    pub big_integer: bool,
    /// How a bare number was written, where its value does not say; see [`numeral`](crate::numeral).
    pub spelling: Option<Text>,
    /// A host's string that has been substituted already, and so holds no reference.
    pub literal: bool,
    pub secret: Option<Secret>,
    pub secrecy: Option<Secrecy>,
    pub link: Option<Link>,
    /// A flag's kill by this process, which outlasts an override around it.
    pub is_kill: bool,
    /// The root of a layer or a document that has YAML aliases, which may copy a secret to an ordinary key.
    pub has_aliases: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub value: Value,
    pub position: Position,
    pub notes: Option<Arc<Notes>>,
}

impl Node {
    pub const NULL: Node = Node { value: Value::Null, position: Position { line: 0, column: 0 }, notes: None };

    pub fn at(value: Value, position: Position) -> Node {
        Node { value, position, notes: None }
    }

    pub fn noted(self, notes: Notes) -> Node {
        Node { notes: Some(Arc::new(notes)), ..self }
    }

    /// Another value written at the same place.
    pub fn with_value(&self, value: Value) -> Node {
        Node { value, position: self.position, notes: self.notes.clone() }
    }

    /// Whether both are one node, or copies of one. Equal nodes that were made apart may not count.
    pub fn is_same(&self, other: &Node) -> bool {
        let is_same_value = match (&self.value, &other.value) {
            (Value::Map(a), Value::Map(b)) => a.is_same(b),
            (Value::List(a), Value::List(b)) => std::ptr::eq(a.nodes(), b.nodes()),
            (Value::Float(a), Value::Float(b)) => a.to_bits() == b.to_bits(),
            (a, b) => std::mem::discriminant(a) == std::mem::discriminant(b) && a == b,
        };
        let [notes, other_notes] = [self, other].map(|node| node.notes.as_ref().map(Arc::as_ptr));
        is_same_value && self.position == other.position && notes == other_notes
    }

    pub fn is_bare(&self) -> bool {
        self.notes.as_ref().is_some_and(|notes| notes.bare)
    }

    pub(crate) fn has_aliases(&self) -> bool {
        self.notes.as_ref().is_some_and(|notes| notes.has_aliases)
    }

    pub(crate) fn with_aliases_if(self, has_aliases: bool) -> Node {
        if !has_aliases {
            return self;
        }
        let notes = Notes { has_aliases, ..self.notes.as_deref().cloned().unwrap_or_default() };
        self.noted(notes)
    }

    pub fn is_partial(&self) -> bool {
        self.notes.as_ref().is_some_and(|notes| notes.partial)
    }

    /// Whether this stands for an item that a partial list leaves alone.
    pub fn is_gap(&self) -> bool {
        self.is_partial() && matches!(self.value, Value::Null)
    }

    #[inline]
    pub fn is_loosely_named(&self) -> bool {
        self.notes.as_ref().is_some_and(|notes| notes.loosely_named)
    }

    #[inline]
    pub fn spelling(&self) -> Option<&Text> {
        // The notes outlast a value that is replaced, as by a mask.
        self.notes.as_ref()?.spelling.as_ref().filter(|spelling| match &self.value {
            Value::String(text) => text == *spelling,
            value => matches!(value, Value::Int(_) | Value::Float(_)),
        })
    }

    pub fn secret(&self) -> Option<&Secret> {
        self.notes.as_ref()?.secret.as_ref()
    }

    pub fn variables(&self) -> &[Text] {
        self.notes.as_ref().map_or(&[], |notes| &notes.variables)
    }
}

impl From<Value> for Node {
    fn from(value: Value) -> Node {
        Node::at(value, Position::default())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CoreTag {
    Str,
    Int,
    Float,
    Bool,
    Null,
    Seq,
    Map,
}

/// What a schema says about a scalar, which counts for more than its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Secrecy {
    /// It is `writeOnly`, or has the format `password`.
    Secret,
    /// It is one of the values that the schema lists.
    Public,
}

impl Secrecy {
    pub fn mark(self, node: &Node) -> Node {
        node.clone().noted(Notes { secrecy: Some(self), ..node.notes.as_deref().cloned().unwrap_or_default() })
    }
}
