//! Signature Version 4, for the only kind of request that is made here: a POST with no query.

use std::time::SystemTime;

use dagstack_engine::source::Credential;
use ring::{digest, hmac};

use crate::{
    cloud::hex,
    net::{Endpoint, Request, escape},
};

#[derive(Clone)]
pub struct Keys {
    pub id: String,
    pub secret: Credential,
    pub session_token: Option<Credential>,
}

/// What a signature covers.
pub struct Signed<'a> {
    pub endpoint: &'a Endpoint,
    pub region: &'a str,
    pub service: &'a str,
    pub content_type: &'a str,
    /// The operation, for a service that takes it in a header.
    pub target: Option<&'a str>,
    pub body: &'a str,
}

impl Signed<'_> {
    pub(super) fn request(&self, keys: &Keys, timeout: std::time::Duration) -> Request {
        let now = SystemTime::now();
        let request = Request::get(self.endpoint.clone(), timeout).method("POST");
        let request = self.target.iter().fold(request, |request, target| request.header("X-Amz-Target", target));
        request
            .body(self.content_type, self.body.into())
            .header("Host", self.host())
            .header("X-Amz-Date", &timestamp(now))
            .credential("Authorization", "", Some(&Credential(self.authorization(keys, now))))
            .credential("X-Amz-Security-Token", "", keys.session_token.as_ref())
    }

    /// The value of the `Authorization` header.
    fn authorization(&self, keys: &Keys, time: SystemTime) -> String {
        let timestamp = timestamp(time);
        let in_order = [
            ("content-type", Some(self.content_type)),
            ("host", Some(self.host())),
            ("x-amz-date", Some(timestamp.as_str())),
            ("x-amz-security-token", keys.session_token.as_ref().map(|token| token.0.trim())),
            ("x-amz-target", self.target),
        ];
        let headers = in_order.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let names = headers.clone().map(|(name, _)| name).collect::<Vec<_>>().join(";");
        let lines: String = headers.map(|(name, value)| format!("{name}:{value}\n")).collect();
        // The path is escaped already, and AWS escapes it once more.
        let path = self.endpoint.path.split('/').map(escape).collect::<Vec<_>>().join("/");
        let canonical = format!("POST\n{path}\n\n{lines}\n{names}\n{}", sha256(self.body));

        let scope = [&timestamp[.."20000101".len()], self.region, self.service, "aws4_request"];
        let key = scope.iter().fold(format!("AWS4{}", keys.secret.0).into_bytes(), |key, part| mac(&key, part));
        let scope = scope.join("/");
        let signature = hex(&mac(&key, &format!("AWS4-HMAC-SHA256\n{timestamp}\n{scope}\n{}", sha256(&canonical))));
        format!("AWS4-HMAC-SHA256 Credential={}/{scope}, SignedHeaders={names}, Signature={signature}", keys.id)
    }

    fn host(&self) -> &str {
        let host = self.endpoint.origin.split_once("://").unwrap_or_default().1;
        host.strip_suffix(if self.endpoint.is_secure { ":443" } else { ":80" }).unwrap_or(host)
    }
}

fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_seconds(time).to_string().replace(['-', ':'], "")
}

fn sha256(text: &str) -> String {
    hex(digest::digest(&digest::SHA256, text.as_bytes()).as_ref())
}

fn mac(key: &[u8], text: &str) -> Vec<u8> {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), text.as_bytes()).as_ref().into()
}
