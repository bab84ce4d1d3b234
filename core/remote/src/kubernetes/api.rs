//! Finds the API server and the credentials for it: those given, a kubeconfig's, or else the pod's own.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use dagstack_engine::source::{Credential, Failure, Outcome, Tls, invalid};
use dagstack_values::{Environment, ProcessEnvironment, Result};

use super::{
    kubeconfig::{self, Context},
    login::Login,
};
use crate::net::{Endpoint, Http, Pause, Reply, Request, read_token, tls, variable};

const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
pub(super) const JSON: &str = "application/json";

pub(super) struct Access<'a> {
    pub api_server: &'a Option<Credential>,
    pub token: &'a Option<Credential>,
    pub token_file: &'a Option<PathBuf>,
    pub kubeconfig: &'a Option<PathBuf>,
    pub context: &'a Option<String>,
    pub tls: &'a Tls,
}

pub(super) struct Api {
    pub endpoint: Endpoint,
    pub pause: Pause,
    tls: Tls,
    login: Login,
    /// A kubeconfig's namespace.
    namespace: Option<String>,
    proxy: Proxy,
}

enum Proxy {
    None,
    OfVariables,
    Named(String),
}

impl Api {
    pub fn new(access: Access<'_>, environment: &dyn Environment) -> Result<Api> {
        let Access { api_server, token, token_file, kubeconfig, context, tls } = access;
        let token_file = token_file.as_ref().map(|path| std::path::absolute(path).unwrap_or_else(|_| path.clone()));
        let (mut login, mut tls) =
            (Login { token: token.clone(), token_file, ..Login::default() }, tls.clone().anchored());
        let names_kubeconfig = kubeconfig.is_some() || context.is_some();
        if let Some(address) = api_server {
            if names_kubeconfig {
                return Err(invalid("give either the API server's address, or a kubeconfig and its context"));
            }
            return Api::at(&address.0, tls, login);
        }
        let pod = variable(environment, "KUBERNETES_SERVICE_HOST");
        // A token that a pod's program gives is meant for the pod's cluster.
        if (names_kubeconfig || pod.is_none() || !login.has_token())
            && let Some(context) = kubeconfig::context(kubeconfig.as_deref(), context.as_deref(), environment)?
        {
            return Api::of_context(context, tls, login, pod.is_some());
        }
        // The pod's token goes only to the pod's own cluster.
        let host = pod.ok_or_else(|| {
            invalid("this is not a pod, as KUBERNETES_SERVICE_HOST is not set, and no kubeconfig has a current context, so the API server's address must be given")
        })?;
        if tls.ca_file.is_none() && tls.ca_pem.is_none() {
            tls.ca_file = Some(Path::new(SERVICE_ACCOUNT).join("ca.crt"));
        }
        login.token_file.get_or_insert_with(|| Path::new(SERVICE_ACCOUNT).join("token"));
        let host = if host.contains(':') { format!("[{host}]") } else { host };
        let port = variable(environment, "KUBERNETES_SERVICE_PORT");
        Api::at(&format!("{host}:{}", port.as_deref().unwrap_or("443")), tls, login)
    }

    fn at(address: &str, tls: Tls, login: Login) -> Result<Api> {
        let scheme = if address.contains("://") { "" } else { "https://" };
        let endpoint = Endpoint::parse(&format!("{scheme}{address}"), &tls)?;
        Api { endpoint, pause: Pause::default(), tls, login, namespace: None, proxy: Proxy::None }.with_one_login()
    }

    /// What the program gives replaces the context's, as kubectl's flags do.
    fn of_context(context: Context, mut tls: Tls, given: Login, is_pod: bool) -> Result<Api> {
        let Context { server, tls: theirs, proxy, namespace, mut login, mut password } = context;
        if tls.ca_file.is_none() && tls.ca_pem.is_none() && !tls.insecure {
            (tls.ca_file, tls.ca_pem, tls.insecure) = (theirs.ca_file, theirs.ca_pem, theirs.insecure);
        }
        tls.server_name = tls.server_name.or(theirs.server_name);
        if given.has_token() || tls.cert_file.is_some() {
            (login, password) = (given, None);
        }
        let mut api = Api::at(&server, tls, login)?;
        api.endpoint.login = api.endpoint.login.or(password);
        let namespace = namespace.or_else(|| is_pod.then(own_namespace)?.ok()).unwrap_or("default".into());
        Api { namespace: Some(namespace), proxy: proxy.map_or(Proxy::OfVariables, Proxy::Named), ..api }
            .with_one_login()
    }

    /// Both would go in the header `Authorization`.
    fn with_one_login(self) -> Result<Api> {
        if self.endpoint.login.is_some() && (self.login.has_token() || self.login.plugin.is_some()) {
            return Err(invalid("give the API server only one of a user with a password, and a token"));
        }
        Ok(self)
    }

    /// The namespace for a name that comes without one.
    pub fn namespace(&self) -> Result<String, String> {
        self.namespace.clone().map_or_else(own_namespace, Ok)
    }

    pub fn connect(&self) -> Outcome<Http> {
        let given = if self.endpoint.is_secure { tls::identity(&self.tls)? } else { None };
        let identity = given.map_or_else(|| self.login.identity(), |given| Ok(Some(given)))?;
        let open = |proxies: Option<&dyn Environment>| {
            Http::presenting(identity, &self.tls, std::slice::from_ref(&self.endpoint), proxies)
        };
        match &self.proxy {
            Proxy::None => open(None),
            Proxy::OfVariables => open(Some(&ProcessEnvironment)),
            Proxy::Named(url) => open(Some(&[("http_proxy", &**url), ("https_proxy", url)])),
        }
    }

    /// A server that sheds load, or has just started, says when to come back. That is waited for within `timeout`.
    pub fn get(&self, http: &Http, path: &str, query: &str, accept: &str, timeout: Duration) -> Outcome<Reply> {
        // The time that a credential plugin takes does not count.
        let request = self.request(path, query, accept, timeout)?;
        let deadline = Instant::now() + timeout;
        let time_left = || deadline.saturating_duration_since(Instant::now());
        loop {
            if let Some((failure, pause)) = self.pause.left()
                && (pause >= time_left() || !http.pause(pause))
            {
                return Err(failure);
            }
            if let Some(reply) = self.send(http, request.clone().within(time_left()))? {
                return Ok(reply);
            }
        }
    }

    /// `None` if the server turned the request away for a while, which begins a pause.
    pub fn send(&self, http: &Http, request: Request) -> Outcome<Option<Reply>> {
        let reply = http.send(request)?;
        if let (401, Some(plugin)) = (reply.status(), &self.login.plugin) {
            plugin.forget();
        }
        let Some(time) = reply.retry_after().filter(|_| matches!(reply.status(), 429 | 500..)) else {
            return Ok(Some(reply));
        };
        self.back_off(reply.complaint().into(), time);
        Ok(None)
    }

    pub fn back_off(&self, cause: Failure, time: Duration) {
        self.pause.begin(cause, time.max(SHORTEST_PAUSE));
    }

    pub fn request(&self, path: &str, query: &str, accept: &str, timeout: Duration) -> Outcome<Request> {
        self.login.sign(Request::get(self.endpoint.at(path, query), timeout).header("Accept", accept))
    }
}

fn own_namespace() -> Result<String, String> {
    let namespace = read_token(&Path::new(SERVICE_ACCOUNT).join("namespace")).map_err(Failure::into_message);
    Ok(namespace
        .map_err(|why| format!("no namespace is given, and the pod's own is not known: {why}"))?
        .0
        .trim()
        .into())
}

/// A name goes into a path and a selector, so it is held to the API's own rule.
pub(super) fn check_name(name: &str) -> Result<&str, String> {
    let is_valid = name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'));
    if is_valid { Ok(name) } else { Err(format!("'{}' is not a Kubernetes name", name.escape_debug())) }
}
