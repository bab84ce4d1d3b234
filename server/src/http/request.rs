//! A request's query and body. No refusal quotes a value, since that could be a secret.

use std::{borrow::Cow, time::Duration};

use axum::{
    body::{Body, HttpBody},
    extract::{FromRequest, Request},
    http::{StatusCode, Uri},
};
use dagstack_config::{Map, Value, store::StoreErrorCode};
use dagstack_store::admin::ENTRY_BYTES;
use dagstack_values::json::exact;
use futures_util::StreamExt;
use tokio::time::timeout;

use super::reply::Refusal;

/// A registration has a schema and two values, and JSON's escapes make each longer.
const BODY_KIB: usize = 4 * ENTRY_BYTES / 1024;
const BODY_TIME: Duration = Duration::from_secs(30);

/// A whole body, not yet parsed.
pub struct Received(Vec<u8>);

/// A JSON object, with no field but those that were named.
pub struct Fields(Map);

pub struct Parameter<'a> {
    name: &'static str,
    pub text: Option<Cow<'a, str>>,
}

impl<S: Sync> FromRequest<S> for Received {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Received, Refusal> {
        Received::at_most(BODY_KIB, request.into_body()).await
    }
}

impl Received {
    pub async fn at_most(kib: usize, body: Body) -> Result<Received, Refusal> {
        let within_limit = |size: u64| {
            if size <= kib as u64 * 1024 {
                return Ok(());
            }
            let limit = if kib < 1024 { format!("{kib} KiB") } else { format!("{} MiB", kib / 1024) };
            let message = format!("the request is larger than the limit of {limit}");
            Err(Refusal::of(StoreErrorCode::SchemaInvalid, message).with_status(StatusCode::PAYLOAD_TOO_LARGE))
        };
        within_limit(body.size_hint().lower())?;
        let read = async {
            let (mut parts, mut bytes) = (body.into_data_stream(), Vec::new());
            while let Some(part) = parts.next().await {
                let part = part.map_err(|_| Refusal::malformed("the request's body broke off"))?;
                within_limit((bytes.len() + part.len()) as u64)?;
                bytes.extend_from_slice(&part);
            }
            Ok(Received(bytes))
        };
        let too_slow = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "the request's body did not arrive within 30 s");
        timeout(BODY_TIME, read).await.map_err(too_slow)?
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn fields(&self, names: &[&str]) -> Result<Fields, Refusal> {
        let not_json = |error| Refusal::malformed(format!("the body is not JSON: {error}"));
        Fields::of("the body", &exact::from_slice(&self.0).map_err(not_json)?, names)
    }
}

impl Fields {
    pub fn of(subject: &str, value: &Value, names: &[&str]) -> Result<Fields, Refusal> {
        let map = value.as_map().ok_or_else(|| Refusal::malformed(format!("{subject} must be a JSON object")))?;
        match map.iter().find(|(name, _)| !names.contains(name)) {
            Some((name, _)) => Err(unknown(subject, name, names)),
            None => Ok(Fields(map.clone())),
        }
    }

    pub fn required<T>(&self, name: &str, kind: Kind<T>) -> Result<T, Refusal> {
        self.optional(name, kind)?.ok_or_else(|| Refusal::malformed(format!("the field '{name}' is required")))
    }

    pub fn optional<T>(&self, name: &str, Kind(expected, read): Kind<T>) -> Result<Option<T>, Refusal> {
        let mismatch = || Refusal::malformed(format!("the field '{name}' must be {expected}"));
        self.0.get(name).map(|value| read(value).ok_or_else(mismatch)).transpose()
    }
}

/// What a field must be, in words, and how to read it.
pub struct Kind<T>(pub &'static str, pub fn(&Value) -> Option<T>);

pub const ANYTHING: Kind<Value> = Kind("a value", |value| Some(value.clone()));
pub const BOOLEAN: Kind<bool> = Kind("true or false", |value| match value {
    Value::Bool(flag) => Some(*flag),
    _ => None,
});
pub const TEXT: Kind<String> = Kind("a string", |value| value.as_str().map(Into::into));
pub const NUMBER: Kind<u64> = Kind("a whole number from 0", whole_number);

pub fn whole_number(value: &Value) -> Option<u64> {
    match value {
        Value::Int(number) => u64::try_from(*number).ok(),
        // To JSON, 1.0 is 1.
        Value::Float(number) if number.fract() == 0.0 && (0.0..=i64::MAX as f64).contains(number) => {
            Some(*number as u64)
        }
        _ => None,
    }
}

/// A misspelt `masked` must not pass for an absent one, so no other name is allowed.
pub fn query<'a, const N: usize>(uri: &'a Uri, names: [&'static str; N]) -> Result<[Parameter<'a>; N], Refusal> {
    let mut parameters = names.map(|name| Parameter { name, text: None });
    for (name, text) in form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()) {
        let known = parameters.iter_mut().find(|parameter| parameter.name == name);
        if known.ok_or_else(|| unknown("the query", &name, &names))?.text.replace(text).is_some() {
            return Err(Refusal::malformed(format!("the query has '{name}' twice")));
        }
    }
    Ok(parameters)
}

impl Parameter<'_> {
    pub fn flag(&self) -> Result<bool, Refusal> {
        self.parsed("true or false").map(Option::unwrap_or_default)
    }

    pub fn number(&self) -> Result<Option<u64>, Refusal> {
        self.parsed("a whole number from 0")
    }

    fn parsed<T: std::str::FromStr>(&self, expected: &str) -> Result<Option<T>, Refusal> {
        let mismatch = |_| Refusal::malformed(format!("the parameter '{}' must be {expected}", self.name));
        self.text.as_deref().map(str::parse).transpose().map_err(mismatch)
    }
}

fn unknown(subject: &str, name: &str, names: &[&str]) -> Refusal {
    let name: String = name.chars().take(64).collect();
    Refusal::malformed(format!("{subject} takes {}, and not '{name}'", names.join(", ")))
}
