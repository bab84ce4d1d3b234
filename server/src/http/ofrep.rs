//! The OpenFeature Remote Evaluation Protocol. No reply tells more of a flag than its answer.

use std::sync::Arc;

use axum::{
    body::{Body, Bytes},
    extract::{FromRequestParts, RawPathParams, Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use dagstack_config::{FlagReason, Map, Text, Value};
use serde::Serialize;

use super::{
    App, Shared,
    access::Caller,
    blocking, cors,
    flag_entries::{self, FlagEntry},
    reads::Freshness,
    reply::{self, Refusal},
    request::Received,
};

/// The entry of the routes that name none.
const DEFAULT_ENTRY: &str = "flags";
/// Far below the limit of other bodies, as a token that only evaluates may be public.
const BODY_KIB: usize = 64;
/// A larger request, or one for more flags, is answered off the reactor.
const QUICK_BYTES: usize = 2048;
const QUICK_FLAGS: usize = 256;

/// What is asked, and by whom.
struct Question {
    entry: Option<Arc<FlagEntry>>,
    /// `None` asks for every flag.
    key: Option<String>,
    may_see_secrets: bool,
}

#[derive(Default)]
struct Context {
    targeting_key: Text,
    attributes: Map,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Outcome<'a> {
    Success(Success<'a>),
    Failure(Failure<'a>),
}

#[derive(Serialize)]
struct Success<'a> {
    key: &'a str,
    /// Without it, a provider takes the default in the code.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Value>,
    reason: &'static str,
    /// Empty where there is none, since the provider for Python fails without it.
    variant: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<&'a Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Failure<'a> {
    #[serde(skip)]
    status: StatusCode,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<&'a str>,
    error_code: &'static str,
    error_details: &'a str,
}

#[derive(Serialize)]
struct Bulk<'a> {
    flags: Vec<Outcome<'a>>,
}

/// Answers for one flag if the path has a key, and otherwise for all.
pub async fn evaluate(State(app): Shared, request: Request) -> Response {
    let (mut parts, body) = request.into_parts();
    let parameters = RawPathParams::from_request_parts(&mut parts, &app).await.ok();
    let parameter = |wanted: &str| match &parameters {
        Some(parameters) => parameters.iter().find(|(name, _)| *name == wanted).map(|(_, text)| text),
        // The path is not UTF-8, and so names nothing.
        None => Some("\u{FFFD}"),
    };
    let (id, key) = (parameter("id").unwrap_or(DEFAULT_ENTRY), parameter("key"));
    let mut response = answer(&app, &parts, body, id, key).await.unwrap_or_else(|refusal| refused(refusal, key));
    cors::permit(&app.origins, &parts.headers, &mut response);
    response
}

async fn answer(app: &Arc<App>, parts: &Parts, body: Body, id: &str, key: Option<&str>) -> Result<Response, Refusal> {
    let caller = Caller::evaluating(&parts.headers, app).await?;
    caller.require_sight_of(id)?;
    let body = Received::at_most(BODY_KIB, body).await?;
    let entry = flag_entries::get(app, id, Freshness::Followed).await?.filter(|entry| entry.holds_flags);
    let flags = entry.as_ref().and_then(|entry| entry.flags.as_ref().ok()).filter(|_| key.is_none());
    let is_quick =
        body.bytes().len() <= QUICK_BYTES && flags.is_none_or(|flags| flags.iter().nth(QUICK_FLAGS).is_none());
    let question = Question { entry, key: key.map(Into::into), may_see_secrets: !caller.only_evaluates() };
    let (status, json) =
        if is_quick { question.answer(&body) } else { blocking(app, move |_| Ok(question.answer(&body))).await? };
    Ok(if key.is_none() && status == StatusCode::OK { tagged(json, &parts.headers) } else { response(status, json) })
}

impl Question {
    fn answer(&self, body: &Received) -> (StatusCode, Bytes) {
        let key = self.key.as_deref();
        let context = match Context::parse(body.bytes()) {
            Ok(context) => context,
            Err((code, details)) => return Failure::new(key, code, details).rendered(),
        };
        let flags = match self.entry.as_ref().map(|entry| &entry.flags) {
            Some(Err(_)) => return Failure::new(key, "PARSE_ERROR", "the entry is not a map of flags").rendered(),
            flags => flags.into_iter().flatten().flat_map(|flags| flags.iter()),
        };
        match key.map(|key| self.outcome(key, &context)) {
            Some(Outcome::Failure(failure)) => failure.rendered(),
            Some(success) => (StatusCode::OK, json(&success)),
            None => {
                (StatusCode::OK, json(&Bulk { flags: flags.map(|(key, _)| self.outcome(key, &context)).collect() }))
            }
        }
    }

    fn outcome<'a>(&'a self, key: &'a str, context: &Context) -> Outcome<'a> {
        let failure = |code, details| Outcome::Failure(Failure::new(Some(key), code, details));
        let not_found = || {
            let failure = Failure::new(Some(key), "FLAG_NOT_FOUND", "there is no such flag");
            Outcome::Failure(Failure { status: StatusCode::NOT_FOUND, ..failure })
        };
        let Some(FlagEntry { flags: Ok(flags), variants, .. }) = self.entry.as_deref() else { return not_found() };
        let snapshot = match flags.unreadable.get(key) {
            None if flags.has(key) => &flags.readable,
            None => return not_found(),
            Some(flag) => match &flag.remains {
                Some(remains) => remains,
                None if flag.is_killed => {
                    let (reason, variant) = (FlagReason::KillSwitch.open_feature(), String::new());
                    return Outcome::Success(Success { key, value: None, reason, variant, metadata: None });
                }
                None => return failure("PARSE_ERROR", "the flag is invalid, or has a template with no default"),
            },
        };
        let Ok(answer) = snapshot.evaluate_with(key, &context.targeting_key, &context.attributes) else {
            return not_found();
        };
        let reason = match answer.reason.open_feature() {
            "ERROR" => return failure("GENERAL", "the flag's targeting gave no variant that it has"),
            // The protocol has no such reason.
            "DEFAULT" => "STATIC",
            reason => reason,
        };
        let (variants, variant) = (variants.get(key), answer.variant.unwrap_or_default());
        if !self.may_see_secrets && variants.is_some_and(|variants| variants.hidden.contains(&variant)) {
            return failure("GENERAL", "the variant holds a secret, which a token that only evaluates may not see");
        }
        let value = match answer.value {
            // Some providers take 1 for no float, even where its sibling is 0.5.
            Some(Value::Int(whole)) if variants.is_some_and(|variants| variants.has_fraction) => {
                Some(Value::Float(whole as f64))
            }
            value => value,
        };
        let metadata = variants.and_then(|variants| variants.metadata.as_ref());
        Outcome::Success(Success { key, value, reason, variant: variant.into(), metadata })
    }
}

impl Context {
    /// As in the libraries, there need be no targeting key. The error has the protocol's code.
    fn parse(body: &[u8]) -> Result<Context, (&'static str, &'static str)> {
        let Ok(Value::Map(body)) = serde_json::from_slice(body) else {
            return Err(("PARSE_ERROR", "the body must be a JSON object"));
        };
        let context = match body.get("context") {
            None | Some(Value::Null) => return Ok(Context::default()),
            Some(context) => context.as_map().ok_or(("INVALID_CONTEXT", "the context must be an object"))?,
        };
        let targeting_key = match context.get("targetingKey") {
            None | Some(Value::Null) => Text::default(),
            Some(Value::String(key)) => key.clone(),
            Some(_) => return Err(("INVALID_CONTEXT", "the targeting key must be a string")),
        };
        let attributes = context.entries().iter().filter(|entry| entry.key != "targetingKey").cloned();
        Ok(Context { targeting_key, attributes: Map::from_distinct(attributes) })
    }
}

impl<'a> Failure<'a> {
    fn new(key: Option<&'a str>, error_code: &'static str, error_details: &'a str) -> Failure<'a> {
        Failure { status: StatusCode::BAD_REQUEST, key, error_code, error_details }
    }

    fn rendered(&self) -> (StatusCode, Bytes) {
        (self.status, json(self))
    }
}

/// In the protocol's form, and with one of the statuses that it lists.
fn refused(refusal: Refusal, key: Option<&str>) -> Response {
    let (status, json) = match refusal.status() {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => return refusal.into_response(),
        StatusCode::PAYLOAD_TOO_LARGE => Failure::new(key, "INVALID_CONTEXT", refusal.message()).rendered(),
        StatusCode::BAD_REQUEST | StatusCode::REQUEST_TIMEOUT => {
            Failure::new(key, "GENERAL", refusal.message()).rendered()
        }
        // The store's own words may name a file or a host.
        _ => (StatusCode::INTERNAL_SERVER_ERROR, json(&Failure::new(key, "GENERAL", "the store cannot be read"))),
    };
    response(status, json)
}

/// The tag is made from the answers, since they change with the context and the time as well as with the flags.
fn tagged(json: Bytes, request: &HeaderMap) -> Response {
    let tag = reply::entity_tag(&json);
    // A proxy that compresses a reply marks its tag as weak.
    let is_tag = |known: &[u8]| known.strip_prefix(b"W/").unwrap_or(known) == tag.as_bytes();
    let known = request.get_all(header::IF_NONE_MATCH).iter().map(HeaderValue::as_bytes);
    let mut response = if known.flat_map(|tags| tags.split(|byte| *byte == b',')).map(<[u8]>::trim_ascii).any(is_tag) {
        StatusCode::NOT_MODIFIED.into_response()
    } else {
        reply::json_text(json)
    };
    response.headers_mut().insert(header::ETAG, tag);
    response
}

fn response(status: StatusCode, json: Bytes) -> Response {
    (status, reply::json_text(json)).into_response()
}

/// A number goes as its value, and not as it was written, as a library would give it.
fn json(body: &impl Serialize) -> Bytes {
    serde_json::to_vec(body).expect("every key is a string").into()
}
