//! The tests' own HTTP client, with which they set a server up and write to it.

use std::{fs, sync::Arc, time::Duration};

use serde_json::Value;
use ureq::{
    Agent,
    http::Request,
    tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig},
};

use crate::{Ca, Port};

/// Calls one server on loopback. It keeps no connection between calls.
#[derive(Clone)]
pub struct Client {
    agent: Agent,
    base: String,
    headers: Vec<(String, String)>,
}

/// `https://127.0.0.1:port` if `is_secure`, and otherwise `http`.
pub fn url(is_secure: bool, port: u16) -> String {
    format!("http{}://127.0.0.1:{port}", if is_secure { "s" } else { "" })
}

impl Client {
    /// With `ca`, it speaks TLS and presents a certificate if it is asked for one.
    pub fn new(port: &Port, ca: Option<&Ca>) -> Client {
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let mut tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider);
        if let Some(ca) = ca {
            let certificate = |path| Certificate::from_pem(&fs::read(path).expect("it was written")).expect("PEM");
            let identity = ca.issue("admin");
            let key = PrivateKey::from_pem(&fs::read(&identity.key_file).expect("it was written")).expect("PEM");
            tls = tls
                .root_certs(RootCerts::new_with_certs(&[certificate(&ca.file)]))
                .client_cert(Some(ClientCert::new_with_certs(&[certificate(&identity.cert_file)], key)));
        }
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(None)
            .http_status_as_error(false)
            .max_idle_connections(0)
            .timeout_global(Some(Duration::from_secs(20)));
        Client { agent: config.build().new_agent(), base: url(ca.is_some(), port.number), headers: Vec::new() }
    }

    /// Sends this header with every call.
    pub fn header(mut self, name: &str, value: &str) -> Client {
        self.headers.retain(|(other, _)| other != name);
        self.headers.push((name.into(), value.into()));
        self
    }

    /// The status and the body; the status is 0 if there was no answer.
    pub fn send(&self, method: &str, path: &str, body: impl AsRef<[u8]>) -> (u16, String) {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.base));
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        let sent = match body.as_ref() {
            [] if method == "GET" => self.agent.run(request.body(()).expect("a valid request")),
            body => self.agent.run(request.body(body).expect("a valid request")),
        };
        let answer = sent.and_then(|mut reply| Ok((reply.status().as_u16(), reply.body_mut().read_to_string()?)));
        answer.unwrap_or_else(|error| (0, error.to_string()))
    }

    /// One header of the reply to a `GET`.
    pub fn reply_header(&self, path: &str, name: &str) -> String {
        let request = self.agent.get(format!("{}{path}", self.base));
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        request.call().expect("an answer").headers()[name].to_str().expect("text").into()
    }

    /// A call that must succeed. A null `body` is not sent, and a reply that is not JSON is null.
    #[track_caller]
    pub fn json(&self, method: &str, path: &str, body: Value) -> Value {
        let (status, reply) = self.send(method, path, if body.is_null() { String::new() } else { body.to_string() });
        assert!((200..300).contains(&status), "{method} {path}: {status} {reply}");
        serde_json::from_str(&reply).unwrap_or_default()
    }
}
