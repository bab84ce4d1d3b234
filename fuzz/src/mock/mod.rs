//! Servers on loopback that answer from a script.

mod grpc;
mod http;

use std::{
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

/// Replies in order. The last one answers every later request too.
#[derive(Default)]
struct Script {
    replies: Vec<String>,
    requests: usize,
}

pub struct Mock {
    pub url: String,
    script: Arc<Mutex<Script>>,
}

impl Mock {
    pub fn http() -> Mock {
        Mock::start(1, |stream, script| drop(http::answer(stream, script)))
    }

    /// A client may keep several connections open.
    pub fn grpc() -> Mock {
        Mock::start(32, |stream, script| drop(grpc::answer(stream, script)))
    }

    /// The threads last as long as the process, since one that starts or ends during a leak check looks like a leak.
    fn start(threads: usize, serve: fn(&TcpStream, &Mutex<Script>)) -> Mock {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Mock { url: format!("http://{}", listener.local_addr().unwrap()), script: Arc::default() };
        for _ in 0..threads {
            let (listener, script) = (listener.try_clone().unwrap(), mock.script.clone());
            thread::spawn(move || listener.incoming().flatten().for_each(|stream| serve(&stream, &script)));
        }
        mock
    }

    /// In a refusal, `^` stands for the client's credential, which a server may quote.
    pub fn play<'a>(&self, replies: impl IntoIterator<Item = &'a str>) {
        *self.script.lock().unwrap() = Script { replies: replies.into_iter().map(String::from).collect(), requests: 0 };
    }
}

fn next_reply(script: &Mutex<Script>) -> String {
    let mut script = script.lock().unwrap();
    script.requests += 1;
    assert!(script.requests < 200, "the client never stops asking");
    script.replies.get(script.requests - 1).or(script.replies.last()).cloned().unwrap_or_default()
}
