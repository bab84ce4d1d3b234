//! Learns the [`Shape`] of a serde type from what it asks a deserializer for.
//!
//! Each place is probed on its own, and the probe ends there. So a type that refuses a made-up value hides nothing.

use std::{
    any::type_name,
    cell::Cell,
    iter::{once, repeat_n},
};

use serde::{
    Deserializer,
    de::{
        DeserializeOwned, Error as _, IntoDeserializer, Visitor,
        value::{MapDeserializer, SeqDeserializer},
    },
};
use serde_json::{Value as Json, json};

use super::{placeholder::Placeholder, refusal::DeError};
use crate::{byte_size, shape::Shape, tree::loose_name::loose_name};

type Outcome<T> = Result<T, DeError>;

/// What lies deeper is left to serde alone.
const MOST_STEPS: usize = 20;

/// The types and the fields of `T`. Serde does not tell its defaults, or what a `flatten` or an untagged enum holds.
pub fn shape_of<T: DeserializeOwned>() -> Shape {
    let (form, _) = describe::<T>(&mut Vec::new(), &mut Vec::new());
    Shape::from_json(&json!([form]).to_string()).expect("it is made of forms")
}

/// The form at `route`, and whether it is text with a format. `open` has the structs on the way there.
fn describe<T: DeserializeOwned>(route: &mut Vec<Step>, open: &mut Vec<&'static str>) -> (Json, bool) {
    let asked = Cell::new(Asked::Scalar("any"));
    drop(T::deserialize(Probe { route, asked: &asked }));
    let own_names: Vec<_> = match asked.get() {
        Asked::Struct(_, names) => names.iter().map(|name| own_name::<T>(route, name)).collect(),
        _ => Vec::new(),
    };
    let mut inner = |step: Step, open: &mut Vec<&'static str>| {
        route.push(step);
        let described = describe::<T>(route, open);
        route.pop();
        described
    };
    let form = match asked.get() {
        Asked::Scalar(name) => json!(name),
        Asked::Text { is_formatted } => return (json!("string"), is_formatted),
        Asked::Optional => {
            let (form, is_formatted) = inner(Step::Inside, open);
            return (json!({"nullable": form}), is_formatted);
        }
        Asked::List => json!({"list": inner(Step::Inside, open).0}),
        Asked::Tuple => json!({"list": "any"}),
        Asked::Map => json!({"map": inner(Step::Inside, open).0}),
        Asked::Enum(variants) => json!({"union": [{"literal": variants}, {"map": "any"}]}),
        Asked::Struct(name, _) if open.contains(&name) => json!({"map": "any"}),
        Asked::Struct(name, names) => {
            open.push(name);
            let field = |(at, name): (usize, &&'static str)| {
                let (form, is_formatted) = inner(Step::Field(name), open);
                // Serde lists aliases among the fields.
                let alike = || names[..at].iter().copied().find(|earlier| loose_name(earlier) == loose_name(name));
                let original = own_names[at].map_or_else(alike, |own| Some(own).filter(|own| own != name));
                json!([name, form, {"formatted": is_formatted, "alias_of": original}])
            };
            let fields: Vec<Json> = names.iter().enumerate().map(field).collect();
            open.pop();
            json!({"record": {"fields": fields}})
        }
    };
    (form, false)
}

/// The field that the key `name` fills, which serde tells only when it is given that key twice. It is unknown if the
/// field's type refuses a made-up value.
fn own_name<T: DeserializeOwned>(route: &[Step], name: &'static str) -> Option<&'static str> {
    let route = [route, &[Step::Twice(name)]].concat();
    T::deserialize(Probe { route: &route, asked: &Cell::new(Asked::Scalar("any")) }).err()?.0.duplicate
}

#[derive(Clone, Copy)]
enum Step {
    Field(&'static str),
    /// Gives a struct this key twice, which ends the probe.
    Twice(&'static str),
    /// Into an option, a list's item or a map's value.
    Inside,
}

#[derive(Clone, Copy)]
enum Asked {
    Scalar(&'static str),
    Text { is_formatted: bool },
    Optional,
    List,
    Tuple,
    Map,
    Enum(&'static [&'static str]),
    Struct(&'static str, &'static [&'static str]),
}

#[derive(Clone, Copy)]
struct Probe<'a> {
    route: &'a [Step],
    asked: &'a Cell<Asked>,
}

impl Probe<'_> {
    fn end<T>(self, asked: Asked) -> Outcome<T> {
        if self.route.is_empty() {
            self.asked.set(asked);
        }
        Err(DeError::custom("the probe has ended"))
    }

    /// Goes one step on, or ends here if there is none left.
    fn step<T>(self, asked: Asked, go_on: impl FnOnce(Step, Self) -> Outcome<T>) -> Outcome<T> {
        match self.route.split_first() {
            // A type may hold itself with no struct in between.
            Some(_) if self.route.len() > MOST_STEPS => self.end(asked),
            Some((step, route)) => go_on(*step, Probe { route, ..self }),
            None => self.end(asked),
        }
    }
}

macro_rules! scalars {
    ($($form:literal: $($method:ident)*;)*) => {$($(
        fn $method<V: Visitor<'de>>(self, _: V) -> Outcome<V::Value> {
            self.end(Asked::Scalar($form))
        }
    )*)*};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = DeError;

    scalars! {
        "any": deserialize_any deserialize_bytes deserialize_byte_buf deserialize_unit deserialize_identifier
            deserialize_ignored_any;
        "bool": deserialize_bool;
        "int": deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
            deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128;
        "number": deserialize_f32 deserialize_f64;
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.end(Asked::Text { is_formatted: visitor.visit_str::<DeError>("").is_err() })
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.step(Asked::Optional, |_, inner| visitor.visit_some(inner))
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Outcome<V::Value> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Outcome<V::Value> {
        if name == byte_size::SERDE_NAME {
            self.end(Asked::Scalar("byte_size"))
        } else {
            visitor.visit_newtype_struct(self)
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.step(Asked::List, |_, item| visitor.visit_seq(SeqDeserializer::new(once(item))))
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, _: V) -> Outcome<V::Value> {
        self.end(Asked::Tuple)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, _: usize, _: V) -> Outcome<V::Value> {
        self.end(Asked::Tuple)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.step(Asked::Map, |_, value| visitor.visit_map(MapDeserializer::new(once((Placeholder::default(), value)))))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Outcome<V::Value> {
        if name == "Duration" && fields == ["secs", "nanos"] {
            return self.end(Asked::Scalar("duration"));
        }
        self.step(Asked::Struct(type_name::<V::Value>(), fields), |step, value| match step {
            Step::Field(name) => visitor.visit_map(MapDeserializer::new(once((name, value)))),
            Step::Twice(name) => visitor.visit_map(MapDeserializer::new(repeat_n((name, Placeholder::default()), 2))),
            Step::Inside => self.end(Asked::Scalar("any")),
        })
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, variants: &'static [&'static str], _: V) -> Outcome<V::Value> {
        self.end(Asked::Enum(variants))
    }
}

impl<'de> IntoDeserializer<'de, DeError> for Probe<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
