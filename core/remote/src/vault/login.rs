//! The token: getting it, renewing it, and sending it.

use std::{
    collections::HashMap,
    path::Path,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use arc_swap::ArcSwapOption;
use dagstack_engine::{
    source::{Credential, Failure, Outcome, check_times, invalid},
    sync::{PerProcess, lock},
    task::{Signal, Task, Worker, backoff},
};
use dagstack_values::Result;
use serde::Deserialize;
use serde_json::json;

use super::{VaultSource, lease::Leases, mount::Mounts, options::Method};
use crate::net::{Endpoint, Http, Reply, Request, escape_path, malformed, read_token};

/// A given token's lifetime is learned by renewing it. A program that ends sooner than this is spared the request.
const FIRST_RENEWAL: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(10);
/// How long a refused login is not tried again, so that a load with many secrets tries only once.
const REFUSAL_STANDS: Duration = Duration::from_secs(1);
/// A path that even a new token may not read prompts no login for this long, as each leaves a token behind in Vault.
const DENIAL_STANDS: Duration = Duration::from_secs(300);
/// Reads that run side by side may use up a token with `num_uses` as soon as it is granted.
const TOKENS_FOR_A_READ: usize = 4;
/// In milliseconds. Together they last as long as the longest that Vault's own client waits.
const WAITS_TO_RETRY: [u64; 4] = [100, 900, 1500, 2000];
const TIME_TO_FINISH: Duration = Duration::from_secs(1);

pub struct Vault {
    pub(super) source: VaultSource,
    pub(super) endpoint: Endpoint,
    pub(super) mounts: Mounts,
    pub(super) leases: Leases,
    token: ArcSwapOption<Token>,
    /// Vault's refusal of the secret id, which is final. Five refusals, from any of a role's clients, lock them all
    /// out, and a secret id that has expired or is used up never works again.
    refusal: ArcSwapOption<Failure>,
    local: PerProcess<Local>,
}

#[derive(Default)]
struct Local {
    pool: Mutex<Pool>,
    renewer: Mutex<Weak<Task>>,
    /// Requests that start together share one login. If it fails, they share the failure, until this time.
    logging_in: Mutex<Option<(Failure, Instant)>>,
    /// When each path was denied to a new token.
    denied: Mutex<HashMap<String, Instant>>,
    /// Whether an outage has outlasted a request's retries. Later requests then try once, so that a load with many
    /// secrets waits only once.
    is_down: AtomicBool,
}

/// Makes requests with one token.
pub(super) struct Caller<'a> {
    vault: &'a Vault,
    http: &'a Http,
    token: &'a Token,
}

impl Caller<'_> {
    /// `path` is below `/v1/`, and is not yet escaped.
    pub fn get(&self, path: &str, query: &str) -> Outcome<Reply> {
        let Caller { vault, http, token } = self;
        let path = escape_path(path).ok_or_else(malformed)?;
        let request = Request::get(vault.endpoint.at(&format!("/v1/{path}"), query), vault.source.timeout);
        vault.send(http, request, Some(token))
    }

    pub fn put(&self, path: &str, body: &serde_json::Value) -> Outcome<Reply> {
        let Caller { vault, http, token } = self;
        let request = Request::post(vault.endpoint.at(&format!("/v1/{path}"), ""), body, vault.source.timeout);
        vault.send(http, request.method("PUT"), Some(token))
    }

    /// The token, and its lifetime if that is known.
    pub fn token(&self) -> (&Credential, Duration) {
        (&self.token.secret, self.token.lifetime)
    }
}

/// Connections stay open while a request is under way or the renewer runs.
#[derive(Default)]
struct Pool {
    shared: Weak<Http>,
    kept: Option<Arc<Http>>,
}

impl Pool {
    /// A request under way may belong to another configuration's load, so it gets a moment to finish.
    fn close(self) {
        let Some(http) = self.kept else { return };
        let began = Instant::now();
        while Arc::strong_count(&http) > 1 && began.elapsed() < TIME_TO_FINISH {
            thread::sleep(Duration::from_millis(1));
        }
        http.interrupt()();
    }
}

struct Token {
    secret: Credential,
    lifetime: Duration,
    /// `None` if there is nothing to do for it.
    due: Option<Instant>,
    is_renewable: bool,
}

#[derive(Deserialize)]
struct Granted {
    auth: Grant,
}

#[derive(Deserialize)]
struct Grant {
    client_token: Credential,
    lease_duration: u32,
    renewable: bool,
}

impl From<Granted> for Token {
    fn from(Granted { auth }: Granted) -> Token {
        let lifetime = Duration::from_secs(auth.lease_duration.into());
        let due = (!lifetime.is_zero()).then(|| Instant::now() + lifetime / 2);
        Token { secret: auth.client_token, lifetime, due, is_renewable: auth.renewable }
    }
}

impl Vault {
    pub fn new(mut source: VaultSource) -> Result<Vault> {
        check_times(source.timeout, Some(source.poll_interval))?;
        source.tls = source.tls.anchored();
        source.namespace.take_if(|namespace| namespace.is_empty());
        if let Method::Kubernetes { jwt_path: path, .. } | Method::Agent { token_file: Some(path) } = &mut source.auth.0
        {
            *path = std::path::absolute(&*path).unwrap_or_else(|_| path.clone());
        }
        let token = match &source.auth.0 {
            Method::Token { token } if token.0.trim().is_empty() => return Err(invalid("the Vault token is empty")),
            Method::Token { token } => {
                let due = Some(Instant::now() + FIRST_RENEWAL);
                Some(Arc::new(Token { secret: token.clone(), lifetime: Duration::ZERO, due, is_renewable: true }))
            }
            _ => None,
        };
        let endpoint = Endpoint::parse_with_socket(&source.addr.0, &source.tls)?;
        let (mounts, leases, refusal, local) = Default::default();
        Ok(Vault { source, endpoint, mounts, leases, token: token.into(), refusal, local })
    }

    pub(super) fn new_http(&self) -> Outcome<Http> {
        Http::new(&self.source.tls, std::slice::from_ref(&self.endpoint), true)
    }

    pub(super) fn http(&self) -> Outcome<Arc<Http>> {
        let local = self.local.get();
        let mut pool = lock(&local.pool);
        let http = pool.shared.upgrade().map_or_else(|| self.new_http().map(Arc::new), Ok)?;
        let is_renewing = lock(&local.renewer).strong_count() > 0;
        *pool = Pool { shared: Arc::downgrade(&http), kept: is_renewing.then(|| http.clone()) };
        Ok(http)
    }

    /// A denial may mean that the token has expired, so `read` is tried again after a new login.
    pub(super) fn with_token<T>(
        &self,
        http: &Http,
        path: &str,
        read: impl Fn(&Caller<'_>) -> Outcome<T>,
    ) -> Outcome<T> {
        if let Method::Agent { token_file } = &self.source.auth.0 {
            return read(&Caller { vault: self, http, token: &*self.agent_token(token_file.as_deref())? });
        }
        let local = self.local.get();
        let mut is_new = self.token.load().is_none();
        let mut token = self.token.load_full().map_or_else(|| self.token_after(http, None), Ok)?;
        let mut tokens_left = if self.can_log_in() { TOKENS_FOR_A_READ - 1 } else { 0 };
        loop {
            let outcome = read(&Caller { vault: self, http, token: &token });
            let mut denied = lock(&local.denied);
            denied.retain(|other, since| since.elapsed() < DENIAL_STANDS && (other != path || outcome.is_err()));
            let Err(Failure::Denied(denial)) = &outcome else { return outcome };
            // Older servers do not say which it is.
            let is_spent = denial.contains("invalid token");
            if is_new && !is_spent {
                denied.insert(path.into(), Instant::now());
            }
            if tokens_left == 0 || (!is_spent && denied.contains_key(path)) {
                return outcome;
            }
            drop(denied);
            token = self.token_after(http, Some(&token)).map_err(|failure| match failure {
                Failure::Denied(refusal) => Failure::Denied(format!("{denial}; then {refusal}")),
                failure => failure,
            })?;
            (is_new, tokens_left) = (true, tokens_left - 1);
        }
    }

    pub(super) fn ensure_token(&self) -> Outcome<()> {
        match &self.source.auth.0 {
            Method::Agent { token_file } => self.agent_token(token_file.as_deref()).map(drop),
            _ => self.token_after(&*self.http()?, None).map(drop),
        }
    }

    /// The Agent renews it. While its file is being replaced, the last one serves.
    fn agent_token(&self, file: Option<&Path>) -> Outcome<Arc<Token>> {
        let written = |path: &Path| match read_token(path)? {
            secret if secret.0.trim().is_empty() => Err(Failure::Refused(format!("{} is empty", path.display()))),
            secret => Ok(secret),
        };
        match file.map_or_else(|| Ok(Credential::new("")), written) {
            Ok(secret) => {
                let token = Arc::new(Token { secret, lifetime: Duration::ZERO, due: None, is_renewable: false });
                self.token.store(Some(token.clone()));
                Ok(token)
            }
            Err(failure) => self.token.load_full().ok_or(failure),
        }
    }

    pub(super) fn keep_alive(self: Arc<Self>) -> Option<Worker> {
        let local = self.local.get();
        let mut renewer = lock(&local.renewer);
        let task = match renewer.upgrade() {
            Some(task) => task,
            None => Arc::new(Task::spawn("dagstack-vault", move |signal| self.renew_until_stopped(signal)).ok()?),
        };
        *renewer = Arc::downgrade(&task);
        Some(Box::new(task))
    }

    fn can_log_in(&self) -> bool {
        !matches!(self.source.auth.0, Method::Token { .. })
    }

    /// The token, after a login if there is none or it is still `spent`.
    fn token_after(&self, http: &Http, spent: Option<&Token>) -> Outcome<Arc<Token>> {
        let (local, began) = (self.local.get(), Instant::now());
        let mut failed = lock(&local.logging_in);
        if let Some(token) =
            self.token.load_full().filter(|token| spent.is_none_or(|spent| spent.secret != token.secret))
        {
            return Ok(token);
        }
        if let Some((failure, _)) = failed.as_ref().filter(|(_, until)| began < *until) {
            return Err(failure.clone());
        }
        let token = self.log_in_anew(http).map(Arc::new).inspect_err(|failure| {
            let stands = if matches!(failure, Failure::Denied(_)) { REFUSAL_STANDS } else { Duration::ZERO };
            *failed = Some((failure.clone(), Instant::now() + stands));
        })?;
        self.token.store(Some(token.clone()));
        let renewer = lock(&local.renewer).upgrade();
        renewer.iter().for_each(|renewer| renewer.poke());
        Ok(token)
    }

    fn log_in_anew(&self, http: &Http) -> Outcome<Token> {
        if let Some(refusal) = self.refusal.load_full() {
            return Err(Failure::clone(&refusal));
        }
        let (mount, body, secrets) = match &self.source.auth.0 {
            Method::Token { .. } | Method::Agent { .. } => unreachable!("a given token is never replaced"),
            Method::AppRole { role_id, secret_id, mount_point } => {
                let body = json!({"role_id": role_id.0.trim(), "secret_id": secret_id.0.trim()});
                (mount_point, body, vec![role_id.clone(), secret_id.clone()])
            }
            Method::Kubernetes { role, jwt_path: path, mount_point } => {
                let jwt = std::fs::read_to_string(path)
                    .map_err(|error| Failure::Refused(format!("cannot read {}: {error}", path.display())))?;
                (mount_point, json!({"role": role, "jwt": jwt.trim()}), vec![Credential(jwt)])
            }
        };
        let mount = escape_path(mount.trim_matches('/'))
            .ok_or_else(|| Failure::Refused("the login's mount is not a path".into()))?;
        let request =
            Request::post(self.endpoint.at(&format!("/v1/auth/{mount}/login"), ""), &body, self.source.timeout);
        let reply = self.send(http, secrets.iter().fold(request, Request::hiding), None)?;
        if matches!(reply.status(), 400 | 403) {
            let message = format!("the login failed: {}", Failure::from(reply.complaint()).into_message());
            let is_about_secret_id =
                ["invalid role or secret ID", "invalid secret"].iter().any(|text| message.contains(text));
            if is_about_secret_id && matches!(self.source.auth.0, Method::AppRole { .. }) {
                let refusal =
                    Failure::Denied(format!("{message}; it is not tried again, which could lock the role out"));
                self.refusal.store(Some(Arc::new(refusal.clone())));
                return Err(refusal);
            }
            return Err(Failure::Denied(message));
        }
        Ok(reply.json::<Granted>()?.into())
    }

    fn send(&self, http: &Http, request: Request, token: Option<&Token>) -> Outcome<Reply> {
        let mut request = request.header("X-Vault-Request", "true").basic_login().credential(
            "X-Vault-Token",
            "",
            token.map(|token| &token.secret).filter(|secret| !secret.0.is_empty()),
        );
        if let Some(namespace) = &self.source.namespace {
            request = request.header("X-Vault-Namespace", namespace);
        }
        let (local, deadline) = (self.local.get(), Instant::now() + self.source.timeout);
        let (outcome, is_outage) = http.send_with_retries(&request, Some(deadline), |outcome, attempt| {
            let status = outcome.as_ref().map_or(0, Reply::status);
            // During a failover a node drops connections or answers 503, and its load balancer 502 or 504.
            let is_outage = matches!(outcome, Err(Failure::Unreachable(_))) || status >= 502;
            // A standby that has not yet heard of a new token answers 412, a rate limit 429, and a race for a token's
            // last use 500. A login that got 500 may have used up its secret id.
            let is_passing = matches!(status, 412 | 429) || (status == 500 && token.is_some());
            let may_retry = is_passing || (is_outage && !local.is_down.load(Relaxed));
            let wait = WAITS_TO_RETRY.get(attempt as usize - 1).filter(|_| may_retry);
            ((outcome, is_outage), wait.copied().map(Duration::from_millis))
        });
        // A request that `close` has cut short says nothing about the server.
        local.is_down.store(is_outage && !http.is_interrupted(), Relaxed);
        if matches!(outcome, Err(Failure::Refused(_))) {
            // The certificates may have been replaced, and a new pool reads their files again.
            *lock(&local.pool) = Pool::default();
        }
        outcome
    }

    fn renew_until_stopped(&self, signal: &Signal) {
        let local = self.local.get();
        signal.on_stop(Box::new(move || {
            let pool = std::mem::take(&mut *lock(&local.pool));
            pool.close();
        }));
        let mut failures = 0;
        loop {
            let token = self.token.load_full();
            let wait = match token.as_ref().and_then(|token| Some((token, token.due?))) {
                Some((token, due)) if due <= Instant::now() => {
                    failures = if self.renew(token).is_ok() { 0 } else { failures + 1 };
                    Some(if failures == 0 { Duration::ZERO } else { backoff(failures, FIRST_RENEWAL, LONGEST_RETRY) })
                }
                pending => pending.map(|(_, due)| due.saturating_duration_since(Instant::now())),
            };
            if !signal.sleep(wait) {
                return;
            }
        }
    }

    fn renew(&self, token: &Arc<Token>) -> Outcome<()> {
        let (http, timeout) = (self.http()?, self.source.timeout);
        let mut renewed = None;
        if token.is_renewable {
            let request = Request::post(self.endpoint.at("/v1/auth/token/renew-self", ""), &json!({}), timeout);
            let reply = self.send(&http, request, Some(token))?;
            // It is not renewable after all, or has expired.
            if !matches!(reply.status(), 400 | 403) {
                renewed = Some(Token { secret: token.secret.clone(), ..reply.json::<Granted>()?.into() });
            }
        }
        // A shorter lease shows that the token's maximum lifetime is near.
        if self.can_log_in() && renewed.as_ref().is_none_or(|renewed| renewed.lifetime < token.lifetime) {
            match self.token_after(&http, Some(token)) {
                // The old token may last a while yet. A read that needs a token logs in itself.
                Err(Failure::Denied(_)) => {}
                outcome => return outcome.map(drop),
            }
        }
        let finished = || Token { secret: token.secret.clone(), due: None, ..**token };
        self.token.compare_and_swap(token, Some(Arc::new(renewed.unwrap_or_else(finished))));
        Ok(())
    }
}
