//! A reply is a line with a status and its message, and then a line for each protobuf message.
//! A field is its number and then `=5`, `'text'` or `{fields}`. Any other character stands for its low byte.
//! A line that starts with `!` is sent without the prefix that gRPC puts before a message.

use std::{
    io::{self, BufReader, Read, Write},
    iter::Peekable,
    net::TcpStream,
    str::Chars,
    sync::Mutex,
};

use super::{Script, next_reply};
use crate::CANARY;

const PREFACE_BYTES: usize = 24;
const DATA: u8 = 0;
const HEADERS: u8 = 1;
const SETTINGS: u8 = 4;
const ACKNOWLEDGES: u8 = 1;
const ENDS_STREAM: u8 = 1;
const ENDS_HEADERS: u8 = 4;
const NO_STREAM: [u8; 4] = [0; 4];

pub(super) fn answer(mut socket: &TcpStream, script: &Mutex<Script>) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let mut requests = BufReader::new(socket);
    requests.read_exact(&mut [0; PREFACE_BYTES])?;
    socket.write_all(&frame(SETTINGS, 0, NO_STREAM, &[]))?;
    loop {
        let mut head = [0; 9];
        requests.read_exact(&mut head)?;
        let [high, middle, low, kind, flags, stream @ ..] = head;
        let mut payload = vec![0; u32::from_be_bytes([0, high, middle, low]) as usize];
        requests.read_exact(&mut payload)?;
        match kind {
            SETTINGS if flags == 0 => socket.write_all(&frame(SETTINGS, ACKNOWLEDGES, NO_STREAM, &[]))?,
            DATA if !payload.is_empty() => socket.write_all(&reply(stream, &next_reply(script)))?,
            _ => {}
        }
    }
}

fn reply(stream: [u8; 4], written: &str) -> Vec<u8> {
    let mut lines = written.split('\n');
    let status = lines.next().unwrap_or_default();
    let (code, message) = status.split_once(' ').unwrap_or((status, ""));
    // The client waits for an election to end.
    let message = message.replace("leader", "-").replace('^', CANARY);
    let head = headers([(":status", "200"), ("content-type", "application/grpc")]);
    let mut frames = frame(HEADERS, ENDS_HEADERS, stream, &head);
    for line in lines {
        let body = fields(&mut line.trim_start_matches('!').chars().peekable());
        let prefix = [&[0], &(body.len() as u32).to_be_bytes()[..]].concat();
        frames.extend(frame(DATA, 0, stream, &if line.starts_with('!') { body } else { [prefix, body].concat() }));
    }
    let trailers = headers([("grpc-status", code), ("grpc-message", &message)]);
    [frames, frame(HEADERS, ENDS_HEADERS | ENDS_STREAM, stream, &trailers)].concat()
}

fn frame(kind: u8, flags: u8, stream: [u8; 4], payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags], &stream, payload].concat()
}

/// As HPACK's plain literals, whose length takes one byte up to 126.
fn headers(pairs: [(&str, &str); 2]) -> Vec<u8> {
    let literal = |text: &str| [&[text.len().min(126) as u8], &text.as_bytes()[..text.len().min(126)]].concat();
    pairs.into_iter().flat_map(|(name, value)| [vec![0], literal(name), literal(value)].concat()).collect()
}

fn fields(text: &mut Peekable<Chars>) -> Vec<u8> {
    let mut encoded = Vec::new();
    loop {
        let tag = number(text) << 3;
        let bytes = match text.next() {
            None | Some('}') => return encoded,
            Some('=') => {
                encoded.extend([varint(tag), varint(number(text))].concat());
                continue;
            }
            Some('{') => fields(text),
            Some('\'') => text.take_while(|next| *next != '\'').map(|next| next as u8).collect(),
            Some(other) => {
                encoded.extend((other != ' ').then_some(other as u8));
                continue;
            }
        };
        encoded.extend([varint(tag | 2), varint(bytes.len() as u64), bytes].concat());
    }
}

fn number(text: &mut Peekable<Chars>) -> u64 {
    let digits = std::iter::from_fn(|| text.next_if(char::is_ascii_digit)?.to_digit(10));
    digits.fold(0, |number: u64, digit| number.saturating_mul(10).saturating_add(digit.into()))
}

fn varint(number: u64) -> Vec<u8> {
    if number < 0x80 { vec![number as u8] } else { [vec![number as u8 | 0x80], varint(number >> 7)].concat() }
}
