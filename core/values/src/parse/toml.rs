//! TOML, through the `toml` crate. Dates and times become their text, as in YAML.

use std::borrow::Cow;

use ::toml::{
    Spanned,
    de::{DeInteger, DeTable, DeValue, Error},
};
use toml_parser::{
    ParseError, Source,
    lexer::TokenKind,
    parser::{Event, EventKind, RecursionGuard, parse_document},
};

use super::{Document, Fault, lines::Lines, scalar, syntax::FENCE};
use crate::{
    FromValue, List, Map, Text, Value,
    flag_fields::KILLED,
    limits::{self, Weight},
    numeral,
    patch::Patch,
    path::Segment,
    tree::{Entry, Node, Position},
};

/// The `toml` crate's own limit, for brackets inside one another and for the parts of one key.
const PARSER_DEPTH: u32 = 80;

const BAD_NUMBER: &str = "bad syntax: this is not a number; a string needs quotes";

pub(super) fn parse(text: &str) -> Result<Document, Box<Fault>> {
    if text.starts_with('\u{FEFF}') {
        return Err(Fault::syntax("the file starts with two byte-order marks", Position { line: 1, column: 1 }));
    }
    // A string over several lines must not depend on the system that saved it.
    let has_crlf = text.contains("\r\n") && !text.contains("\r\r\n");
    let text = if has_crlf { Cow::Owned(text.replace("\r\n", "\n")) } else { Cow::Borrowed(text) };
    let mut builder = Builder { text: &text, lines: Lines::of(&text), weight: Weight::default() };
    builder.check_depth()?;
    let table = DeTable::parse(&text).map_err(|error| builder.fault(&error))?;
    let root = Node::at(builder.map(table.get_ref(), 1)?, Position { line: 1, column: 1 });
    Ok(Document { root: Some(root), weight: builder.weight })
}

struct Builder<'a> {
    text: &'a str,
    lines: Lines,
    weight: Weight,
}

impl Builder<'_> {
    /// The crate limits dotted keys and brackets apart. Together they could nest deeply enough to overflow the stack.
    fn check_depth(&self) -> Result<(), Box<Fault>> {
        let (mut open, mut depth) = (Vec::new(), 0);
        for token in Source::new(self.text).lex() {
            match token.kind() {
                TokenKind::LeftCurlyBracket | TokenKind::LeftSquareBracket => {
                    depth += 1;
                    open.push(depth);
                }
                TokenKind::RightCurlyBracket | TokenKind::RightSquareBracket => {
                    depth = open.pop().map_or(0, |inside| inside - 1);
                }
                TokenKind::Comma => depth = open.last().copied().unwrap_or(0),
                TokenKind::Newline if open.is_empty() => depth = 0,
                TokenKind::Dot => depth += 1,
                _ => {}
            }
            if depth > limits::DEPTH {
                return Err(Fault::syntax(limits::too_deep(), self.lines.position(token.span().start())));
            }
        }
        Ok(())
    }

    fn map(&mut self, table: &DeTable<'_>, depth: usize) -> Result<Value, Box<Fault>> {
        let mut pairs: Vec<_> = table.iter().collect();
        pairs.sort_by_key(|(key, _)| key.span().start);
        let mut entries = Vec::with_capacity(pairs.len());
        for (key, value) in pairs {
            let name = Text::from(&**key.get_ref());
            self.weight.add(Weight { nodes: 1, bytes: name.len() });
            let node = self.node(value, key.span().start, depth);
            entries.push(Entry { node: node.map_err(|fault| under(Segment::Key(name.clone()), fault))?, key: name });
        }
        Ok(Map::from_distinct(entries.into_iter()).into())
    }

    /// A map or a list is placed at its key, which starts at `key_at`.
    fn node(&mut self, value: &Spanned<DeValue<'_>>, key_at: usize, depth: usize) -> Result<Node, Box<Fault>> {
        let is_container = matches!(value.get_ref(), DeValue::Table(_) | DeValue::Array(_));
        let at = self.lines.position(if is_container { key_at } else { value.span().start });
        if is_container && depth == limits::DEPTH {
            return Err(Fault::syntax(limits::too_deep(), at));
        }
        self.weight.add(Weight { nodes: 1, bytes: if is_container { 0 } else { value.span().len() } });
        let number = |text: &str| numeral::node(text, scalar::resolve_plain(text), at);
        let value = match value.get_ref() {
            DeValue::String(text) => Value::from(&**text),
            DeValue::Boolean(flag) => Value::Bool(*flag),
            DeValue::Datetime(_) => self.text[value.span()].into(),
            // The crate leaves these checks to whoever converts the number.
            DeValue::Integer(integer) if !has_digits(integer) => return Err(Fault::syntax(BAD_NUMBER, at)),
            // A number's text must mean the same in YAML, which has neither binary digits nor underscores.
            DeValue::Integer(integer) if integer.radix() == 2 => {
                let bits = u128::from_str_radix(integer.as_str(), 2);
                let bits = bits.map_err(|_| Fault::syntax("a binary number can have at most 128 digits", at))?;
                return Ok(number(&bits.to_string()));
            }
            DeValue::Integer(integer) => return Ok(number(&integer.to_string())),
            DeValue::Float(float) => match float.as_str().parse() {
                Ok(special) if float.as_str().ends_with(['f', 'n']) => Value::Float(special),
                Ok(_) => return Ok(number(float.as_str())),
                Err(_) => return Err(Fault::syntax(BAD_NUMBER, at)),
            },
            DeValue::Table(table) => self.map(table, depth + 1)?,
            DeValue::Array(items) => {
                let nodes = items.iter().enumerate().map(|(index, item)| {
                    self.node(item, item.span().start, depth + 1).map_err(|fault| under(Segment::Index(index), fault))
                });
                List::from_nodes(nodes.collect::<Result<Vec<_>, _>>()?.into_iter()).into()
            }
        };
        Ok(Node::at(value, at))
    }

    /// The crate's own printed form quotes the line, and its message alone does not.
    #[cold]
    fn fault(&self, error: &Error) -> Box<Fault> {
        let span = error.span().unwrap_or_default();
        let line = self.text.get(..span.start).and_then(|before| before.rsplit('\n').next()).unwrap_or_default();
        let rest = self.text.get(span.start..).unwrap_or_default();
        let message = match error.message() {
            "duplicate key" => format!("duplicate key '{}'", self.text.get(span.clone()).unwrap_or_default()),
            message if message.contains("recurs") => {
                format!("brackets, or the parts of one key, nest deeper than TOML's limit of {PARSER_DEPTH} levels")
            }
            message if message.starts_with("carriage return") => {
                "a line ends in a lone carriage return, which TOML forbids; save the file with LF or CRLF".into()
            }
            _ if line.starts_with("```") || rest.starts_with("```") => FENCE.into(),
            _ if rest.starts_with("${") || (line.ends_with('$') && rest.starts_with('{')) => {
                "a reference needs quotes in TOML, as in port = \"${PORT}\"".into()
            }
            _ if line.ends_with('\u{A0}')
                || rest.split(['\n', '"', '\'', '#']).next().is_some_and(has_no_break_space) =>
            {
                "a no-break space, as text copied from a web page has, stands where TOML needs a plain one; retype it"
                    .into()
            }
            message => format!("bad syntax: {message}"),
        };
        Fault::syntax(message, self.lines.position(span.start))
    }
}

fn has_digits(integer: &DeInteger<'_>) -> bool {
    let digits = integer.as_str().strip_prefix(['-', '+']).unwrap_or(integer.as_str());
    !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(integer.radix()))
}

fn has_no_break_space(text: &str) -> bool {
    text.contains('\u{A0}')
}

fn under(step: Segment, mut fault: Box<Fault>) -> Box<Fault> {
    fault.path.insert(0, step);
    fault
}

/// The `killed` keys of well-formed text that is refused, as for a duplicate key or a bad value, each at its path.
pub(super) fn salvage(text: &str) -> Option<Node> {
    let (source, lines) = (Source::new(text), Lines::of(text));
    let (mut events, mut error) = (Vec::<Event>::new(), None::<ParseError>);
    parse_document(&source.lex().into_vec(), &mut RecursionGuard::new(&mut events, 255), &mut error);
    if error.is_some() {
        return None;
    }
    // `path` leads to the value being read, and `open` has its length inside each table around that value.
    let (mut path, mut open, mut lists, mut switches) = (Vec::new(), vec![0], 0_usize, Patch::default());
    let mut kills = Vec::new();
    for event in events {
        let raw = source.get(event)?;
        match event.kind() {
            EventKind::ArrayOpen => lists += 1,
            EventKind::ArrayClose => lists = lists.saturating_sub(1),
            _ if lists > 0 => continue,
            EventKind::StdTableOpen | EventKind::ArrayTableOpen => path.clear(),
            EventKind::StdTableClose | EventKind::ArrayTableClose => open = vec![path.len()],
            EventKind::InlineTableOpen => open.push(path.len()),
            EventKind::InlineTableClose => drop(open.pop()),
            EventKind::SimpleKey => {
                let mut key = Cow::Borrowed("");
                raw.decode_key(&mut key, &mut ());
                path.push(Segment::Key((&*key).into()));
            }
            EventKind::Scalar
                if path.len() < limits::DEPTH && path.last().and_then(Segment::as_key) == Some(KILLED) =>
            {
                let mut value = Cow::Borrowed("");
                let _ = raw.decode_scalar(&mut value, &mut ());
                let value =
                    if event.encoding().is_some() { (&*value).into() } else { scalar::resolve_plain(raw.as_str()) };
                let node = Node::at(value, lines.position(event.span().start()));
                if bool::from_value(&node.value) == Some(true) {
                    kills.push((path.clone(), node));
                } else if node.value.as_str().is_some() {
                    switches.set(&path, node);
                }
            }
            _ => {}
        }
        if lists == 0 && matches!(event.kind(), EventKind::Scalar | EventKind::ArrayClose | EventKind::InlineTableClose)
        {
            path.truncate(*open.last()?);
        }
    }
    // Of a key that is written twice, the kill stays.
    kills.into_iter().for_each(|(path, node)| switches.set(&path, node));
    switches.apply(Some(&Value::from(Map::default()).into()))
}
