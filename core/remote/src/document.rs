//! One YAML, JSON or TOML document, over HTTP.

use std::{collections::BTreeMap, io::Read, sync::Arc, time::Duration};

use dagstack_engine::{
    source::{
        Credential, Failure, Link, Options, Outcome, Payload, RemoteSource, Server, ServerUrl, Session, SourceSpec,
        invalid,
    },
    task::{Interrupt, Signal},
};
use dagstack_values::{
    Environment, Format, Result,
    flags::{FNV_OFFSET, fnv},
    limits, parse,
};
use flate2::read::MultiGzDecoder;

use crate::{
    Remote,
    net::{Complaint, Endpoint, Http, Pause, Reply, Request},
    url::{FromUrl, SourceUrl},
};

const POLL_INTERVAL: Duration = Duration::from_secs(30);
/// A cache on the way must ask the server.
const DEFAULT_HEADERS: [(&str, &str); 2] = [("Cache-Control", "no-cache"), ("Accept-Encoding", "gzip")];

/// One YAML, JSON or TOML document at a URL, which is polled.
pub type HttpSource = Remote<Document>;

/// The options that only [`HttpSource`] has.
#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Document {
    url: ServerUrl,
    format: Option<Format>,
    token: Option<Credential>,
    /// The headers to send, which are treated as credentials.
    #[serde(default)]
    headers: BTreeMap<String, Credential>,
}

impl HttpSource {
    /// A user and password in `url` are sent as basic authentication.
    pub fn new(url: impl Into<String>) -> Self {
        Remote::of(Document { url: Credential::new(url), format: None, token: None, headers: BTreeMap::new() })
    }

    /// The document's language. By default it is JSON or TOML if the reply's type or the URL's extension says so, and otherwise YAML.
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
}

impl RemoteSource for HttpSource {
    fn link(&self, _: &dyn Environment) -> Result<Link> {
        let endpoint = Endpoint::parse_with_query(&self.server.url.0, &self.options.tls)?;
        let logins = [endpoint.login.is_some(), self.server.token.is_some(), self.server.has_header("Authorization")];
        if logins.into_iter().filter(|is_given| *is_given).count() > 1 {
            return Err(invalid("give only one of a user in the URL, a token and an Authorization header"));
        }
        Link::new(Located { endpoint, document: self.server.clone(), pause: Pause::default() }, &self.options)
    }
}

impl FromUrl for HttpSource {
    const SCHEMES: &[&str] = &["http", "https"];

    fn from_url(url: SourceUrl<'_>) -> Result<SourceSpec> {
        let named = serde_json::json!({"url": url.location});
        Ok(url.finish::<Self>(named)?.into())
    }
}

impl Document {
    fn has_header(&self, name: &str) -> bool {
        self.headers.keys().any(|given| given.eq_ignore_ascii_case(name))
    }
}

struct Located {
    endpoint: Endpoint,
    document: Document,
    pause: Pause,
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
        Ok(Box::new(Poller { server: self, http, options: options.clone(), tag: None, revision: None }))
    }
}

struct Poller {
    server: Arc<Located>,
    http: Http,
    options: Options,
    tag: Option<Tag>,
    /// The last document's `ETag`, even if it is not one to send back.
    revision: Option<String>,
}

/// An `ETag` means something only at the URL that gave it, and a redirect may come to lead elsewhere.
struct Tag {
    value: String,
    url: String,
}

impl Poller {
    fn send(&self) -> Outcome<Reply> {
        let Located { endpoint, document, pause } = &*self.server;
        if let Some((failure, _)) = pause.left() {
            return Err(failure);
        }
        let request = Request::get(endpoint.clone(), self.options.timeout).leaving().basic_login();
        let mut request = request.credential("Authorization", "Bearer ", document.token.as_ref());
        for (name, value) in &document.headers {
            request = request.credential(name, "", Some(value));
        }
        for (name, value) in DEFAULT_HEADERS.into_iter().filter(|(name, _)| !document.has_header(name)) {
            request = request.header(name, value);
        }
        if let Some(tag) = &self.tag {
            request = request.header("If-None-Match", &tag.value);
        }
        let reply = self.http.send(request)?;
        if reply.status() == 200 || (reply.status() == 304 && self.tag.is_some()) {
            return Ok(reply);
        }
        let failure = Failure::from(Complaint::of_status(reply.status()));
        if let Some(time) = reply.retry_after() {
            pause.begin(failure.clone(), time);
        }
        Err(failure)
    }

    fn fetch(&mut self) -> Outcome<Option<Payload>> {
        let reply = self.send()?;
        if reply.status() == 304 {
            let has_moved = self.tag.take_if(|tag| tag.url != reply.url()).is_some();
            return if has_moved { self.fetch() } else { Ok(None) };
        }
        let Located { endpoint, document, .. } = &*self.server;
        let content_type = reply.header("Content-Type").unwrap_or_default().to_ascii_lowercase();
        let types = [("json", Format::Json), ("toml", Format::Toml)];
        let by_type = types.into_iter().find(|(name, _)| content_type.contains(name)).map(|(_, format)| format);
        let format = document.format.or(by_type).or(Format::of_name(&endpoint.path)).unwrap_or(Format::Yaml);
        // A tag that is made from a time in seconds, as nginx's is, misses a second change within that second.
        let is_settled = reply.date("Last-Modified").zip(reply.date("Date")).is_none_or(|(then, now)| then < now);
        self.tag = reply.header("ETag").filter(|_| is_settled).map(|tag| Tag { value: tag.into(), url: reply.url() });
        self.revision = reply.header("ETag").map(String::from);
        let bytes = decompressed(reply)?;
        let text = parse::decode(&bytes).map_err(|_| Failure::Refused("the document is not UTF-8 text".into()))?;
        if text.trim().is_empty() {
            return Err(Failure::Refused("the reply is empty; a document with no keys is written {}".into()));
        }
        if content_type.starts_with("text/html") && text.trim_start().starts_with('<') {
            return Err(Failure::Refused("the reply is a web page, not a YAML, JSON or TOML document".into()));
        }
        Ok(Some(Payload::Document(format, text.as_ref().into())))
    }
}

/// The size limit holds both for what is sent and for what it expands to.
fn decompressed(reply: Reply) -> Outcome<Vec<u8>> {
    let coding = reply.header("Content-Encoding").unwrap_or_default().trim().to_ascii_lowercase();
    if ["deflate", "br", "zstd", "compress"].contains(&&*coding) {
        return Err(Failure::Refused(format!("the reply is compressed with {coding}; serve it plain or with gzip")));
    }
    let sent = reply.bytes()?;
    if !matches!(&*coding, "gzip" | "x-gzip") {
        return Ok(sent);
    }
    let mut bytes = Vec::new();
    let read = MultiGzDecoder::new(&sent[..]).take(limits::SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes);
    read.map_err(|_| Failure::Refused("the reply is compressed with gzip, and is damaged".into()))?;
    if bytes.len() > limits::SOURCE_BYTES { Err(Failure::TooLarge) } else { Ok(bytes) }
}

impl Session for Poller {
    fn read(&mut self) -> Outcome<Payload> {
        self.tag = None;
        Ok(self.fetch()?.expect("only a request with a tag is answered without content"))
    }

    fn wait(&mut self, signal: &Signal) -> Outcome<Option<Payload>> {
        if signal.sleep(self.options.poll_interval.unwrap_or(POLL_INTERVAL)) { self.fetch() } else { Ok(None) }
    }

    fn revision(&self) -> Option<String> {
        self.revision.clone()
    }

    fn interrupt(&self) -> Interrupt {
        self.http.interrupt()
    }
}
