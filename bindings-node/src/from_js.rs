//! JavaScript values to the core's.

use std::ptr::null_mut;

use dagstack_config::host::{Argument, TreeBuilder};
use dagstack_config::{Error, Reason, Value};
use napi::bindgen_prelude::{
    FromNapiValue, JsObjectValue, KeyCollectionMode, KeyConversion, KeyFilter, Object, Unknown, Utf16String,
};
use napi::{Env, JsValue, ValueType, sys};
use napi_derive::napi;

use crate::handles;
use crate::support::support;
use crate::to_js::unscoped;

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

/// A `Failure` of `js/native.ts`.
#[napi(object, object_to_js = false)]
pub struct JsFailure {
    /// Present for a `ConfigError`, whose other fields a user's code may have left out.
    pub reason: Option<String>,
    pub path: Option<String>,
    pub details: Option<String>,
    pub source_id: Option<String>,
}

impl From<JsFailure> for Argument {
    fn from(JsFailure { reason, path, details, source_id }: JsFailure) -> Self {
        let details = details.unwrap_or_default();
        let Some(reason) = reason else { return Argument::Thrown(details) };
        let error = Error::new(reason.parse().unwrap_or(Reason::SourceUnavailable), path.unwrap_or_default(), details);
        Argument::Error(source_id.into_iter().fold(error, Error::with_source_id))
    }
}

/// A handle, a failure, or a copy of plain data. The builder's limits end the walk of a cycle.
pub fn argument(env: &Env, value: Unknown<'_>) -> napi::Result<Argument> {
    if value.get_type()? == ValueType::Object {
        let support = support(env)?;
        if value.instanceof(support.handle_class.borrow_back(env)?)? {
            return handles::get(Object::from_unknown(value)?.get_c_named_property_unchecked(c"id")?).map(Into::into);
        }
        if value.instanceof(support.failure_class.borrow_back(env)?)? {
            return JsFailure::from_unknown(value).map(Into::into);
        }
    }
    let mut builder = TreeBuilder::new();
    match add(&mut builder, value, &mut Vec::new()) {
        Ok(()) => Ok(Argument::built(Ok(builder))),
        Err(Stop::Refused(error)) => Ok(Argument::Error(error)),
        Err(Stop::Host(error)) => Err(error),
    }
}

/// A copy of plain data, or null for anything else.
pub fn plain_or_null(value: Unknown<'_>) -> napi::Result<Value> {
    let mut builder = TreeBuilder::new();
    match add(&mut builder, value, &mut Vec::new()) {
        Err(Stop::Host(error)) => Err(error),
        added => Ok(added.ok().and_then(|()| builder.finish().ok()).unwrap_or_default()),
    }
}

/// What a user's code threw.
pub fn thrown(env: &Env, thrown: Unknown<'_>) -> napi::Result<Argument> {
    argument(env, support(env)?.failure_class.borrow_back(env)?.new_instance(unscoped(thrown))?)
}

/// Catches the exception that is pending, if one is.
pub fn take_exception(env: &Env) -> Option<Unknown<'_>> {
    let (mut is_pending, mut thrown) = (false, null_mut());
    // SAFETY: `env` belongs to the call under way, and `thrown` is used only once Node has filled it in.
    unsafe {
        sys::napi_is_exception_pending(env.raw(), &mut is_pending);
        (is_pending && sys::napi_get_and_clear_last_exception(env.raw(), &mut thrown) == sys::Status::napi_ok)
            .then(|| Unknown::from_raw_unchecked(env.raw(), thrown))
    }
}

/// Why a value was not copied.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
enum Stop {
    Refused(#[from] Error),
    /// Node's own error, or one that a getter threw.
    Host(#[from] napi::Error),
}

/// The maps and lists around a value, outermost first.
type Containers = Vec<Unknown<'static>>;

fn add(builder: &mut TreeBuilder, value: Unknown<'_>, around: &mut Containers) -> Result<(), Stop> {
    let refused = match value.get_type()? {
        ValueType::Null => return Ok(builder.scalar(Value::Null)?),
        ValueType::Boolean => return Ok(builder.scalar(Value::Bool(bool::from_unknown(value)?))?),
        ValueType::Number => return Ok(builder.number(f64::from_unknown(value)?)?),
        ValueType::BigInt => {
            let digits = value.coerce_to_string()?.into_utf8()?;
            return Ok(builder.big_integer(digits.as_str()?)?);
        }
        ValueType::String => match JsText::from_unknown(value)? {
            text if text.well_formed && is_literal(around, &text.lossy)? => return Ok(builder.literal(&text.lossy)?),
            text if text.well_formed => return Ok(builder.scalar(Value::String(text.lossy.into()))?),
            _ => "a string with a lone surrogate",
        },
        ValueType::Object if value.is_array()? => return add_list(builder, value, around),
        ValueType::Object if is_reference(value)? => match reference(value) {
            Some((scheme, path, default)) => {
                return Ok(builder.secret_reference(&scheme, &path, default.as_deref())?);
            }
            None => "a secret reference whose scheme, path or default is not a string",
        },
        ValueType::Object if is_plain(value)? => return add_map(builder, value, around),
        ValueType::Object => "an instance of a class",
        ValueType::Undefined => "undefined",
        ValueType::Function => "a function",
        ValueType::Symbol => "a symbol",
        _ => "a native object",
    };
    Err(builder.refuse(refused).into())
}

/// Whether the core has substituted this string already.
fn is_literal(around: &Containers, text: &str) -> napi::Result<bool> {
    let Some(root) = around.first().filter(|_| text.contains('$')) else { return Ok(false) };
    let env = Env::from_raw(root.value().env);
    support(&env)?.is_literal.borrow_back(&env)?.call((around.clone(), text.to_owned()).into())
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

fn add_list(builder: &mut TreeBuilder, value: Unknown<'_>, around: &mut Containers) -> Result<(), Stop> {
    let list = Object::from_unknown(value)?;
    builder.open_list()?;
    around.push(unscoped(value));
    for index in 0..list.get_array_length()? {
        add(builder, list.get_element(index)?, around)?;
    }
    around.pop();
    Ok(builder.close()?)
}

fn add_map(builder: &mut TreeBuilder, value: Unknown<'_>, around: &mut Containers) -> Result<(), Stop> {
    let map = Object::from_unknown(value)?;
    let names =
        map.get_all_property_names(KeyCollectionMode::OwnOnly, KeyFilter::Enumerable, KeyConversion::NumbersToStrings)?;
    builder.open_map()?;
    around.push(unscoped(value));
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
        add(builder, child, around)?;
    }
    around.pop();
    Ok(builder.close()?)
}

/// Judged by the length of the prototype chain, which holds for objects of any realm.
fn is_plain(value: Unknown<'_>) -> napi::Result<bool> {
    let prototype = Object::from_unknown(value)?.get_prototype()?;
    Ok(prototype.get_type()? == ValueType::Null
        || Object::from_unknown(prototype)?.get_prototype()?.get_type()? == ValueType::Null)
}
