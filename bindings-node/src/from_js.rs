//! JavaScript values to the core's.

use dagstack_config::host::{TreeBuilder, escape};
use dagstack_config::{Error, Reason, Segment, Value};
use napi::bindgen_prelude::{
    Either, FromNapiValue, JsObjectValue, KeyCollectionMode, KeyConversion, KeyFilter, Object, Unknown, Utf16String,
};
use napi::{JsValue, ValueType, sys};

use crate::failure::Outcome;

/// A string, and whether it survived the trip: Node turns a lone surrogate into U+FFFD.
pub struct JsText {
    pub lossy: String,
    pub well_formed: bool,
}

impl FromNapiValue for JsText {
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> napi::Result<Self> {
        // SAFETY: the caller vouches for `env` and `value`, which are passed on unchanged.
        let lossy = unsafe { String::from_napi_value(env, value) }?;
        let well_formed = !lossy.contains(char::REPLACEMENT_CHARACTER) || {
            // SAFETY: as above.
            let units = unsafe { Utf16String::from_napi_value(env, value) }?;
            char::decode_utf16(units.iter().copied()).all(|unit| unit.is_ok())
        };
        Ok(Self { lossy, well_formed })
    }
}

impl JsText {
    pub fn as_path(&self) -> dagstack_config::Result<&str> {
        if self.well_formed {
            Ok(&self.lossy)
        } else {
            Err(Error::new(Reason::ParseError, &self.lossy, "the path holds a lone surrogate"))
        }
    }
}

/// A key, an index, or `null` for the whole list.
pub type Step = Option<Either<String, f64>>;

/// `None` if a number is not a possible index.
pub fn segment(step: Step) -> Option<Segment> {
    match step {
        None => Some(Segment::All),
        Some(Either::A(key)) => Some(Segment::Key(key.into())),
        Some(Either::B(index)) => (index >= 0.0 && index.fract() == 0.0).then_some(Segment::Index(index as usize)),
    }
}

/// What a tree is for, which decides what becomes of its strings and its `SecretRef` objects.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// A `SecretRef` is a map like any other.
    Data,
    /// It is a reference.
    Layer,
    /// The same, in a tree that is already substituted and that the core is going to substitute.
    EscapedLayer,
    /// It is refused, since the overlay holds no references.
    Setting,
}

/// Copies plain data. The builder's limits end the walk of a cycle.
pub fn tree(value: Unknown<'_>, purpose: Purpose) -> Outcome<Value> {
    Ok(built(value, purpose)?.finish()?)
}

pub fn built(value: Unknown<'_>, purpose: Purpose) -> Outcome<TreeBuilder> {
    let mut builder = TreeBuilder::new();
    add(&mut builder, value, purpose)?;
    Ok(builder)
}

fn add(builder: &mut TreeBuilder, value: Unknown<'_>, purpose: Purpose) -> Outcome<()> {
    let refused = match value.get_type()? {
        ValueType::Null => return Ok(builder.scalar(Value::Null)?),
        ValueType::Boolean => return Ok(builder.scalar(Value::Bool(bool::from_unknown(value)?))?),
        ValueType::Number => return Ok(builder.number(f64::from_unknown(value)?)?),
        ValueType::BigInt => {
            let digits = value.coerce_to_string()?.into_utf8()?;
            return Ok(builder.big_integer(digits.as_str()?)?);
        }
        ValueType::String => match JsText::from_unknown(value)? {
            text if text.well_formed => {
                let text = if purpose == Purpose::EscapedLayer { escape(&text.lossy) } else { text.lossy };
                return Ok(builder.scalar(Value::String(text.into()))?);
            }
            _ => "a string with a lone surrogate",
        },
        ValueType::Object if value.is_array()? => return add_list(builder, value, purpose),
        ValueType::Object if purpose != Purpose::Data && is_reference(value)? => match reference(value) {
            _ if purpose == Purpose::Setting => "a secret reference, which only a source can hold",
            Some((scheme, path, default)) => {
                return Ok(builder.secret_reference(&scheme, &path, default.as_deref())?);
            }
            None => "a secret reference whose scheme, path or default is not a string",
        },
        ValueType::Object if is_plain(value)? => return add_map(builder, value, purpose),
        ValueType::Object => "an instance of a class",
        ValueType::Undefined => "undefined",
        ValueType::Function => "a function",
        ValueType::Symbol => "a symbol",
        _ => "a native object",
    };
    Err(builder.refuse(refused).into())
}

fn is_reference(value: Unknown<'_>) -> napi::Result<bool> {
    let mark: Unknown = Object::from_unknown(value)?.get_c_named_property_unchecked(c"__secretRef")?;
    Ok(mark.get_type()? == ValueType::Boolean && bool::from_unknown(mark)?)
}

/// Its scheme, path and default.
fn reference(value: Unknown<'_>) -> Option<(String, String, Option<String>)> {
    let fields = Object::from_unknown(value).ok()?;
    Some((fields.get("scheme").ok()??, fields.get("path").ok()??, fields.get("default").ok()?.flatten()))
}

fn add_list(builder: &mut TreeBuilder, value: Unknown<'_>, purpose: Purpose) -> Outcome<()> {
    let list = Object::from_unknown(value)?;
    builder.open_list()?;
    for index in 0..list.get_array_length()? {
        add(builder, list.get_element(index)?, purpose)?;
    }
    Ok(builder.close()?)
}

fn add_map(builder: &mut TreeBuilder, value: Unknown<'_>, purpose: Purpose) -> Outcome<()> {
    let map = Object::from_unknown(value)?;
    let names =
        map.get_all_property_names(KeyCollectionMode::OwnOnly, KeyFilter::Enumerable, KeyConversion::NumbersToStrings)?;
    builder.open_map()?;
    for index in 0..names.get_array_length()? {
        let name: Unknown = names.get_element(index)?;
        if name.get_type()? == ValueType::Symbol {
            continue;
        }
        let child: Unknown = map.get_property(name)?;
        // An undefined property is an absent one, as in JSON.
        if child.get_type()? == ValueType::Undefined {
            continue;
        }
        let key = JsText::from_unknown(name)?;
        if !key.well_formed {
            return Err(builder.refuse("a key with a lone surrogate").into());
        }
        builder.key(&key.lossy)?;
        add(builder, child, purpose)?;
    }
    Ok(builder.close()?)
}

/// Judged by the length of the prototype chain, which holds for objects of any realm.
fn is_plain(value: Unknown<'_>) -> napi::Result<bool> {
    let prototype = Object::from_unknown(value)?.get_prototype()?;
    Ok(prototype.get_type()? == ValueType::Null
        || Object::from_unknown(prototype)?.get_prototype()?.get_type()? == ValueType::Null)
}
