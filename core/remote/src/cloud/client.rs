//! Requests to a cloud's services: shared connections, retries, and the words of a refusal.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use dagstack_engine::{
    source::{Credential, Failure, Outcome, Tls},
    sync::{PerProcess, lock},
    task::backoff,
};
use serde_json::Value;

use crate::net::{Endpoint, Http, Reply, Request, escape};

/// As many as the clouds' SDKs make by default.
const ATTEMPTS: u32 = 3;
const FIRST_WAIT: Duration = Duration::from_millis(200);
/// A service that asks for a longer pause gets no further attempt.
const LONGEST_WAIT: Duration = Duration::from_secs(3);
/// Away from the cloud, nothing answers at a metadata address.
const METADATA_TIMEOUT: Duration = Duration::from_secs(1);
/// AWS sends these with the status 400.
const THROTTLED: [&str; 4] = ["ThrottlingException", "Throttling", "TooManyRequestsException", "RequestLimitExceeded"];

pub struct Client {
    tls: Tls,
    pub timeout: Duration,
    /// By origin. Reads that overlap share a pool, and nothing stays open between two polls.
    pools: PerProcess<Mutex<HashMap<String, Weak<Http>>>>,
}

/// An answer that is not the content, or the lack of one.
pub struct Refusal {
    /// Zero if there was no answer.
    pub status: u16,
    /// The service's name for the error. It is not fit to show.
    pub code: String,
    pub failure: Failure,
}

impl Client {
    pub fn new(tls: Tls, timeout: Duration) -> Client {
        Client { tls: tls.anchored(), timeout, pools: PerProcess::default() }
    }

    pub fn own_pool(&self, endpoint: &Endpoint) -> Outcome<Http> {
        Http::new(&self.tls, std::slice::from_ref(endpoint), true)
    }

    pub fn pool(&self, endpoint: &Endpoint) -> Outcome<Arc<Http>> {
        let pools = self.pools.get();
        let mut pools = lock(&pools);
        let http = pools.get(&endpoint.origin).and_then(Weak::upgrade);
        let http = http.map_or_else(|| self.own_pool(endpoint).map(Arc::new), Ok)?;
        pools.insert(endpoint.origin.clone(), Arc::downgrade(&http));
        Ok(http)
    }

    /// For a service on this machine or its link, which a proxy would answer with the proxy's own identity.
    pub fn direct(&self, endpoint: &Endpoint) -> Outcome<Http> {
        Http::new(&self.tls, std::slice::from_ref(endpoint), false)
    }

    /// How long to wait for a sign of a metadata service. One whose address was given is expected to be there.
    pub fn probe_timeout(&self, given_address: Option<&str>) -> Duration {
        if given_address.is_some() { self.timeout } else { METADATA_TIMEOUT }
    }

    /// Sends the request until it gets a 200, or a refusal that another attempt would not mend.
    pub fn send(http: &Http, request: &Request) -> Result<Reply, Refusal> {
        http.send_with_retries(request, None, |outcome, attempt| {
            let (pause, refusal) = match outcome {
                Ok(reply) if reply.status() == 200 => return (Ok(reply), None),
                Ok(reply) => (reply.retry_after(), Refusal::of(reply)),
                Err(failure) => (None, failure.into()),
            };
            let may_pass = matches!(refusal.failure, Failure::Unreachable(_)) && !refusal.failure.is_silence();
            let wait = pause.unwrap_or_default().max(backoff(attempt, FIRST_WAIT, LONGEST_WAIT));
            (Err(refusal), (may_pass && attempt < ATTEMPTS && wait <= LONGEST_WAIT).then_some(wait))
        })
    }
}

impl Refusal {
    fn of(reply: Reply) -> Refusal {
        let (status, mut code) = (reply.status(), String::new());
        let complaint = reply.complaint_in(|json, body| {
            let first = |places: &[&str]| places.iter().find_map(|place| json.pointer(place).and_then(Value::as_str));
            let name = first(&["/__type", "/error/status", "/error/innererror/code", "/error/code", "/error"]);
            // AWS may put a namespace before the name.
            code = name.or(element(body, "Code")).and_then(|name| name.rsplit('#').next()).unwrap_or_default().into();
            let message = first(&["/message", "/Message", "/error/message", "/error_description"]);
            let parts = [&code, message.or(element(body, "Message")).unwrap_or_default()];
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
        });
        let mut failure = Failure::from(complaint);
        if status == 429 || THROTTLED.contains(&code.as_str()) {
            failure = Failure::Unreachable(format!("the requests are throttled: {}", failure.into_message()));
        }
        Refusal { status, code, failure }
    }

    /// The failure of a request for credentials, where any plain refusal is a denial.
    pub fn of_login(self) -> Failure {
        match self.failure {
            Failure::Refused(message) if self.status != 0 => Failure::Denied(message),
            failure => failure,
        }
    }
}

/// The text of the first XML element with this name. It serves for STS, whose values need no escapes.
pub fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    Some(xml.split_once(&format!("<{name}>"))?.1.split_once(&format!("</{name}>"))?.0.trim())
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Refusal {
        Refusal { status: 0, code: String::new(), failure }
    }
}

/// A form's body, or a query.
pub fn form(fields: &[(&str, &str)]) -> String {
    fields.iter().map(|(name, value)| format!("{name}={}", escape(value))).collect::<Vec<_>>().join("&")
}

impl Request {
    /// Posts a form. The values of `secrets` are removed from any message that quotes them.
    pub(crate) fn form(target: Endpoint, fields: &[(&str, &str)], secrets: &[(&str, &str)], timeout: Duration) -> Self {
        let body = form(&[fields, secrets].concat());
        let request = Request::get(target, timeout).method("POST").body("application/x-www-form-urlencoded", body);
        let hidden = secrets.iter().flat_map(|(_, value)| [Credential(escape(value)), Credential::new(*value)]);
        hidden.fold(request, |request, secret| request.hiding(&secret))
    }
}
