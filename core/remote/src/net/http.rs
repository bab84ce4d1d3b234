//! Requests, with the rules for time, proxies, redirects and credentials.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use dagstack_engine::{
    source::{Credential, Failure, Outcome, Tls},
    task::Interrupt,
};
use dagstack_values::ProcessEnvironment;
use rustls::pki_types::CertificateDer;
use ureq::{
    Agent, http,
    tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig},
};

use super::{Endpoint, Reply, VERSION, proxy::proxy_for, reply, tls};

const REDIRECTS: usize = 5;
const BUFFER_BYTES: usize = 32 * 1024;

/// A pool of connections. It must not be used on both sides of a fork.
#[derive(Clone)]
pub struct Http {
    agent: Agent,
    tls: Tls,
    uses_proxy: bool,
}

#[derive(Clone)]
pub struct Request {
    method: &'static str,
    target: Endpoint,
    headers: Vec<(String, String)>,
    /// Headers that go to the target's origin alone.
    credentials: Vec<(String, String)>,
    /// Credentials to remove from the server's messages, which might quote them.
    hidden: Vec<String>,
    body: Option<Vec<u8>>,
    timeout: Duration,
    idle_time: Option<Duration>,
    may_leave: bool,
}

impl Request {
    pub fn get(target: Endpoint, timeout: Duration) -> Request {
        let (headers, credentials, hidden) = Default::default();
        Request {
            method: "GET",
            target,
            headers,
            credentials,
            hidden,
            body: None,
            timeout,
            idle_time: None,
            may_leave: false,
        }
    }

    pub fn post(target: Endpoint, body: &serde_json::Value, timeout: Duration) -> Request {
        Request::get(target, timeout).method("POST").json(body)
    }

    pub fn method(self, method: &'static str) -> Request {
        Request { method, ..self }
    }

    pub fn json(self, body: &impl serde::Serialize) -> Request {
        self.body("application/json", dagstack_values::json::exact::to_string(body))
    }

    pub fn body(self, content_type: &str, body: String) -> Request {
        Request { body: Some(body.into_bytes()), ..self }.header("Content-Type", content_type)
    }

    pub fn header(mut self, name: &str, value: &str) -> Request {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Space around `secret` is dropped, as a token from a file ends in a newline.
    pub fn credential(mut self, name: &str, lead: &str, secret: Option<&Credential>) -> Request {
        let Some(secret) = secret else { return self };
        self.credentials.push((name.into(), format!("{lead}{}", secret.0.trim())));
        self.hiding(secret)
    }

    /// Sends the user and password that the address had, if it had any.
    pub fn basic_login(self) -> Request {
        let Some((user, password)) = self.target.login.clone() else { return self };
        let encoded = Credential(BASE64_STANDARD.encode(format!("{user}:{}", password.0)));
        self.credential("Authorization", "Basic ", Some(&encoded)).hiding(&password)
    }

    pub fn hiding(mut self, secret: &Credential) -> Request {
        self.hidden.extend(Some(secret.0.trim().to_owned()).filter(|secret| !secret.is_empty()));
        self
    }

    /// The reply may go on for any time, so long as it is never silent for `idle_time`.
    pub fn streaming(self, idle_time: Duration) -> Request {
        Request { idle_time: Some(idle_time), ..self }
    }

    /// Follows a redirect to another host too, with no credentials.
    pub fn leaving(self) -> Request {
        Request { may_leave: true, ..self }
    }
}

impl Http {
    /// `uses_proxy` takes the one that the usual variables name for the first endpoint.
    pub fn new(tls: &Tls, endpoints: &[Endpoint], uses_proxy: bool) -> Outcome<Http> {
        let mut tls_config = TlsConfig::builder().unversioned_rustls_crypto_provider(tls::provider());
        if endpoints.iter().any(|endpoint| endpoint.is_secure) {
            tls_config = tls_config
                .root_certs(RootCerts::Specific(Arc::new(tls::authorities(tls)?.iter().map(certificate).collect())))
                .client_cert(tls::identity(tls)?.and_then(client_cert))
                .disable_verification(tls.insecure);
        }
        let proxied = endpoints.first().filter(|_| uses_proxy);
        let proxy = proxied.map_or(Ok(None), |endpoint| proxy_for(endpoint, &ProcessEnvironment))?;
        let config = Agent::config_builder()
            .tls_config(tls_config.build())
            .proxy(proxy)
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(format!("dagstack-config/{VERSION}"))
            .input_buffer_size(BUFFER_BYTES * 2)
            .output_buffer_size(BUFFER_BYTES);
        Ok(Http { agent: config.build().new_agent(), tls: tls.clone(), uses_proxy })
    }

    pub fn interrupt(&self) -> Interrupt {
        let agent = self.agent.clone();
        Box::new(move || agent.shutdown())
    }

    /// Sends the request and follows its redirects. Any other status is returned as a reply, errors too.
    pub fn send(&self, mut request: Request) -> Outcome<Reply> {
        let deadline = Instant::now() + request.timeout;
        let mut client = self.clone();
        for _ in 0..=REDIRECTS {
            let response = client.run(&request, deadline.saturating_duration_since(Instant::now()))?;
            if !matches!(response.status().as_u16(), 301 | 302 | 303 | 307 | 308) {
                return Ok(Reply::new(response, request.hidden));
            }
            let location =
                response.headers().get("Location").and_then(|location| request.target.join(location.to_str().ok()?));
            let next = location.ok_or_else(|| Failure::Refused("the server redirects to no valid address".into()))?;
            if next.origin != request.target.origin {
                if !request.may_leave || (request.target.is_secure && !next.is_secure) {
                    return Err(Failure::Refused(format!(
                        "the server redirects to {}, which is not followed",
                        next.origin
                    )));
                }
                request.credentials.clear();
                let anonymous = Tls { cert_file: None, key_file: None, ..self.tls.clone() };
                client = Http::new(&anonymous, std::slice::from_ref(&next), self.uses_proxy)?;
            }
            request.target = next;
        }
        Err(Failure::Refused(format!("the server redirects more than {REDIRECTS} times")))
    }

    fn run(&self, request: &Request, time_left: Duration) -> Outcome<http::Response<ureq::Body>> {
        let mut builder = http::Request::builder().method(request.method).uri(request.target.url());
        for (name, value) in request.headers.iter().chain(&request.credentials) {
            builder = builder.header(name, value);
        }
        let sent = match &request.body {
            Some(body) => self.run_timed(builder.body(body.as_slice()), request, time_left),
            None => self.run_timed(builder.body(()), request, time_left),
        };
        sent.map_err(reply::failure)
    }

    fn run_timed(
        &self,
        built: http::Result<http::Request<impl ureq::AsSendBody>>,
        request: &Request,
        time_left: Duration,
    ) -> Result<http::Response<ureq::Body>, ureq::Error> {
        let timed = self
            .agent
            .configure_request(built?)
            .timeout_global(request.idle_time.is_none().then_some(time_left))
            .timeout_resolve(Some(time_left))
            .timeout_connect(Some(time_left))
            .timeout_per_write(Some(time_left))
            .timeout_recv_response(Some(time_left))
            .timeout_per_read(request.idle_time);
        self.agent.run(timed.build())
    }
}

fn certificate(der: &CertificateDer<'_>) -> Certificate<'static> {
    Certificate::from_der(der).to_owned()
}

fn client_cert(identity: tls::Identity) -> Option<ClientCert> {
    let chain: Vec<_> = identity.chain.iter().map(certificate).collect();
    Some(ClientCert::new_with_certs(&chain, PrivateKey::from_pem(&identity.key_pem).ok()?))
}
