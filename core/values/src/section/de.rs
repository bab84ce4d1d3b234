//! Reads a value as a serde type, converting strings as the getters do.

use std::time::Duration;

use serde::{
    Deserializer,
    de::{
        IntoDeserializer, Visitor,
        value::{MapAccessDeserializer, SeqDeserializer},
    },
    forward_to_deserialize_any,
};

use super::{
    Mismatch,
    access::{Entries, Items},
    fields::respelled,
    refusal::DeError,
    retry::Marks,
};
use crate::{
    ByteSize, Value, byte_size,
    convert::{mismatch, not_a_list, not_a_map},
    tree::Node,
};

type Outcome<T> = Result<T, DeError>;

#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    node: &'a Node,
    /// What has failed at or under this value in earlier attempts.
    marks: Option<&'a Marks>,
}

impl<'a> Field<'a> {
    pub fn new(node: &'a Node, marks: Option<&'a Marks>) -> Self {
        Field { node, marks: marks.filter(|marks| !marks.children.is_empty()) }
    }

    fn refuse(self, why: fn(&Value) -> String) -> DeError {
        DeError::invalid(why(&self.node.value))
    }
}

macro_rules! integers {
    ($($method:ident $visit:ident $type:ty,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
            visitor.$visit(Mismatch::check_integer(self.node, <$type>::MIN, <$type>::MAX)?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Field<'_> {
    type Error = DeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match &self.node.value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Int(number) => visitor.visit_i64(*number),
            Value::Float(number) => visitor.visit_f64(*number),
            Value::String(text) => visitor.visit_str(text),
            Value::List(_) => self.deserialize_seq(visitor),
            Value::Map(_) => self.deserialize_map(visitor),
        }
    }

    forward_to_deserialize_any! { bytes byte_buf unit unit_struct identifier }

    integers! {
        deserialize_i8 visit_i8 i8, deserialize_i16 visit_i16 i16, deserialize_i32 visit_i32 i32,
        deserialize_i64 visit_i64 i64, deserialize_i128 visit_i128 i128,
        deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16, deserialize_u32 visit_u32 u32,
        deserialize_u64 visit_u64 u64, deserialize_u128 visit_u128 u128,
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_bool(Mismatch::check(self.node)?)
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        let number: f64 = Mismatch::check(self.node)?;
        if number.is_finite() && (number as f32).is_infinite() {
            return Err(DeError::invalid("expected a number that fits 32 bits".into()));
        }
        visitor.visit_f32(number as f32)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_f64(Mismatch::check(self.node)?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_str(Mismatch::check_string(&self.node.value)?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        if matches!(self.node.value, Value::Null) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Outcome<V::Value> {
        if name == byte_size::SERDE_NAME {
            return visitor.visit_u64(Mismatch::check::<ByteSize>(self.node)?.0);
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_seq(Items::new(
            self.node.value.as_list().ok_or_else(|| self.refuse(not_a_list))?,
            self.marks,
            false,
        ))
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Outcome<V::Value> {
        match &self.node.value {
            Value::List(list) if list.len() == length => visitor.visit_seq(Items::new(list, self.marks, true)),
            _ => Err(DeError::invalid(format!("expected a list of length {length}"))),
        }
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, length: usize, visitor: V) -> Outcome<V::Value> {
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_map(Entries::new(self.node.value.as_map().ok_or_else(|| self.refuse(not_a_map))?, self.marks))
    }

    fn deserialize_struct<V: Visitor<'de>>(self, name: &str, fields: &[&str], visitor: V) -> Outcome<V::Value> {
        // This is how `std::time::Duration` asks for itself.
        if name == "Duration" && fields == ["secs", "nanos"] {
            let duration: Duration = Mismatch::check(self.node)?;
            return visitor
                .visit_seq(SeqDeserializer::new([duration.as_secs(), duration.subsec_nanos().into()].into_iter()));
        }
        let map = self.node.value.as_map().ok_or_else(|| self.refuse(not_a_map))?;
        let respelled = respelled(map, fields.iter().copied())?;
        visitor.visit_map(Entries::new(respelled.as_ref().unwrap_or(map), self.marks))
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Outcome<V::Value> {
        match &self.node.value {
            Value::String(name) => visitor.visit_enum(name.as_str().into_deserializer()),
            Value::Map(map) if map.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(Entries::new(map, self.marks)))
            }
            _ => Err(self.refuse(|found| mismatch("a variant's name, or a map with that one key", found))),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_unit()
    }
}
