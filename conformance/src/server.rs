//! A scripted HTTP server on loopback, and a port that refuses connections.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, Weak};
use std::thread;

use serde::Deserialize;
use serde_json::{Value as Json, json};

/// By path, with its query if that matters. `*` stands for any other.
pub type Routes = BTreeMap<String, Response>;

/// These differ between clients, and hold no credential.
const UNECHOED_HEADERS: [&str; 5] = ["host", "user-agent", "accept", "content-", "x-amz-date"];

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Response {
    status: u16,
    /// A string is sent as it is, and anything else as JSON. By default it is an error that quotes the request.
    body: Option<Json>,
}

pub struct Server {
    address: SocketAddr,
    routes: Arc<Mutex<Routes>>,
    /// An accepted connection keeps its port from other programs after the listener has gone. A client's port would
    /// not do: another client can be given it too, and then connects to itself.
    closed: (TcpStream, TcpStream),
}

impl Server {
    pub fn start(routes: Routes) -> io::Result<Server> {
        let (listener, unused) = (TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?);
        let client = TcpStream::connect(unused.local_addr()?)?;
        let (address, closed) = (listener.local_addr()?, (unused.accept()?.0, client));
        let routes = Arc::new(Mutex::new(routes));
        let shared = Arc::downgrade(&routes);
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| shared.strong_count() > 0) {
                let routes = shared.clone();
                thread::spawn(move || answer(stream, &routes));
            }
        });
        Ok(Server { address, routes, closed })
    }

    pub fn serve(&self, routes: Routes) {
        self.routes.lock().expect("nothing panics under the lock").extend(routes);
    }

    /// What cases write, and the address that it stands for.
    pub fn placeholders(&self) -> io::Result<[(&'static str, String); 2]> {
        Ok([("<server>", self.address.to_string()), ("<closed>", self.closed.0.local_addr()?.to_string())])
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.routes = Arc::default();
        // Wakes the listener, which then finds the routes gone.
        let _ = TcpStream::connect(self.address);
    }
}

fn answer(mut stream: TcpStream, routes: &Weak<Mutex<Routes>>) -> io::Result<()> {
    let mut reader = BufReader::new(&stream);
    let head: Vec<String> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let target = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    let headers = || head.iter().filter_map(|line| line.split_once(": "));
    let length = headers().find(|(name, _)| name.eq_ignore_ascii_case("content-length"));
    let mut sent = String::new();
    reader.take(length.and_then(|(_, length)| length.parse().ok()).unwrap_or(0)).read_to_string(&mut sent)?;

    let Some(Response { status, body }) = routes.upgrade().and_then(|routes| {
        let routes = routes.lock().ok()?;
        [target, target.split('?').next()?, "*"].iter().find_map(|path| routes.get(*path).cloned())
    }) else {
        return Ok(());
    };
    let body = match body {
        Some(Json::String(text)) => text,
        Some(json) => json.to_string(),
        None => {
            let is_echoed = |name: &str| !UNECHOED_HEADERS.iter().any(|start| name.to_lowercase().starts_with(start));
            let values: Vec<_> = headers().filter(|(name, _)| is_echoed(name)).map(|(_, value)| value).collect();
            let echo = format!("you sent {} {sent} to {target}", values.join(" "));
            json!({"message": echo, "errors": [echo]}).to_string()
        }
    };
    let length = body.len();
    stream.write_all(
        format!("HTTP/1.1 {status} -\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}").as_bytes(),
    )
}
