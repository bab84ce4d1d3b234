//! Finds the API server and the credentials for it: those given, or else the pod's own.

use std::{
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use dagstack_engine::source::{Credential, Failure, Outcome, Tls, invalid};
use dagstack_values::{Environment, Result};

use crate::net::{Endpoint, Http, Reply, Request};

const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);

pub(super) struct Access<'a> {
    pub api_server: &'a Option<Credential>,
    pub token: &'a Option<Credential>,
    pub token_file: &'a Option<PathBuf>,
    pub tls: &'a Tls,
}

pub(super) struct Api {
    pub endpoint: Endpoint,
    pub tls: Tls,
    token: Option<Credential>,
    token_file: Option<PathBuf>,
}

impl Api {
    pub fn new(
        Access { api_server, token, token_file, tls }: Access<'_>,
        environment: &dyn Environment,
    ) -> Result<Api> {
        let (token, mut tls) = (token.clone(), tls.clone().anchored());
        let mut token_file = token_file.as_ref().map(|path| std::path::absolute(path).unwrap_or_else(|_| path.clone()));
        let address = match api_server {
            Some(address) if address.0.contains("://") => address.0.clone(),
            Some(address) => format!("https://{}", address.0),
            // The pod's token goes only to the pod's own cluster.
            None => {
                let variable = |name| environment.get(name).and_then(|bytes| String::from_utf8(bytes).ok());
                let host = variable("KUBERNETES_SERVICE_HOST").ok_or_else(|| {
                    invalid("this is not a pod, as KUBERNETES_SERVICE_HOST is not set, so the API server's address must be given")
                })?;
                if tls.ca_file.is_none() && tls.ca_pem.is_none() {
                    tls.ca_file = Some(Path::new(SERVICE_ACCOUNT).join("ca.crt"));
                }
                token_file.get_or_insert_with(|| Path::new(SERVICE_ACCOUNT).join("token"));
                let host = if host.contains(':') { format!("[{host}]") } else { host };
                format!("https://{host}:{}", variable("KUBERNETES_SERVICE_PORT").as_deref().unwrap_or("443"))
            }
        };
        Ok(Api { endpoint: Endpoint::parse(&address, &tls)?, tls, token, token_file })
    }

    /// A server that sheds load, or has just started, says when to come back. That is waited for within `timeout`.
    pub fn get(&self, http: &Http, path: &str, query: &str, timeout: Duration) -> Outcome<Reply> {
        let deadline = Instant::now() + timeout;
        loop {
            let reply = http.send(self.request(path, query, deadline.saturating_duration_since(Instant::now()))?)?;
            let pause = reply.retry_after().filter(|_| matches!(reply.status(), 429 | 500..));
            match pause.map(|pause| pause.max(SHORTEST_PAUSE)) {
                Some(pause) if pause < deadline.saturating_duration_since(Instant::now()) => thread::sleep(pause),
                _ => return Ok(reply),
            }
        }
    }

    /// A pod's token rotates, so its file is read for each request.
    pub fn request(&self, path: &str, query: &str, timeout: Duration) -> Outcome<Request> {
        let token = match (&self.token, &self.token_file) {
            (None, Some(file)) => Some(Credential(read(file).map_err(Failure::Refused)?)),
            (token, _) => token.clone(),
        };
        let request = Request::get(self.endpoint.at(path, query), timeout).header("Accept", "application/json");
        Ok(request.credential("Authorization", "Bearer ", token.as_ref()))
    }
}

pub(super) fn own_namespace() -> Result<String, String> {
    let namespace = read(&Path::new(SERVICE_ACCOUNT).join("namespace"));
    Ok(namespace.map_err(|why| format!("no namespace is given, and the pod's own is not known: {why}"))?.trim().into())
}

/// A name goes into a path and a selector, so it is held to the API's own rule.
pub(super) fn check_name(name: &str) -> Result<&str, String> {
    let is_valid = name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'));
    if is_valid { Ok(name) } else { Err(format!("'{}' is not a Kubernetes name", name.escape_debug())) }
}

fn read(path: &Path) -> Result<String, String> {
    std::fs::read_to_string(path).map_err(|error| format!("cannot read {}: {error}", path.display()))
}
