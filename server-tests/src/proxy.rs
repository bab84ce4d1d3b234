//! A TCP proxy on loopback that misbehaves on request.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{Arc, Mutex, MutexGuard},
    thread,
};

/// Stands before a port of 127.0.0.1, and starts by forwarding.
pub struct Proxy {
    /// Where clients connect.
    pub port: u16,
    shared: Arc<Shared>,
}

#[derive(Clone, Default)]
enum Behaviour {
    #[default]
    Forward,
    Silent,
    Cut,
    Answer(Arc<[u8]>),
    Closed,
}

#[derive(Default)]
struct State {
    behaviour: Behaviour,
    server: u16,
    /// A connection from before the latest silence stays silent for good, as one that a firewall forgot.
    silences: u32,
    sockets: Vec<TcpStream>,
    connections: usize,
    sent: Vec<u8>,
    received: usize,
}

#[derive(Default)]
struct Shared(Mutex<State>);

impl Proxy {
    /// Listens on a free port.
    pub fn before(server: u16) -> Proxy {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let proxy = Proxy { port: listener.local_addr().expect("it is bound").port(), shared: Arc::default() };
        proxy.lead_to(server);
        let shared = proxy.shared.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                if matches!(shared.state().behaviour, Behaviour::Closed) {
                    return;
                }
                let shared = shared.clone();
                thread::spawn(move || shared.serve(&client));
            }
        });
        proxy
    }

    /// Forwards new connections. Those that went silent stay so.
    pub fn forward(&self) {
        self.shared.state().behaviour = Behaviour::Forward;
    }

    /// Forwards new connections to this port.
    pub fn lead_to(&self, server: u16) {
        self.shared.state().server = server;
        self.forward();
    }

    /// Keeps every connection open, old or new, and passes nothing on, not even its end.
    pub fn go_silent(&self) {
        let mut state = self.shared.state();
        state.behaviour = Behaviour::Silent;
        state.silences += 1;
    }

    /// Closes every connection, and each new one at once.
    pub fn cut(&self) {
        self.close_all(Behaviour::Cut);
    }

    /// Closes every connection, and answers each new one with `reply`, whatever it asks.
    pub fn answer(&self, reply: impl AsRef<[u8]>) {
        self.close_all(Behaviour::Answer(reply.as_ref().into()));
    }

    /// How many connections clients have made.
    pub fn connections(&self) -> usize {
        self.shared.state().connections
    }

    /// All that clients have sent.
    pub fn sent(&self) -> String {
        String::from_utf8_lossy(&self.shared.state().sent).into()
    }

    /// How many bytes clients have sent.
    pub fn sent_bytes(&self) -> usize {
        self.shared.state().sent.len()
    }

    /// How many bytes clients have been given.
    pub fn received(&self) -> usize {
        self.shared.state().received
    }

    fn close_all(&self, behaviour: Behaviour) {
        let mut state = self.shared.state();
        state.behaviour = behaviour;
        state.sockets.drain(..).for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.close_all(Behaviour::Closed);
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("no thread of the proxy panics")
    }

    fn serve(&self, mut client: &TcpStream) {
        let (behaviour, server, silences) = {
            let mut state = self.state();
            state.connections += 1;
            state.sockets.extend(client.try_clone());
            (state.behaviour.clone(), state.server, state.silences)
        };
        match behaviour {
            Behaviour::Silent => return,
            Behaviour::Forward => {
                if let Ok(server) = TcpStream::connect(("127.0.0.1", server)) {
                    self.state().sockets.extend(server.try_clone());
                    return thread::scope(|scope| {
                        scope.spawn(|| self.pump(client, &server, silences, |state, bytes| state.sent.extend(bytes)));
                        self.pump(&server, client, silences, |state, bytes| state.received += bytes.len());
                    });
                }
            }
            Behaviour::Answer(reply) => {
                let mut request = [0; 16 * 1024];
                let mut length = client.read(&mut request).unwrap_or(0);
                self.state().sent.extend(&request[..length]);
                if reply.chunks(64 * 1024).all(|part| client.write_all(part).is_ok()) {
                    self.state().received += reply.len();
                }
                // To close with the request unread would reset the connection before the reply is read.
                let _ = client.shutdown(Shutdown::Write);
                while length > 0 {
                    length = client.read(&mut request).unwrap_or(0);
                }
            }
            Behaviour::Cut | Behaviour::Closed => {}
        }
        let _ = client.shutdown(Shutdown::Both);
    }

    fn pump(&self, mut from: &TcpStream, mut to: &TcpStream, silences: u32, count: fn(&mut State, &[u8])) {
        let _ = to.set_nodelay(true);
        let mut buffer = vec![0; 64 * 1024];
        loop {
            let length = from.read(&mut buffer).unwrap_or(0);
            let mut state = self.state();
            if state.silences != silences {
                return;
            }
            count(&mut state, &buffer[..length]);
            drop(state);
            if length == 0 || to.write_all(&buffer[..length]).is_err() {
                return drop(to.shutdown(Shutdown::Both));
            }
        }
    }
}
