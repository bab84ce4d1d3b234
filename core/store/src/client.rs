//! A client of `dagstack-config serve`.

mod roster;

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use dagstack_engine::{
    source::{Credential, Failure, Tls},
    sync::{PerProcess, lock},
    task::{Interrupt, Signal, Task, Worker, backoff},
};
use dagstack_remote::net::{Complaint, Endpoint, Http, Line, Lines, Reply, Request, malformed};
use dagstack_values::Value;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    RawEvent, Result, StoreEntry, StoreError, StoreErrorCode, StoreOptions, StoreSummary,
    backend::{Backend, Head, Mutation, Watch},
    entry::HistoryPage,
    fleet::{Fleet, report::Roster},
    rollout::{RolloutPlan, RolloutProgress},
};

const TIMEOUT: Duration = Duration::from_secs(30);
/// How long a stream may be silent before it counts as broken. The server sends a comment every 5 s.
const SILENCE: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub(super) struct Client(Arc<Server>);

struct Server {
    endpoint: Endpoint,
    token: Option<Credential>,
    tls: Tls,
    timeout: Duration,
    http: PerProcess<Mutex<Option<Http>>>,
}

#[derive(Deserialize)]
struct Listed {
    entries: Vec<StoreSummary>,
}

#[derive(Deserialize)]
struct Written {
    revision: u64,
}

#[derive(Deserialize)]
struct ErrorBody {
    error: StoreError,
}

#[derive(Serialize)]
struct NewValue<'a> {
    value: &'a Value,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    as_written: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    if_revision: Option<u64>,
}

#[derive(Serialize)]
struct NewRollout<'a> {
    #[serde(flatten)]
    value: NewValue<'a>,
    #[serde(flatten)]
    plan: &'a RolloutPlan,
}

#[derive(Serialize)]
struct PastValue {
    revision: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    if_revision: Option<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    revive: bool,
}

#[derive(Deserialize)]
struct Revisions {
    revisions: BTreeMap<String, u64>,
    /// Absent from an older server's.
    #[serde(default)]
    times: BTreeMap<String, u64>,
}

impl Client {
    pub fn new(url: &str, options: &StoreOptions, timeout: Option<Duration>) -> Result<Client> {
        let (endpoint, tls) = (Endpoint::parse(url, &options.tls)?, options.tls.clone().anchored());
        if endpoint.login.is_some() && options.token.is_some() {
            return Err(StoreError::adapter("give only one of a user in the store's address and a token"));
        }
        let (token, timeout) = (options.token.clone(), timeout.unwrap_or(TIMEOUT));
        Ok(Client(Arc::new(Server { endpoint, token, tls, timeout, http: PerProcess::default() })))
    }

    pub fn location(&self) -> String {
        self.0.endpoint.base()
    }

    fn new_http(&self) -> Result<Http> {
        Ok(Http::new(&self.0.tls, std::slice::from_ref(&self.0.endpoint), false)?)
    }

    fn request(&self, path: &str, query: &str) -> Request {
        Request::get(self.0.endpoint.at(path, query), self.0.timeout).basic_login().credential(
            "Authorization",
            "Bearer ",
            self.0.token.as_ref(),
        )
    }

    fn call<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        let shared = self.0.http.get();
        let known = lock(&shared).clone();
        let http = match known {
            Some(http) => http,
            None => lock(&shared).insert(self.new_http()?).clone(),
        };
        // Whatever broke this connection has probably broken the idle ones too.
        let reply = self.send(&http, request).inspect_err(|error| drop(lock(&shared).take_if(|_| error.is_outage)))?;
        reply.exact_json().map_err(|failure| self.failure(failure))
    }

    fn send(&self, http: &Http, request: Request) -> Result<Reply> {
        let reply = http.send(request).map_err(|failure| self.failure(failure))?;
        let status = reply.status();
        if status == 200 {
            return Ok(reply);
        }
        let refusal = reply.bytes().ok().and_then(|bytes| serde_json::from_slice::<ErrorBody>(&bytes).ok());
        let error = refusal.map_or_else(|| self.failure(Complaint::of_status(status).into()), |refusal| refusal.error);
        Err(if status == 401 { StoreError::outage(error.message) } else { error })
    }

    /// The events of these entries, without their values, or the whole events of every entry.
    fn stream(&self, http: &Http, ids: &[String]) -> Result<Lines> {
        let request = match ids {
            [] => self.request("/v1/events", ""),
            [id] => self.request("/v1/events", &format!("?masked=true&id={id}")),
            // So many ids may not fit in a URL.
            _ => self.request("/v1/events", "?masked=true").method("POST").json(&serde_json::json!({"ids": ids})),
        };
        let request = request.header("Accept", "text/event-stream").streaming(SILENCE);
        self.send(http, request)?.lines().map_err(|failure| self.failure(failure))
    }

    /// The name and the data of the next server-sent event. Both are empty for the server's sign of life,
    /// unless that names refused edits.
    fn next_event(&self, lines: &mut Lines) -> Result<(String, Vec<u8>)> {
        let (mut name, mut data) = (String::new(), Vec::new());
        loop {
            let line = match lines.next_bytes().map_err(|failure| self.failure(failure))? {
                Line::Value(line) => line,
                Line::Silence => return Err(self.failure(Failure::silence())),
                Line::End => return Err(self.failure(Failure::Unreachable("the event stream ended".into()))),
            };
            if let Some(ids) = line.strip_prefix(b": refused ") {
                (name, data) = ("refused".into(), ids.to_vec());
            }
            match line.trim_ascii() {
                b"" => return Ok((name, data)),
                [b'e', b'v', b'e', b'n', b't', b':', rest @ ..] => {
                    name = String::from_utf8_lossy(rest.trim_ascii()).into()
                }
                [b'd', b'a', b't', b'a', b':', rest @ ..] => data = rest.to_vec(),
                _ => {}
            }
        }
    }

    /// An open stream that names entries is what makes this process their subscriber.
    fn stay_subscribed(&self, ids: &[String], mut open: Option<(Http, Lines)>, signal: &Signal) {
        let mut failures = 0;
        loop {
            if let Some((http, mut lines)) = open {
                signal.on_stop(http.interrupt());
                while self.next_event(&mut lines).is_ok() {}
                failures = 0;
            }
            failures += 1;
            if !signal.sleep(backoff(failures, Duration::from_millis(100), Duration::from_secs(1))) {
                return;
            }
            open = self.new_http().and_then(|http| Ok((http.clone(), self.stream(&http, ids)?))).ok();
        }
    }

    fn failure(&self, failure: Failure) -> StoreError {
        StoreError::outage(format!("{}: {}", self.location(), failure.into_message()))
    }
}

impl Backend for Client {
    fn entry(&self, id: &str) -> Result<Option<StoreEntry>> {
        match self.call(self.request(&format!("/v1/entries/{id}"), "")) {
            Err(error) if error.code == StoreErrorCode::NotFound => Ok(None),
            entry => entry.map(Some),
        }
    }

    fn list(&self) -> Result<Vec<StoreSummary>> {
        Ok(self.call::<Listed>(self.request("/v1/entries", ""))?.entries)
    }

    fn apply(&self, id: &str, mutation: &Mutation, _: &str) -> Result<u64> {
        let request = |path: &str| self.request(&format!("/v1/entries/{id}{path}"), "");
        let request = match mutation {
            Mutation::Register(registration) => request("").method("PUT").json(registration),
            Mutation::Set { value, if_revision, numbers } => {
                let as_written = *numbers == crate::spelling::Numbers::AsWritten;
                request("/value").method("PUT").json(&NewValue { value, if_revision: *if_revision, as_written })
            }
            Mutation::Rollback { revision, if_revision, revive } => {
                let past = PastValue { revision: *revision, if_revision: *if_revision, revive: *revive };
                request("/rollback").method("POST").json(&past)
            }
            Mutation::Stage { value, if_revision, numbers, plan } => {
                let as_written = *numbers == crate::spelling::Numbers::AsWritten;
                let value = NewValue { value, if_revision: *if_revision, as_written };
                request("/rollout").method("POST").json(&NewRollout { value, plan })
            }
            Mutation::Control { control, began } => {
                let body = BTreeMap::from_iter(began.map(|began| ("began", began)));
                request(&format!("/rollout/{}", control.as_str())).method("POST").json(&body)
            }
            Mutation::Delete => request("").method("DELETE"),
        };
        Ok(self.call::<Written>(request)?.revision)
    }

    fn history(&self, id: &str, from: u64, to: u64) -> Result<HistoryPage> {
        let to = if to == u64::MAX { String::new() } else { format!("&to={to}") };
        self.call(self.request(&format!("/v1/entries/{id}/history"), &format!("?reveal=true&from={from}{to}")))
    }

    fn rollout_progress(&self, id: &str) -> Result<Option<RolloutProgress>> {
        self.call(self.request(&format!("/v1/entries/{id}/rollout"), "")).map(Some)
    }

    fn watch(&self) -> Result<Box<dyn Watch>> {
        Ok(Box::new(Stream { client: self.clone(), http: self.new_http()?, lines: None, refused: Vec::new() }))
    }

    fn hold(&self, ids: &[String]) -> Result<Worker> {
        let (client, http, ids) = (self.clone(), self.new_http()?, ids.to_vec());
        let lines = self.stream(&http, &ids)?;
        let task =
            Task::spawn("dagstack-lease", move |signal| client.stay_subscribed(&ids, Some((http, lines)), signal));
        Ok(Box::new(task.map_err(StoreError::adapter)?))
    }

    fn fleet(&self, id: &str) -> Result<Fleet> {
        self.call(self.request(&format!("/v1/entries/{id}/instances"), ""))
    }

    fn roster(&self, secret: &str) -> Box<dyn Roster> {
        Box::new(roster::ServerRoster::new(self.clone(), secret))
    }

    fn close(&self) {
        lock(&self.0.http.get()).take().into_iter().for_each(|http| http.interrupt()());
    }
}

struct Stream {
    client: Client,
    http: Http,
    lines: Option<Lines>,
    refused: Vec<String>,
}

impl Watch for Stream {
    fn next(&mut self) -> Result<Vec<Head>> {
        let lines = match &mut self.lines {
            Some(lines) => lines,
            None => self.lines.insert(self.client.stream(&self.http, &[])?),
        };
        let (name, data) = self.client.next_event(lines)?;
        let heads = match name.as_str() {
            "sync" => serde_json::from_slice(&data).map(|Revisions { revisions, times }| {
                let head = |(id, revision)| Head { at: times.get(&id).copied(), id, revision, event: None };
                revisions.into_iter().map(head).collect()
            }),
            "registered" | "updated" | "deleted" => {
                dagstack_values::json::exact::from_slice(&data).map(|raw: RawEvent| {
                    vec![Head {
                        id: raw.event.id.clone(),
                        revision: raw.event.revision,
                        at: Some(raw.event.at),
                        event: Some(raw),
                    }]
                })
            }
            "refused" => {
                self.refused = String::from_utf8_lossy(&data).split_whitespace().map(String::from).collect();
                Ok(Vec::new())
            }
            _ => Ok(Vec::new()),
        };
        heads.map_err(|_| self.client.failure(malformed()))
    }

    fn take_refused(&mut self) -> Vec<String> {
        std::mem::take(&mut self.refused)
    }

    fn interrupt(&mut self) -> Interrupt {
        self.http.interrupt()
    }
}
