//! Random layers, and the ways to write one down.

use fastrand::Rng;
use serde_json::json;

use crate::datum::Datum;

pub const VARIABLES: [&str; 4] = ["A", "B", "c_1", "LONG_NAME"];
/// Few, so that layers collide.
const KEYS: [&str; 10] = ["a", "b", "c", "A", "404", "true", "x.y", "l[0]", "é ü", "__proto__"];
/// Values that change when pasted into YAML, or that sit at the edge of a getter's grammar.
const TEXTS: [&str; 30] = [
    "",
    "plain",
    "0123",
    "-7",
    "+7",
    "1.50",
    "1e3",
    ".5",
    "1e999",
    "true",
    "No",
    "on",
    "null",
    "~",
    "a #b",
    "k: v",
    "x\nadmin: true",
    "[1, 2]",
    "{a: 1}",
    "it's",
    "\"q\"",
    "C:\\new",
    " pad ",
    "*alias",
    "!!int 1",
    "naïve 😀",
    "- item",
    "\ttab",
    "0",
    "0x1F",
];
const DEFAULTS: [&str; 6] = ["", "d", "8080", "-1", "yes", "http://h:1/p"];

#[derive(Clone, Debug)]
pub enum Node {
    /// A `key:` with nothing after it.
    Bare,
    Scalar(Datum),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Notation {
    Yaml,
    Json,
    Memory,
}

fn pick<'t>(rng: &mut Rng, choices: &[&'t str]) -> &'t str {
    choices[rng.usize(..choices.len())]
}

pub fn variable_value(rng: &mut Rng) -> String {
    let looks_like_a_reference = rng.u8(..8) == 0;
    pick(rng, if looks_like_a_reference { &["${B}", "$$", "${", "${secret:env:A}"] } else { &TEXTS }).to_owned()
}

fn template(rng: &mut Rng) -> String {
    let piece = |rng: &mut Rng| match (rng.u8(..8), pick(rng, &VARIABLES)) {
        (0, name) => format!("${{{name}}}"),
        (1, name) => format!("${{env:{name}}}"),
        (2..=4, name) => format!("${{{name}:-{}}}", pick(rng, &DEFAULTS)),
        (5, _) => pick(rng, &["$$", "$x", "${1}", "$${A}"]).to_owned(),
        _ => pick(rng, &TEXTS).to_owned(),
    };
    let pieces = if rng.bool() { 1 } else { rng.usize(1..4) };
    (0..pieces).map(|_| piece(rng)).collect()
}

impl Node {
    pub fn random_map(rng: &mut Rng, depth: u8, bare_keys: bool) -> Node {
        let mut keys = KEYS;
        let choice_of = if rng.bool() { 4 } else { KEYS.len() };
        rng.shuffle(&mut keys[..choice_of]);
        let entries = keys[..rng.usize(..5)].iter().map(|&key| {
            let bare = bare_keys && rng.u8(..7) == 0;
            (key.to_owned(), if bare { Node::Bare } else { Node::random(rng, depth, bare_keys) })
        });
        Node::Map(entries.collect())
    }

    fn random(rng: &mut Rng, depth: u8, bare_keys: bool) -> Node {
        match rng.u8(..if depth == 0 { 8 } else { 15 }) {
            0 => Node::Scalar(Datum::Null),
            1 => Node::Scalar(Datum::Bool(rng.bool())),
            2 => Node::Scalar(Datum::Int((rng.i64(..) >> rng.u32(11..64)).into())),
            3 => Node::Scalar(Datum::Float(f64::from(rng.i16(..)) + 0.001 + rng.f64() / 2.0)),
            4..=7 => Node::Scalar(Datum::Text(template(rng))),
            8 => Node::List((0..rng.u8(..4)).map(|_| Node::random(rng, depth - 1, false)).collect()),
            _ => Node::random_map(rng, depth - 1, bare_keys),
        }
    }

    pub fn to_datum(&self) -> Datum {
        match self {
            Node::Bare => Datum::Null,
            Node::Scalar(scalar) => scalar.clone(),
            Node::List(items) => Datum::List(items.iter().map(Node::to_datum).collect()),
            Node::Map(entries) => Datum::map(entries.iter().map(|(key, node)| (key.as_str(), node.to_datum()))),
        }
    }

    /// Block YAML, with a random choice of quoting and comments.
    pub fn to_yaml(&self, rng: &mut Rng, indent: usize) -> String {
        let entries = match self {
            Node::Bare => return "\n".to_owned(),
            Node::Map(entries) if !entries.is_empty() => entries,
            _ => {
                let comment = if rng.u8(..5) == 0 { " # ${NEVER_SET}" } else { "" };
                return format!(" {}{comment}\n", self.to_flow(rng));
            }
        };
        let lines = entries.iter().map(|(key, node)| {
            let key = if rng.bool() { key.clone() } else { json!(key).to_string() };
            format!("{:indent$}{key}:{}", "", node.to_yaml(rng, indent + 2))
        });
        format!("\n{}", lines.collect::<String>())
    }

    fn to_flow(&self, rng: &mut Rng) -> String {
        match self {
            Node::Scalar(Datum::Text(text)) => {
                let one_reference = text.starts_with("${") && text.find('}') == Some(text.len() - 1);
                match rng.u8(..3) {
                    0 | 1 if one_reference => text.clone(),
                    0 if !text.contains('\n') => format!("'{}'", text.replace('\'', "''")),
                    _ => json!(text).to_string(),
                }
            }
            Node::List(items) => {
                let items: Vec<_> = items.iter().map(|item| item.to_flow(rng)).collect();
                format!("[{}]", items.join(", "))
            }
            Node::Map(entries) => {
                let entry = |(key, node): &(String, Node)| format!("{}: {}", json!(key), node.to_flow(rng));
                format!("{{{}}}", entries.iter().map(entry).collect::<Vec<_>>().join(", "))
            }
            _ => self.to_datum().to_string(),
        }
    }
}
