//! A stand-in for a field that has already failed: the zero value of whatever type is asked for.

use serde::{
    Deserializer,
    de::{
        DeserializeSeed, EnumAccess, Error as _, IntoDeserializer, VariantAccess, Visitor,
        value::{MapDeserializer, SeqDeserializer},
    },
    forward_to_deserialize_any,
};

use super::refusal::DeError;

type Outcome<T> = Result<T, DeError>;

#[derive(Clone, Copy, Default)]
pub(super) struct Placeholder {
    /// A recursive type may have no finite zero value.
    depth: usize,
}

impl Placeholder {
    const DEPTH: usize = 8;

    fn inner(self) -> Outcome<Placeholder> {
        if self.depth == Self::DEPTH {
            return Err(DeError::custom("the type has no zero value"));
        }
        Ok(Placeholder { depth: self.depth + 1 })
    }

    fn repeated<'de, V: Visitor<'de>>(self, length: usize, visitor: V) -> Outcome<V::Value> {
        visitor.visit_seq(SeqDeserializer::new(std::iter::repeat_n(self.inner()?, length)))
    }
}

macro_rules! zero {
    ($($method:ident => $visit:ident($($value:expr)?),)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
            visitor.$visit($($value)?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Placeholder {
    type Error = DeError;

    // One rather than zero, which the `NonZero` types refuse.
    zero! {
        deserialize_any => visit_u64(1),
        deserialize_bool => visit_bool(false),
        deserialize_char => visit_char(' '),
        deserialize_str => visit_str(""),
        deserialize_string => visit_str(""),
        deserialize_option => visit_none(),
        deserialize_unit => visit_unit(),
        deserialize_map => visit_map(MapDeserializer::new(std::iter::empty::<((), ())>())),
    }

    forward_to_deserialize_any! {
        i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 bytes byte_buf unit_struct identifier ignored_any
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Outcome<V::Value> {
        visitor.visit_newtype_struct(self.inner()?)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.repeated(0, visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Outcome<V::Value> {
        self.repeated(length, visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, length: usize, visitor: V) -> Outcome<V::Value> {
        self.repeated(length, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, fields: &[&str], visitor: V) -> Outcome<V::Value> {
        self.repeated(fields.len(), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Outcome<V::Value> {
        visitor.visit_enum(self.inner()?)
    }
}

impl<'de> IntoDeserializer<'de, DeError> for Placeholder {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> EnumAccess<'de> for Placeholder {
    type Error = DeError;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Outcome<(S::Value, Self)> {
        Ok((seed.deserialize(IntoDeserializer::<DeError>::into_deserializer(0_u32))?, self))
    }
}

impl<'de> VariantAccess<'de> for Placeholder {
    type Error = DeError;

    fn unit_variant(self) -> Outcome<()> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Outcome<S::Value> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Outcome<V::Value> {
        self.repeated(length, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: &[&str], visitor: V) -> Outcome<V::Value> {
        self.repeated(fields.len(), visitor)
    }
}
