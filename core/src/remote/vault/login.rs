//! The token: getting it, renewing it, and sending it.

use std::{
    path::Path,
    sync::{Arc, Mutex, Weak},
    time::{Duration, Instant},
};

use arc_swap::ArcSwapOption;
use serde::Deserialize;
use serde_json::json;

use super::{VaultSource, options::Method};
use crate::{
    Result,
    remote::{
        Credential, Failure, Outcome, check_times, invalid,
        net::{Endpoint, Http, Reply, Request, escape_path},
    },
    sync::{PerProcess, lock},
    task::{Signal, Task, Worker, backoff},
};

const POD_TOKEN: &str = "/var/run/secrets/kubernetes.io/serviceaccount/token";
/// A given token's lifetime is learned by renewing it. A program that ends sooner than this is spared the request.
const FIRST_RENEWAL: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(10);

pub(crate) struct Vault {
    pub(super) source: VaultSource,
    pub(super) endpoint: Endpoint,
    token: ArcSwapOption<Token>,
    local: PerProcess<Local>,
}

#[derive(Default)]
struct Local {
    /// Kept only while the renewer runs, which closes it.
    http: Mutex<Option<Http>>,
    renewer: Mutex<Weak<Task>>,
    /// Requests that start together share one login.
    logging_in: Mutex<()>,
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
        let token = match &source.auth.0 {
            Method::Token { token } if token.0.trim().is_empty() => return Err(invalid("the Vault token is empty")),
            Method::Token { token } => {
                let due = Some(Instant::now() + FIRST_RENEWAL);
                Some(Arc::new(Token { secret: token.clone(), lifetime: Duration::ZERO, due, is_renewable: true }))
            }
            _ => None,
        };
        let endpoint = Endpoint::parse(&source.addr.0, &source.tls)?;
        Ok(Vault { source, endpoint, token: token.into(), local: PerProcess::default() })
    }

    pub(super) fn new_http(&self) -> Outcome<Http> {
        Http::new(&self.source.tls, std::slice::from_ref(&self.endpoint), true)
    }

    pub(super) fn http(&self) -> Outcome<Http> {
        let local = self.local.get();
        let mut kept = lock(&local.http);
        let http = kept.clone().map_or_else(|| self.new_http(), Ok)?;
        if lock(&local.renewer).strong_count() > 0 {
            *kept = Some(http.clone());
        }
        Ok(http)
    }

    /// A 403 may mean that the token has expired, so it is tried once more after a new login.
    pub(super) fn get(&self, http: &Http, path: &str, query: &str, timeout: Duration) -> Outcome<Reply> {
        let send =
            |token: &Token| http.send(self.signed(Request::get(self.endpoint.at(path, query), timeout), Some(token)));
        let began = Instant::now();
        let token = self.token_after(http, None, timeout)?;
        let reply = send(&token)?;
        let is_new = token.due.is_some_and(|due| due - token.lifetime / 2 >= began);
        if reply.status() != 403 || is_new || !self.can_log_in() {
            return Ok(reply);
        }
        send(&*self.token_after(http, Some(&token), timeout)?)
    }

    pub(super) fn ensure_token(&self) -> Outcome<()> {
        self.token_after(&self.http()?, None, self.source.timeout).map(drop)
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
    fn token_after(&self, http: &Http, spent: Option<&Arc<Token>>, timeout: Duration) -> Outcome<Arc<Token>> {
        let usable = || self.token.load_full().filter(|token| spent.is_none_or(|spent| spent.secret != token.secret));
        if let Some(token) = usable() {
            return Ok(token);
        }
        let (local, began) = (self.local.get(), Instant::now());
        let _turn = lock(&local.logging_in);
        if let Some(token) = usable() {
            return Ok(token);
        }
        let token = Arc::new(self.log_in_anew(http, timeout.saturating_sub(began.elapsed()))?);
        self.token.store(Some(token.clone()));
        let renewer = lock(&local.renewer).upgrade();
        renewer.iter().for_each(|renewer| renewer.poke());
        Ok(token)
    }

    fn log_in_anew(&self, http: &Http, timeout: Duration) -> Outcome<Token> {
        let (mount, body, secrets) = match &self.source.auth.0 {
            Method::Token { .. } => unreachable!("a given token is never replaced"),
            Method::AppRole { role_id, secret_id, mount_point } => {
                let body = json!({"role_id": role_id.0.trim(), "secret_id": secret_id.0.trim()});
                (mount_point.as_deref().unwrap_or("approle"), body, vec![role_id.clone(), secret_id.clone()])
            }
            Method::Kubernetes { role, jwt_path, mount_point } => {
                let path = jwt_path.as_deref().unwrap_or(Path::new(POD_TOKEN));
                let jwt = std::fs::read_to_string(path)
                    .map_err(|error| Failure::Refused(format!("cannot read {}: {error}", path.display())))?;
                (
                    mount_point.as_deref().unwrap_or("kubernetes"),
                    json!({"role": role, "jwt": jwt.trim()}),
                    vec![Credential(jwt)],
                )
            }
        };
        let mount = escape_path(mount.trim_matches('/'))
            .ok_or_else(|| Failure::Refused("the login's mount is not a path".into()))?;
        let request = Request::post(self.endpoint.at(&format!("/v1/auth/{mount}/login"), ""), &body, timeout);
        let reply = http.send(self.signed(secrets.iter().fold(request, Request::hiding), None))?;
        if matches!(reply.status(), 400 | 403) {
            return Err(Failure::Denied(format!(
                "the login failed: {}",
                Failure::from(reply.complaint()).into_message()
            )));
        }
        Ok(reply.json::<Granted>()?.into())
    }

    fn signed(&self, request: Request, token: Option<&Token>) -> Request {
        let request =
            request.header("X-Vault-Request", "true").credential("X-Vault-Token", "", token.map(|token| &token.secret));
        self.source.namespace.iter().fold(request, |request, namespace| request.header("X-Vault-Namespace", namespace))
    }

    fn renew_until_stopped(&self, signal: &Signal) {
        let local = self.local.get();
        signal.on_stop(Box::new(move || lock(&local.http).take().into_iter().for_each(|http| http.interrupt()())));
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
            let reply = http.send(self.signed(request, Some(token)))?;
            // It is not renewable after all, or has expired.
            if !matches!(reply.status(), 400 | 403) {
                renewed = Some(Token { secret: token.secret.clone(), ..reply.json::<Granted>()?.into() });
            }
        }
        // A shorter lease shows that the token's maximum lifetime is near.
        if self.can_log_in() && renewed.as_ref().is_none_or(|renewed| renewed.lifetime < token.lifetime) {
            return self.token_after(&http, Some(token), timeout).map(drop);
        }
        let finished = || Token { secret: token.secret.clone(), due: None, ..**token };
        self.token.compare_and_swap(token, Some(Arc::new(renewed.unwrap_or_else(finished))));
        Ok(())
    }
}
