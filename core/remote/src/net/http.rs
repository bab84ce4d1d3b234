//! Requests, with the rules for time, proxies, redirects and credentials.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use dagstack_engine::{
    source::{Credential, Failure, Outcome, Tls},
    task::{Interrupt, Signal},
};
use dagstack_values::{Environment, ProcessEnvironment};
use ureq::{Agent, ProxyProtocol, http};

use super::{
    Complaint, Endpoint, Reply, VERSION, connector,
    proxy::proxy_for,
    reply,
    tls::{self, Check, Identity},
};

const REDIRECTS: usize = 5;
const BUFFER_BYTES: usize = 32 * 1024;

/// A pool of connections. It must not be used on both sides of a fork.
#[derive(Clone)]
pub struct Http {
    agent: Agent,
    tls: Tls,
    uses_proxy: bool,
    /// It is stopped when the pool is interrupted.
    signal: Arc<Signal>,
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

    pub fn within(self, timeout: Duration) -> Request {
        Request { timeout, ..self }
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
        let identity = if endpoints.iter().any(|endpoint| endpoint.is_secure) { tls::identity(tls)? } else { None };
        Http::presenting(identity, tls, endpoints, uses_proxy.then_some(&ProcessEnvironment))
    }

    /// As [`new`](Self::new), with the client's certificate and the proxies' variables given apart.
    pub(crate) fn presenting(
        identity: Option<Identity>,
        tls: &Tls,
        endpoints: &[Endpoint],
        proxies: Option<&dyn Environment>,
    ) -> Outcome<Http> {
        let socket = endpoints.first().and_then(|endpoint| endpoint.socket.as_deref());
        let proxies = proxies.filter(|_| socket.is_none());
        let proxy =
            endpoints.first().zip(proxies).map_or(Ok(None), |(endpoint, proxies)| proxy_for(endpoint, proxies))?;
        let needs_tls = endpoints.iter().any(|endpoint| endpoint.is_secure)
            || proxy.as_ref().is_some_and(|proxy| proxy.protocol() == ProxyProtocol::Https);
        let tls_config = needs_tls.then(|| tls::client_config(tls, identity, Check::Name)).transpose()?;
        let server_name = tls.server_name.as_deref().filter(|_| needs_tls).map(tls::server_name).transpose()?;
        let config = Agent::config_builder()
            .proxy(proxy)
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(format!("dagstack-config/{VERSION}"))
            .input_buffer_size(BUFFER_BYTES * 2)
            .output_buffer_size(BUFFER_BYTES);
        let agent = match socket {
            None => connector::agent(config.build(), tls_config, server_name),
            #[cfg(unix)]
            Some(path) => super::unix_socket::agent(config.build(), path),
            #[cfg(not(unix))]
            Some(_) => return Err(Failure::Refused("this system has no Unix sockets".into())),
        };
        Ok(Http { agent, tls: tls.clone(), uses_proxy: proxies.is_some(), signal: Arc::default() })
    }

    pub fn interrupt(&self) -> Interrupt {
        let (agent, signal) = (self.agent.clone(), self.signal.clone());
        Box::new(move || {
            signal.stop();
            agent.shutdown();
        })
    }

    pub fn is_interrupted(&self) -> bool {
        self.signal.is_stopped()
    }

    /// Waits before another try. `false` as soon as the pool is interrupted.
    pub fn pause(&self, time: Duration) -> bool {
        self.signal.sleep(time)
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
                let anonymous = Tls { cert_file: None, key_file: None, server_name: None, ..self.tls.clone() };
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
        sent.map_err(|error| self.failure(error))
    }

    /// Names the proxy, as it may be the one that failed.
    fn failure(&self, error: ureq::Error) -> Failure {
        let Some(proxy) = self.agent.config().proxy() else { return reply::failure(error) };
        let proxy = format!("the proxy {}:{}", proxy.host(), proxy.port());
        if let ureq::Error::ConnectProxyFailed(reason) = &error {
            // ureq gives the status only within its text.
            let Some(status) = reason.rsplit('/').next().and_then(|status| status.parse().ok()) else {
                return Failure::Unreachable(format!("{proxy} did not answer CONNECT"));
            };
            let message = format!("{proxy} answered {status} to CONNECT");
            let is_outage = matches!(Complaint::of_status(status).into(), Failure::Unreachable(_));
            return if is_outage { Failure::Unreachable(message) } else { Failure::Refused(message) };
        }
        match reply::failure(error) {
            Failure::Unreachable(message) => Failure::Unreachable(format!("through {proxy}: {message}")),
            failure => failure,
        }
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
