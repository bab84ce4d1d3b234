//! The immutable tree that every source gives and every reader reads.

mod edits;
mod footprint;
mod list;
mod loose_index;
pub(crate) mod loose_name;
mod map;
mod node;
pub mod secret;
mod shared_map;
pub mod template;

pub(crate) use edits::Rank;
pub use list::List;
pub(crate) use map::Duplicate;
pub use map::Entry;
pub use map::Map;
pub use node::{CoreTag, Node, Notes, Position, Secrecy};
pub(crate) use shared_map::SharedMap;

use crate::limits;

/// An immutable string that clones in constant time.
pub type Text = smol_str::SmolStr;

/// The largest integer that a 64-bit float holds together with all smaller ones.
pub(crate) const MAX_SAFE_INTEGER: i64 = (1 << 53) - 1;

/// A configuration value. It is immutable, and clones in constant time.
#[derive(Clone, Debug, Default)]
pub enum Value {
    /// `null`, `~`, or a key with nothing after it.
    #[default]
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// An exact integer.
    Int(i64),
    /// A number with a fraction, or one too large to be an exact integer.
    Float(f64),
    /// Text.
    String(Text),
    /// Values in order.
    List(List),
    /// Values by key, in the order written.
    Map(Map),
}

impl Value {
    /// A number as a file would give it: a whole one within ±(2^53−1) is an integer.
    pub fn number(number: f64) -> Value {
        if number.fract() == 0.0 && number.abs() <= MAX_SAFE_INTEGER as f64 {
            Value::Int(number as i64)
        } else {
            Value::Float(number)
        }
    }

    /// The text, if this is a string.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    /// The map, if this is one.
    pub fn as_map(&self) -> Option<&Map> {
        match self {
            Value::Map(map) => Some(map),
            _ => None,
        }
    }

    /// The list, if this is one.
    pub fn as_list(&self) -> Option<&List> {
        match self {
            Value::List(list) => Some(list),
            _ => None,
        }
    }

    #[doc(hidden)]
    pub fn is_container(&self) -> bool {
        matches!(self, Value::List(_) | Value::Map(_))
    }

    /// Names the type for a message, without giving the value away.
    #[doc(hidden)]
    pub fn kind(&self) -> &'static str {
        match self {
            Value::Null => "null",
            Value::Bool(_) => "a boolean",
            Value::Int(_) => "an integer",
            Value::Float(_) => "a float",
            Value::String(_) => "a string",
            Value::List(_) => "a list",
            Value::Map(_) => "a map",
        }
    }

    #[doc(hidden)]
    pub fn children(&self) -> impl Iterator<Item = &Node> {
        let items = self.as_list().map_or(&[][..], List::nodes);
        let entries = self.as_map().map_or(&[][..], Map::entries);
        items.iter().chain(entries.iter().map(|entry| &entry.node))
    }

    /// Whether the value, placed inside `depth` containers, stays within the nesting limit.
    #[doc(hidden)]
    pub fn fits_at_depth(&self, depth: usize) -> bool {
        !self.is_container()
            || (depth < limits::DEPTH && self.children().all(|child| child.value.fits_at_depth(depth + 1)))
    }
}

/// Maps are equal whatever their order, and NaN equals itself: equal values are the same configuration.
impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Null, Value::Null) => true,
            (Value::Bool(a), Value::Bool(b)) => a == b,
            (Value::Int(a), Value::Int(b)) => a == b,
            (Value::Float(a), Value::Float(b)) => a == b || (a.is_nan() && b.is_nan()),
            (Value::String(a), Value::String(b)) => a == b,
            (Value::List(a), Value::List(b)) => a == b,
            (Value::Map(a), Value::Map(b)) => a == b,
            _ => false,
        }
    }
}

macro_rules! value_from {
    ($($from:ty => $make:expr,)*) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Value {
                $make(value.into())
            }
        }
    )*};
}

value_from! {
    bool => Value::Bool,
    i32 => Value::Int,
    u32 => Value::Int,
    i64 => Value::Int,
    f64 => Value::number,
    &str => Value::String,
    String => Value::String,
    Text => Value::String,
    List => Value::List,
    Map => Value::Map,
}
