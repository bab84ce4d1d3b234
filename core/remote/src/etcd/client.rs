//! Calls a cluster: picks a member, fails over, and logs in.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use dagstack_engine::source::{Credential, Failure, Options, Outcome};

use super::{
    Cluster,
    wire::{Login, Method, Reply, Watch, WatchRequest, Watched},
};
use crate::net::{
    grpc::{Answer, Call, Channel, Replies, Status, code, frame},
    malformed, too_slow,
};

/// How long to wait before the members are asked again, while the cluster elects a leader.
const ELECTION_PAUSE: Duration = Duration::from_millis(200);

pub(super) struct Client {
    pub cluster: Arc<Cluster>,
    pub channel: Channel,
    pub options: Options,
    member: usize,
    /// `Some(None)` if the cluster asks for no login.
    token: Option<Option<Credential>>,
}

impl Client {
    pub fn new(cluster: Arc<Cluster>, options: &Options) -> Outcome<Client> {
        let channel = Channel::new(&options.tls, &cluster.members)?;
        // Clients spread themselves over the members.
        let member = fastrand::usize(..cluster.members.len());
        Ok(Client { member, cluster, channel, options: options.clone(), token: None })
    }

    /// The inner error says that the revision asked for has been compacted, which every member would say.
    pub fn call<M: Method>(&mut self, request: &M) -> Outcome<Answer<M::Reply>> {
        let message = frame(request);
        self.with_failover(|client, share, left| {
            match client.logged_in(M::PATH, &message, share, |channel, call| channel.unary(call, left))? {
                Ok(reply) => genuine(reply).map(Ok),
                Err(status) if status.code == code::OUT_OF_RANGE => Ok(Err(status)),
                Err(status) => Err(status.into()),
            }
        })
    }

    /// The first reply of a method that streams.
    pub fn call_stream<M: Method>(&mut self, request: &M) -> Outcome<M::Reply> {
        self.with_failover(|client, share, _| Ok(client.open(request, share)?.0))
    }

    /// Stays with the member that answered last, whose revision is known. It gives the revision that the member is at.
    pub fn watch(&mut self, watch: Watch) -> Outcome<(Replies, u64)> {
        let (request, timeout) = (WatchRequest { create: Some(watch) }, self.options.timeout);
        let (mut first, mut replies) = self.open(&request, timeout)?;
        // An expired token cancels a watch too, and older servers call that a denial.
        if first.canceled && self.cluster.login.is_some() && matches!(self.cancellation(&first), Failure::Denied(_)) {
            self.token = None;
            (first, replies) = self.open(&request, timeout)?;
        }
        if first.canceled { Err(self.cancellation(&first)) } else { Ok((replies, first.revision())) }
    }

    pub fn cancellation(&self, reply: &Watched) -> Failure {
        cancellation(reply, self.token.iter().flatten().next())
    }

    fn open<M: Method>(&mut self, request: &M, timeout: Duration) -> Outcome<(M::Reply, Replies)> {
        let mut replies = self.logged_in(M::PATH, &frame(request), timeout, Channel::stream)??;
        let first = self.channel.next(&mut replies, timeout)?.ok_or_else(too_slow)?;
        Ok((genuine(first)?, replies))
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

    fn logged_in<T>(
        &mut self,
        path: &str,
        message: &Bytes,
        timeout: Duration,
        send: impl Fn(&mut Channel, &Call) -> Outcome<Answer<T>>,
    ) -> Outcome<Answer<T>> {
        let mut is_fresh = false;
        loop {
            if self.token.is_none() {
                (self.token, is_fresh) = (Some(self.log_in(timeout)?), true);
            }
            let token = self.token.as_ref().and_then(Option::as_ref);
            let mut call = Call { hidden: token, ..self.new_call(path, message.clone(), timeout) };
            call.metadata.extend(token.map(|token| ("token", token.0.as_str())));
            match send(&mut self.channel, &call)?.map_err(with_lost_code) {
                Err(status) if wants_login(&status) && self.cluster.login.is_none() => {
                    return Err(Failure::Denied("the cluster asks for a username and a password".into()));
                }
                Err(status) if wants_login(&status) && !is_fresh => self.token = None,
                answer => return Ok(answer),
            }
        }
    }

    fn log_in(&mut self, timeout: Duration) -> Outcome<Option<Credential>> {
        let Some((name, password)) = &self.cluster.login else { return Ok(None) };
        let login = frame(&Login { name: name.clone(), password: password.0.clone() });
        let call = Call { hidden: Some(password), ..self.new_call(Login::PATH, login, timeout) };
        match self.channel.unary::<<Login as Method>::Reply>(&call, timeout)? {
            Ok(reply) => Ok(Some(Credential(genuine(reply)?.token))),
            Err(status) if status.code == code::FAILED_PRECONDITION => Ok(None),
            Err(status) if status.code == code::INVALID_ARGUMENT => {
                Err(Failure::Denied(Failure::from(status).into_message()))
            }
            Err(status) => Err(status.into()),
        }
    }

    fn new_call(&self, path: &str, message: Bytes, time_to_answer: Duration) -> Call<'static> {
        // Without this, a member that has lost its quorum keeps a watch open and silent.
        let metadata = vec![("hasleader", "true")];
        Call { target: self.cluster.members[self.member].at(path, ""), metadata, message, hidden: None, time_to_answer }
    }
}

/// Why the server cancelled a watch. It gives the text of an error, with no code.
fn cancellation(reply: &Watched, token: Option<&Credential>) -> Failure {
    let status = with_lost_code(Status::of_text(&reply.cancel_reason, token));
    let reason = match &*status.message {
        _ if reply.compact_revision > 0 => "its revision has been compacted",
        "" => "it gave no reason",
        reason => reason,
    };
    let message = format!("the server cancelled the watch: {reason}");
    let is_denial = status.code == code::PERMISSION_DENIED || wants_login(&status);
    if is_denial { Failure::Denied(message) } else { Failure::Unreachable(message) }
}

/// etcd's gRPC proxy passes on the text of a member's error, but not its code.
fn with_lost_code(status: Status) -> Status {
    let codes = [
        ("invalid auth token", code::UNAUTHENTICATED),
        ("permission denied", code::PERMISSION_DENIED),
        ("required revision", code::OUT_OF_RANGE),
        ("request is too large", code::INVALID_ARGUMENT),
        ("too many operations", code::INVALID_ARGUMENT),
    ];
    let is_lost = status.code == code::UNKNOWN && status.message.starts_with("etcdserver: ");
    let lost = codes.into_iter().find(|(text, _)| is_lost && status.message.contains(text));
    Status { code: lost.map_or(status.code, |(_, code)| code), ..status }
}

/// A token expires, and a signed one is void once users or roles change. Only the text tells two of these from
/// other faults, and etcd's own client goes by it too.
fn wants_login(status: &Status) -> bool {
    let texts = ["user name is empty", "revision of auth store is old", "revision in header is old"];
    status.code == code::UNAUTHENTICATED || texts.iter().any(|text| status.message.contains(text))
}

fn genuine<T: Reply>(reply: T) -> Outcome<T> {
    if reply.header().is_some() { Ok(reply) } else { Err(malformed()) }
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use super::*;

    #[test]
    fn a_cancelled_watch_says_why() {
        let said = |compacted: u8, reason: &str| {
            // These are the fields `canceled`, `compact_revision` and `cancel_reason`, as etcd numbers them.
            let sent = [&[4 << 3, 1, 5 << 3, compacted, 6 << 3 | 2, reason.len() as u8], reason.as_bytes()].concat();
            format!("{:?}", cancellation(&Watched::decode(&sent[..]).unwrap(), Some(&Credential::new("canary"))))
        };
        for (compacted, reason, kind, ending) in [
            (
                0,
                "rpc error: code = PermissionDenied desc = etcdserver: permission denied",
                "Denied",
                "watch: etcdserver: permission denied",
            ),
            (0, "etcdserver: invalid auth token canary", "Denied", "invalid auth token [MASKED]"),
            (0, "etcdserver: no leader", "Unreachable", "no leader"),
            (7, "", "Unreachable", "compacted"),
        ] {
            let said = said(compacted, reason);
            assert!(said.starts_with(kind) && said.contains(ending), "{said}");
        }
    }
}
