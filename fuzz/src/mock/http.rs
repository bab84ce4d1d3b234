//! A reply is a status, headers, an empty line and a body. Text between backticks is sent as base64.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    sync::Mutex,
};

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{Script, next_reply};
use crate::CANARY;

/// The headers whose values a script may choose. `Location` is not one, so no input can name an address.
const HEADERS: [&str; 7] = [
    "Content-Length",
    "Content-Type",
    "Date",
    "ETag",
    "Last-Modified",
    "X-Consul-Index",
    "X-Consul-Results-Filtered-By-ACLs",
];

fn reply(written: &str) -> Vec<u8> {
    let (head, body) = written.split_once("\n\n").unwrap_or((written, ""));
    let mut lines = head.split('\n');
    // Vault's client sleeps for a second on 412.
    let status = lines.next().and_then(|line| line.parse().ok()).filter(|code| matches!(code, 200..=411 | 413..=599));
    let status: u16 = status.unwrap_or(200);
    let mut reply = format!("HTTP/1.1 {status} -\r\nConnection: close\r\nLocation: /moved\r\n");
    let is_allowed = |line: &&str| {
        line.split_once(':').is_some_and(|(name, value)| HEADERS.contains(&name) && !value.contains(char::is_control))
    };
    reply.extend(lines.filter(is_allowed).flat_map(|line| [line, "\r\n"]));
    reply.push_str("\r\n");
    for (at, part) in body.split('`').enumerate() {
        match (at % 2, status) {
            (1, _) => BASE64_STANDARD.encode_string(part, &mut reply),
            (_, 200) => reply.push_str(part),
            _ => reply.push_str(&part.replace('^', CANARY)),
        }
    }
    reply.into_bytes()
}

pub(super) fn answer(mut stream: &TcpStream, script: &Mutex<Script>) -> std::io::Result<()> {
    let (mut request, mut length) = (BufReader::new(stream), 0);
    loop {
        let mut line = String::new();
        if request.read_line(&mut line)? == 0 {
            return Ok(());
        }
        match line.trim_end().to_ascii_lowercase().split_once(": ") {
            Some(("content-length", value)) => length = value.parse().unwrap(),
            _ if line == "\r\n" => break,
            _ => {}
        }
    }
    request.read_exact(&mut vec![0; length])?;
    stream.write_all(&reply(&next_reply(script)))
}
