//! The origins whose pages may evaluate flags. No other route answers another origin.

use std::str::FromStr;

use axum::{
    body::Body,
    extract::State,
    http::{HeaderMap, HeaderValue, StatusCode, Uri, header},
    response::Response,
};

use super::Shared;

/// How long a browser may keep the answer to a preflight request. Chromium keeps none for longer.
const PREFLIGHT_SECONDS: &str = "7200";

/// An origin as a browser sends it.
#[derive(Clone)]
pub struct Origin(HeaderValue);

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Origin, &'static str> {
        let malformed =
            "an origin is a scheme, a host and perhaps a port, as in https://shop.example.com, with no path or *";
        let text = text.strip_suffix('/').unwrap_or(text).to_ascii_lowercase();
        let uri: Uri = text.parse().map_err(|_| malformed)?;
        let (scheme, host) = uri.scheme_str().zip(uri.host()).ok_or(malformed)?;
        let port = uri.port_u16().map(|port| format!(":{port}")).unwrap_or_default();
        if host.is_empty() || host.contains('*') || text != format!("{scheme}://{host}{port}") {
            return Err(malformed);
        }
        let port = if matches!((scheme, &*port), ("http", ":80") | ("https", ":443")) { "" } else { &port };
        format!("{scheme}://{host}{port}").try_into().map(Origin).map_err(|_| malformed)
    }
}

/// Lets the page that made the request read the response, if its origin is one of `allowed`.
pub fn permit(allowed: &[Origin], request: &HeaderMap, response: &mut Response) -> bool {
    let headers = response.headers_mut();
    if !allowed.is_empty() {
        headers.insert(header::VARY, HeaderValue::from_static("Origin"));
    }
    let Some(Origin(origin)) = allowed.iter().find(|origin| request.get(header::ORIGIN) == Some(&origin.0)) else {
        return false;
    };
    headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin.clone());
    headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("ETag"));
    true
}

/// A browser sends no token with this request.
pub async fn preflight(State(app): Shared, request: HeaderMap) -> Response {
    let mut response = Response::new(Body::empty());
    *response.status_mut() = StatusCode::NO_CONTENT;
    response.headers_mut().insert(header::ALLOW, HeaderValue::from_static("POST,OPTIONS"));
    if permit(&app.origins, &request, &mut response) {
        let headers = response.headers_mut();
        headers.insert(header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("POST"));
        headers.insert(header::ACCESS_CONTROL_MAX_AGE, HeaderValue::from_static(PREFLIGHT_SECONDS));
        // A page may add headers of its own, such as those of tracing. None gives it any right.
        let asked = request.get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
        headers.extend(asked.map(|names| (header::ACCESS_CONTROL_ALLOW_HEADERS, names)));
    }
    response
}
