//! Answers and refusals, as JSON.

use std::convert::Infallible;

use axum::{
    body::{Body, Bytes},
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use dagstack_config::store::{StoreError, StoreErrorCode};
use futures_util::{Stream, StreamExt};
use ring::digest::{SHA256, digest};
use serde::Serialize;

use crate::tokens::hex;

pub type Reply = Result<Response, Refusal>;

#[derive(Clone, Serialize)]
pub struct Refusal {
    #[serde(skip)]
    status: StatusCode,
    #[serde(flatten)]
    error: StoreError,
    /// The place of the fault, in a text that did not parse.
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    column: Option<u32>,
}

impl Refusal {
    /// A refusal by the server itself, and not by the store.
    pub fn new(status: StatusCode, message: impl Into<String>) -> Refusal {
        Refusal::of(StoreErrorCode::AdapterError, message).with_status(status)
    }

    pub fn of(code: StoreErrorCode, message: impl Into<String>) -> Refusal {
        StoreError::new(code, message).into()
    }

    pub fn malformed(message: impl Into<String>) -> Refusal {
        Refusal::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn status(&self) -> StatusCode {
        self.status
    }

    pub fn message(&self) -> &str {
        &self.error.message
    }

    pub fn with_status(self, status: StatusCode) -> Refusal {
        Refusal { status, ..self }
    }

    pub fn at(self, line: Option<u32>, column: Option<u32>) -> Refusal {
        Refusal { line, column, ..self }
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Refusal {
        let status = match error.code {
            StoreErrorCode::InvalidId => StatusCode::BAD_REQUEST,
            StoreErrorCode::NotFound | StoreErrorCode::NotRegistered => StatusCode::NOT_FOUND,
            StoreErrorCode::Conflict | StoreErrorCode::SchemaUnavailable => StatusCode::CONFLICT,
            StoreErrorCode::SchemaInvalid | StoreErrorCode::ExpandFailed => StatusCode::UNPROCESSABLE_ENTITY,
            StoreErrorCode::AdapterError => StatusCode::SERVICE_UNAVAILABLE,
        };
        Refusal { status, error, line: None, column: None }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = field("error", &self);
        *response.status_mut() = self.status;
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

pub fn json(body: &impl Serialize) -> Response {
    json_text(rendered(body))
}

/// An object of one field. Unlike `json!`, it keeps the order of the keys inside.
pub fn field(name: &str, value: &impl Serialize) -> Response {
    json(&std::collections::BTreeMap::from([(name, value)]))
}

pub fn json_text(text: Bytes) -> Response {
    typed("application/json", text)
}

pub fn typed(content_type: &'static str, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

/// A reply whose parts are sent as they come.
pub fn streamed(content_type: &'static str, parts: impl Stream<Item = Bytes> + Send + 'static) -> Response {
    let mut response = typed(content_type, Body::from_stream(parts.map(Ok::<_, Infallible>)));
    // nginx would hold the parts back.
    response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

/// The `ETag` of a body.
pub fn entity_tag(body: &[u8]) -> HeaderValue {
    format!("\"{}\"", hex(&digest(&SHA256, body).as_ref()[..16])).try_into().expect("it is ASCII")
}

pub fn rendered(body: &impl Serialize) -> Bytes {
    dagstack_values::json::exact::to_string(body).into_bytes().into_boxed_slice().into()
}
