//! One YAML or JSON document, over HTTP.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use super::{
    Credential, Failure, Link, Options, Outcome, Payload, Remote, Server, Session,
    net::{Complaint, Endpoint, Http, Request},
};
use crate::{
    Format, Result,
    flags::{FNV_OFFSET, fnv},
    parse,
    task::{Interrupt, Signal},
};

const POLL_INTERVAL: Duration = Duration::from_secs(30);

/// One YAML or JSON document at a URL, which is polled.
pub type HttpSource = Remote<Document>;

#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Document {
    url: Credential,
    format: Option<Format>,
    token: Option<Credential>,
    #[serde(default)]
    headers: BTreeMap<String, Credential>,
}

impl HttpSource {
    /// A user and password in `url` are sent as basic authentication.
    pub fn new(url: impl Into<String>) -> Self {
        Remote::of(Document { url: Credential::new(url), format: None, token: None, headers: BTreeMap::new() })
    }

    /// By default it is JSON if the reply's type or the URL's extension says so, and otherwise YAML.
    pub fn format(mut self, format: Format) -> Self {
        self.server.format = Some(format);
        self
    }

    /// Sends a bearer token.
    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.server.token = Some(Credential::new(token));
        self
    }

    /// Sends a header, which is treated as a credential.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.server.headers.insert(name.into(), Credential::new(value));
        self
    }

    /// How often to ask; 30 s by default.
    pub fn poll_interval(mut self, interval: Duration) -> Self {
        self.options.poll_interval = Some(interval);
        self
    }

    pub(crate) fn link(&self) -> Result<Link> {
        let endpoint = Endpoint::parse(&self.server.url.0, &self.options.tls)?;
        Link::new(Located { endpoint, document: self.server.clone() }, &self.options)
    }
}

struct Located {
    endpoint: Endpoint,
    document: Document,
}

impl Server for Located {
    fn id(&self) -> String {
        self.endpoint.base()
    }

    /// The query chooses the document, but may hold a token, so only its hash is kept.
    fn cache_id(&self) -> String {
        match self.endpoint.query.0.as_str() {
            "" => self.id(),
            query => format!("{}?{:08x}", self.id(), fnv(FNV_OFFSET, query)),
        }
    }

    fn session(self: Arc<Self>, options: &Options) -> Outcome<Box<dyn Session>> {
        let http = Http::new(&options.tls, std::slice::from_ref(&self.endpoint), true)?;
        Ok(Box::new(Poller { server: self, http, options: options.clone(), tag: None }))
    }
}

struct Poller {
    server: Arc<Located>,
    http: Http,
    options: Options,
    tag: Option<String>,
}

impl Poller {
    fn fetch(&mut self) -> Outcome<Option<Payload>> {
        let Located { endpoint, document } = &*self.server;
        let request = Request::get(endpoint.clone(), self.options.timeout).leaving().basic_login();
        let mut request = request.credential("Authorization", "Bearer ", document.token.as_ref());
        for (name, value) in &document.headers {
            request = request.credential(name, "", Some(value));
        }
        if let Some(tag) = &self.tag {
            request = request.header("If-None-Match", tag);
        }
        let reply = self.http.send(request)?;
        match reply.status() {
            200 => {}
            304 if self.tag.is_some() => return Ok(None),
            status => return Err(Complaint::of_status(status).into()),
        }
        let content_type = reply.header("Content-Type").unwrap_or_default().to_ascii_lowercase();
        let is_json = content_type.contains("json") || endpoint.path.ends_with(".json");
        let format = document.format.unwrap_or(if is_json { Format::Json } else { Format::Yaml });
        // A tag that is made from a time in seconds, as nginx's is, misses a second change within that second.
        let is_settled = reply.header("Last-Modified").is_none_or(|modified| Some(modified) != reply.header("Date"));
        self.tag = reply.header("ETag").filter(|_| is_settled).map(str::to_owned);
        let bytes = reply.bytes()?;
        let text = parse::decode(&bytes).map_err(|_| Failure::Refused("the document is not UTF-8 text".into()))?;
        if text.trim().is_empty() {
            return Err(Failure::Refused("the reply is empty; a document with no keys is written {}".into()));
        }
        if content_type.starts_with("text/html") && text.trim_start().starts_with('<') {
            return Err(Failure::Refused("the reply is a web page, not a YAML or JSON document".into()));
        }
        Ok(Some(Payload::Document(format, text.as_ref().into())))
    }
}

impl Session for Poller {
    fn read(&mut self) -> Outcome<Payload> {
        self.tag = None;
        Ok(self.fetch()?.expect("only a request with a tag is answered without content"))
    }

    fn wait(&mut self, signal: &Signal) -> Outcome<Option<Payload>> {
        if signal.sleep(self.options.poll_interval.unwrap_or(POLL_INTERVAL)) { self.fetch() } else { Ok(None) }
    }

    fn interrupt(&self) -> Interrupt {
        self.http.interrupt()
    }
}
