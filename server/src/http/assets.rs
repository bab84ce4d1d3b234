//! The console's files, which are inside the binary.

use std::sync::LazyLock;

use axum::{
    body::Body,
    http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header},
};

use super::reply::{self, Refusal, Reply};

static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/console.rs"));

/// The `ETag` of each file.
static TAGS: LazyLock<Vec<HeaderValue>> =
    LazyLock::new(|| FILES.iter().map(|(_, bytes)| reply::entity_tag(bytes)).collect());

pub async fn file(method: Method, uri: Uri, headers: HeaderMap) -> Reply {
    let path = if uri.path() == "/" { "/index.html" } else { uri.path() };
    let found = FILES.iter().position(|(name, _)| *name == path && matches!(method, Method::GET | Method::HEAD));
    let at = found.ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "the server has no such path"))?;
    let mut response = reply::typed(content_type(path), FILES[at].1);
    if headers.get(header::IF_NONE_MATCH) == Some(&TAGS[at]) {
        (*response.status_mut(), *response.body_mut()) = (StatusCode::NOT_MODIFIED, Body::empty());
    }
    let caching = [(header::ETAG, TAGS[at].clone()), (header::CACHE_CONTROL, HeaderValue::from_static("no-cache"))];
    response.headers_mut().extend(caching);
    Ok(response)
}

fn content_type(path: &str) -> &'static str {
    match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("txt" | "md") => "text/plain; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("png") => "image/png",
        Some("woff2") => "font/woff2",
        _ => "application/octet-stream",
    }
}
