//! An HTTP server on loopback, whose answers a test computes.

use std::{
    collections::BTreeMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use rustls::{
    ServerConfig, ServerConnection, StreamOwned,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde_json::Value;
use server_tests::Ca;

#[derive(Clone, Debug)]
pub struct Seen {
    pub method: String,
    pub path: String,
    pub query: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl Seen {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    /// A field of the query or of the form.
    pub fn field(&self, name: &str) -> String {
        let mut fields = self.query.split('&').chain(self.body.split('&')).filter_map(|field| field.split_once('='));
        let mut parts = fields.find(|(own, _)| *own == name).unwrap_or_default().1.split('%');
        let first = parts.next().unwrap().to_owned();
        parts.fold(first, |text, part| {
            text + &char::from(u8::from_str_radix(&part[..2], 16).unwrap()).to_string() + &part[2..]
        })
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }
}

pub struct Answer(pub u16, pub Vec<(&'static str, String)>, pub String);

pub fn answer(status: u16, body: impl ToString) -> Answer {
    Answer(status, Vec::new(), body.to_string())
}

impl Answer {
    pub fn header(mut self, name: &'static str, value: &str) -> Answer {
        self.1.push((name, value.into()));
        self
    }
}

type Handler = dyn Fn(&Seen) -> Answer + Send + Sync;

/// It serves until the process ends.
pub struct Mock {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Mock {
    /// With `ca`, it speaks TLS.
    pub fn start(ca: Option<&Ca>, handler: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Mock {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = server_tests::http::url(ca.is_some(), listener.local_addr().unwrap().port());
        let (seen, tls) = (Arc::new(Mutex::new(Vec::new())), ca.map(tls));
        let log = seen.clone();
        let handler: Arc<Handler> = Arc::new(move |request: &Seen| {
            log.lock().unwrap().push(request.clone());
            handler(request)
        });
        let accept = move |stream: TcpStream| {
            let (handler, tls) = (handler.clone(), tls.clone());
            thread::spawn(move || match tls {
                Some(tls) => serve(StreamOwned::new(ServerConnection::new(tls).unwrap(), stream), &*handler),
                None => serve(stream, &*handler),
            });
        };
        thread::spawn(move || listener.incoming().flatten().for_each(accept));
        Mock { url, seen }
    }

    /// The requests since the last call.
    pub fn take(&self) -> Vec<Seen> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }
}

fn tls(ca: &Ca) -> Arc<ServerConfig> {
    let identity = ca.issue("mock");
    let builder = ServerConfig::builder_with_provider(dagstack_remote::net::tls::provider());
    let chain = vec![CertificateDer::from_pem_file(identity.cert_file).unwrap()];
    let key = PrivateKeyDer::from_pem_file(identity.key_file).unwrap();
    builder
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(chain, key)
        .unwrap()
        .into()
}

fn serve(mut stream: impl Read + Write, handler: &Handler) -> io::Result<()> {
    let mut reader = BufReader::new(&mut stream);
    let head: Vec<String> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some((method, rest)) = head.first().and_then(|line| line.split_once(' ')) else { return Ok(()) };
    let target = rest.split(' ').next().unwrap();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let headers = head.iter().filter_map(|line| line.split_once(": "));
    let headers = headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let mut seen = Seen { method: method.into(), path: path.into(), query: query.into(), headers, body: String::new() };
    reader.take(seen.header("content-length").parse().unwrap_or(0)).read_to_string(&mut seen.body)?;

    let Answer(status, headers, body) = handler(&seen);
    let kind = if body.starts_with('{') { "application/json" } else { "text/plain" };
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!("HTTP/1.1 {status} -\r\n{headers}Content-Type: {kind}\r\nContent-Length: {}\r\n", body.len());
    stream.write_all(format!("{head}Connection: close\r\n\r\n{body}").as_bytes())?;
    stream.flush()
}
