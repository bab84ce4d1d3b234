use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::support::Folder;

pub const PATIENCE: Duration = Duration::from_secs(90);

pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Etcd {
    pub address: SocketAddr,
    _process: Process,
}

pub struct Server {
    pub process: Process,
    pub url: String,
    /// Empty unless this was the first start.
    pub admin: String,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub head: String,
    pub text: String,
}

pub struct Stream(BufReader<TcpStream>);

#[derive(Debug)]
pub struct Event {
    pub name: String,
    pub id: String,
    pub data: Value,
}

pub fn serving() -> (Folder, Server) {
    let folder = Folder::with(&[]);
    let server = Server::start(&folder, "");
    (folder, server)
}

pub fn token(folder: &Folder, arguments: &str) -> String {
    let run = folder.run(&format!("token create {arguments}"));
    assert_eq!(run.status, 0, "{run:?}");
    run.out.trim().into()
}

pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "never: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

impl Etcd {
    pub fn program(name: &str) -> PathBuf {
        Path::new(&std::env::var_os("SERVERS").unwrap()).join("bin").join(name)
    }

    /// Another test may take a port between its choice and etcd's start, and then it tries other ports.
    pub fn start(folder: &Folder) -> Etcd {
        let mut started = None;
        eventually("etcd starts", || {
            let [clients, peers] =
                [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|free| free.local_addr().unwrap());
            let arguments = format!(
                "--name e --data-dir data-{} --listen-client-urls http://{clients} --advertise-client-urls http://{clients} \
                 --listen-peer-urls http://{peers} --initial-advertise-peer-urls http://{peers} --initial-cluster e=http://{peers}",
                clients.port()
            );
            let mut command = Command::new(Etcd::program("etcd"));
            command.args(arguments.split(' ')).current_dir(folder.path()).env_clear().stderr(Stdio::piped());
            let mut process = Process(command.spawn().unwrap());
            let mut log = BufReader::new(process.0.stderr.take().unwrap()).lines().map_while(Result::ok);
            if log.any(|line| line.contains("ready to serve client requests")) {
                std::thread::spawn(move || log.count());
                started = Some(Etcd { address: clients, _process: process });
            }
            started.is_some()
        });
        started.unwrap()
    }
}

impl Server {
    pub fn start(folder: &Folder, arguments: &str) -> Server {
        let mut command = folder.command(format!("serve --json --listen 0 {arguments}").trim());
        let mut process = Process(command.env("SERVER_ONLY", "hunter2").stdout(Stdio::piped()).spawn().unwrap());
        let mut line = String::new();
        BufReader::new(process.0.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let started: Value = serde_json::from_str(&line).unwrap();
        let text = |name: &str| started[name].as_str().unwrap_or_default().to_owned();
        Server { process, url: text("url"), admin: text("token") }
    }

    pub fn connect(&self) -> TcpStream {
        let socket = TcpStream::connect(self.url.split_once("://").unwrap().1).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket
    }

    /// `request` is a method and a path, and then any further header lines. HTTP/1.0 spares the tests chunks.
    pub fn send(&self, token: &str, request: &str, body: &str) -> TcpStream {
        let (line, headers) = request.split_once('\n').unwrap_or((request, ""));
        let login = (!token.is_empty()).then(|| format!("Authorization: Bearer {token}"));
        let headers: String = headers.lines().chain(login.as_deref()).flat_map(|header| [header, "\r\n"]).collect();
        let mut socket = self.connect();
        let message = format!("{line} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len());
        socket.write_all(message.as_bytes()).unwrap();
        socket
    }

    pub fn call(&self, token: &str, request: &str, body: Value) -> Reply {
        Reply::read(self.send(token, request, &if body.is_null() { String::new() } else { body.to_string() }))
    }

    pub fn get(&self, token: &str, path: &str) -> Reply {
        self.call(token, &format!("GET {path}"), Value::Null)
    }

    /// A call that must succeed.
    pub fn ok(&self, request: &str, body: Value) -> Value {
        let reply = self.call(&self.admin, request, body);
        assert_eq!(reply.status, 200, "{request}: {reply:?}");
        reply.json()
    }

    pub fn register(&self, id: &str, seed: Value) {
        self.ok(&format!("PUT /v1/entries/{id}"), json!({"schema": {}, "name": id, "seed": seed}));
    }

    pub fn set(&self, id: &str, value: Value) {
        self.ok(&format!("PUT /v1/entries/{id}/value"), json!({"value": value}));
    }

    pub fn value(&self, id: &str) -> Value {
        self.ok(&format!("GET /v1/entries/{id}"), Value::Null)["value"].take()
    }

    pub fn listen(&self, token: &str, rest: &str) -> Stream {
        let mut reader = BufReader::new(self.send(token, &format!("GET /v1/events{rest}"), ""));
        let head: Vec<_> = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        assert!(head[0].contains(" 200 "), "{head:?}");
        Stream(reader)
    }

    pub fn metric(&self, name: &str) -> u64 {
        let page = self.get(&self.admin, "/metrics").text;
        page.lines().find_map(|line| line.strip_prefix(&format!("dagstack_config_{name} "))).unwrap().parse().unwrap()
    }
}

impl Reply {
    pub fn read(mut socket: TcpStream) -> Reply {
        let mut bytes = Vec::new();
        // A server that refuses a request may reset the connection after its reply.
        let _ = socket.read_to_end(&mut bytes);
        let whole = String::from_utf8_lossy(&bytes);
        let (head, text) = whole.split_once("\r\n\r\n").unwrap();
        Reply { status: head[9..12].parse().unwrap(), head: head.to_lowercase(), text: text.into() }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("{self:?}"))
    }

    /// Such as `404 NOT_FOUND`.
    pub fn refusal(&self) -> String {
        format!("{} {}", self.status, self.json()["error"]["code"].as_str().unwrap_or_default())
    }
}

impl Iterator for Stream {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        let (mut event, began) = (Event { name: String::new(), id: String::new(), data: Value::Null }, Instant::now());
        for line in self.0.by_ref().lines().map(Result::unwrap) {
            assert!(began.elapsed() < PATIENCE, "there are only comments");
            match line.split_once(": ") {
                Some(("event", name)) => event.name = name.into(),
                Some(("id", id)) => event.id = id.into(),
                Some(("data", data)) => event.data = serde_json::from_str(data).ok()?,
                _ if line.is_empty() && !event.name.is_empty() => return Some(event),
                _ => {}
            }
        }
        None
    }
}

impl Stream {
    /// Such as `updated a 2`.
    pub fn heard(&mut self) -> String {
        match self.next().unwrap() {
            Event { name, data, .. } if name == "sync" => format!("sync {}", data["revisions"]),
            Event { name, data, .. } => format!("{name} {} {}", data["id"].as_str().unwrap(), data["revision"]),
        }
    }
}
