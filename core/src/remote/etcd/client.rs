//! Calls a cluster: picks a member, fails over, and logs in.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{
    Cluster,
    wire::{Login, WatchLine, Watched},
};
use crate::remote::{
    Credential, Failure, Options, Outcome,
    net::{Complaint, Http, Line, Lines, Reply, Request},
};

/// gRPC's status codes.
pub(super) const RESOURCE_EXHAUSTED: u64 = 8;
pub(super) const OUT_OF_RANGE: u64 = 11;
const INVALID_ARGUMENT: u64 = 3;
const FAILED_PRECONDITION: u64 = 9;

/// Between rounds of a cluster that is electing a leader.
const ELECTION_PAUSE: Duration = Duration::from_millis(200);

pub(super) struct Client {
    pub cluster: Arc<Cluster>,
    pub http: Http,
    pub options: Options,
    member: usize,
    /// `Some(None)` if the cluster asks for no login.
    token: Option<Option<Credential>>,
}

/// A reply, or a complaint that is about the request and so would be the same from every member.
pub(super) type Answer<T> = Result<T, Complaint>;

pub(super) fn code(complaint: &Complaint) -> Option<u64> {
    complaint.json["code"].as_u64()
}

impl Client {
    pub fn new(cluster: Arc<Cluster>, options: &Options) -> Outcome<Client> {
        let http = Http::new(&options.tls, &cluster.members, false)?;
        // Clients spread themselves over the members.
        Ok(Client {
            member: fastrand::usize(..cluster.members.len()),
            cluster,
            http,
            options: options.clone(),
            token: None,
        })
    }

    pub fn call<T: serde::de::DeserializeOwned>(&mut self, path: &str, body: &Value) -> Outcome<Answer<T>> {
        self.with_failover(|client, share, left| {
            let request = |client: &Client| client.request(path, body, left).answered_within(share);
            match client.send_logged_in(request, share)? {
                Ok(reply) => reply.json().map(Ok),
                Err(complaint) => Ok(Err(complaint)),
            }
        })
    }

    /// Stays with the member that answered last, whose revision is known. It gives the revision that the member is at.
    pub fn watch(&mut self, body: &Value) -> Outcome<(Lines, u64)> {
        // A change reaches every client at once, and they must not all check the silence after it at once too.
        let idle_time = self.options.idle_time().mul_f64(0.5 + fastrand::f64());
        let timeout = self.options.timeout;
        let request = |client: &Client| client.request("/v3/watch", body, timeout).streaming(idle_time);
        let mut lines = self.send_logged_in(request, timeout)??.lines()?;
        match lines.next()? {
            Line::Value(WatchLine { result: Some(Watched { header, canceled: false, .. }) }) => {
                Ok((lines, header.revision.0))
            }
            _ => Err(Failure::Unreachable("the server did not start the watch".into())),
        }
    }

    /// Each member gets its share of the timeout to begin an answer, so that a silent one cannot use it all up.
    fn with_failover<T>(
        &mut self,
        mut attempt: impl FnMut(&mut Client, Duration, Duration) -> Outcome<T>,
    ) -> Outcome<T> {
        let deadline = Instant::now() + self.options.timeout;
        let members = self.cluster.members.len();
        loop {
            let (mut worst, mut is_electing) = (None, false);
            for untried in (1..=members as u32).rev() {
                let left = deadline.saturating_duration_since(Instant::now());
                match attempt(self, left / untried, left) {
                    Err(Failure::Unreachable(message)) => {
                        is_electing |= message.contains("leader");
                        worst.get_or_insert(Failure::Unreachable(message));
                    }
                    Err(Failure::Refused(message)) => worst = Some(Failure::Refused(message)),
                    outcome => return outcome,
                }
                self.member = (self.member + 1) % members;
            }
            if !is_electing || Instant::now() + ELECTION_PAUSE * 2 > deadline {
                return Err(worst.expect("a cluster has a member"));
            }
            std::thread::sleep(ELECTION_PAUSE);
        }
    }

    fn send_logged_in(&mut self, request: impl Fn(&Client) -> Request, timeout: Duration) -> Outcome<Answer<Reply>> {
        let mut is_fresh = false;
        loop {
            if self.token.is_none() {
                (self.token, is_fresh) = (Some(self.log_in(timeout)?), true);
            }
            let token = self.token.as_ref().and_then(Option::as_ref);
            let reply = self.http.send(request(self).credential("Authorization", "", token))?;
            if reply.status() == 200 {
                return Ok(Ok(reply));
            }
            let complaint = reply.complaint();
            match (complaint.status, code(&complaint)) {
                // A token expires, and is void once users or roles change.
                (401, _) | (_, Some(INVALID_ARGUMENT)) if !is_fresh && self.cluster.login.is_some() => {
                    self.token = None
                }
                (_, Some(RESOURCE_EXHAUSTED | OUT_OF_RANGE)) => return Ok(Err(complaint)),
                _ => return Err(complaint.into()),
            }
        }
    }

    fn log_in(&self, timeout: Duration) -> Outcome<Option<Credential>> {
        let Some((name, password)) = &self.cluster.login else { return Ok(None) };
        let body = json!({"name": name, "password": password.0});
        let reply = self.http.send(self.request("/v3/auth/authenticate", &body, timeout).hiding(password))?;
        if reply.status() == 200 {
            return Ok(Some(Credential(reply.json::<Login>()?.token)));
        }
        let complaint = reply.complaint();
        match code(&complaint) {
            Some(FAILED_PRECONDITION) => Ok(None),
            Some(INVALID_ARGUMENT) => Err(Failure::Denied(Failure::from(complaint).into_message())),
            _ => Err(complaint.into()),
        }
    }

    fn request(&self, path: &str, body: &Value, timeout: Duration) -> Request {
        // Without this, a member that has lost its quorum keeps a watch open and silent.
        Request::post(self.cluster.members[self.member].at(path, ""), body, timeout)
            .header("Grpc-Metadata-Hasleader", "true")
    }
}
