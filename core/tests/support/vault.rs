use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Condvar, Mutex},
    thread,
};

use dagstack_config::{VaultAuth, VaultSource};
use serde_json::json;

/// Answers as Vault would if every secret had the fields `f0` to `f9`, each holding its secret's and its own name.
#[derive(Clone)]
pub struct FakeVault {
    address: String,
    shared: Arc<(Mutex<Reads>, Condvar)>,
}

#[derive(Default)]
struct Reads {
    count: usize,
    answers_from: usize,
}

impl FakeVault {
    pub fn start() -> FakeVault {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let vault = FakeVault { address: format!("http://{}", listener.local_addr().unwrap()), shared: Arc::default() };
        let server = vault.clone();
        thread::spawn(move || {
            for stream in listener.incoming() {
                let server = server.clone();
                thread::spawn(move || server.answer(stream.unwrap()));
            }
        });
        vault
    }

    pub fn source(&self) -> VaultSource {
        VaultSource::new(&self.address, VaultAuth::token("token"))
    }

    pub fn reads(&self) -> usize {
        self.shared.0.lock().unwrap().count
    }

    /// No read is answered until there have been this many in all.
    pub fn stall_until(&self, reads: usize) {
        self.shared.0.lock().unwrap().answers_from = reads;
        self.shared.1.notify_all();
    }

    fn answer(&self, mut stream: TcpStream) {
        let lines = BufReader::new(&stream).lines().map_while(Result::ok);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        let secret = head.first().and_then(|line| line.strip_prefix("GET /v1/kv/data/")?.split(' ').next());
        let body = match secret {
            Some(secret) => {
                self.shared.0.lock().unwrap().count += 1;
                self.shared.1.notify_all();
                drop(self.shared.1.wait_while(self.shared.0.lock().unwrap(), |reads| reads.count < reads.answers_from));
                let fields: serde_json::Map<_, _> =
                    (0..10).map(|n| (format!("f{n}"), json!(format!("{secret}.f{n}")))).collect();
                json!({"data": {"data": fields}}).to_string()
            }
            None => json!({"auth": {"client_token": "token", "lease_duration": 0, "renewable": false}}).to_string(),
        };
        let _ = write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}", body.len());
        let _ = stream.read_to_end(&mut Vec::new());
    }
}
