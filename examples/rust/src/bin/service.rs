//! A web service that follows its configuration file, whose path is the first argument.
//!
//! ```yaml
//! server: {port: 8080}
//! greeting: {text: Hello, name: world}
//! ```

use std::{
    error::Error,
    io::{BufRead, BufReader, Read, Write},
    net::{Ipv4Addr, TcpListener, TcpStream},
    thread,
    time::Duration,
};

use dagstack_config::{Config, Reader};

const MAX_REQUEST_BYTES: u64 = 16 * 1024;

#[derive(serde::Deserialize)]
struct Greeting {
    text: String,
    name: String,
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: service FILE")?;
    // The socket is bound once, so a new port waits for a restart.
    let config = Config::builder().layered(path).frozen(["server.port"]).load()?;
    // Subscribing starts the watch, and makes the library refuse a file with a broken greeting.
    config.on_section_change("greeting", |old: Greeting, new: Greeting| {
        eprintln!("the greeting was {:?}, and is now {:?}", old.text, new.text);
    })?;

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, config.get_int("server.port")?.try_into()?))?;
    println!("listening on http://{}", listener.local_addr()?);
    for stream in listener.incoming() {
        // One view for each request: it cannot see half of a change.
        let (stream, view) = (stream?, config.view());
        thread::spawn(move || serve(stream, &view).unwrap_or_else(|error| eprintln!("a request failed: {error}")));
    }
    Ok(())
}

fn serve(mut stream: TcpStream, view: &Reader) -> Result<(), Box<dyn Error>> {
    stream.set_read_timeout(Some(Duration::from_secs(10)))?;
    for line in BufReader::new((&stream).take(MAX_REQUEST_BYTES)).lines() {
        if line?.is_empty() {
            break;
        }
    }
    let Greeting { text, name } = view.get_section("greeting")?;
    let body = format!("{text}, {name} (version {})\n", view.version());
    let head =
        format!("Content-Type: text/plain; charset=utf-8\r\nContent-Length: {}\r\nConnection: close", body.len());
    Ok(stream.write_all(format!("HTTP/1.1 200 OK\r\n{head}\r\n\r\n{body}").as_bytes())?)
}
