//! A tree as TOML 1.0.

use dagstack_config::{Reason, Result, Segment, Value, format_path};
use dagstack_values::{
    error::{Problem, Problems},
    inspect::children,
    json::exact::kept_spelling,
    state::State,
    tree::Node,
};
use toml_writer::{ToTomlKey, ToTomlValue, TomlStringBuilder};

/// `value` is at `path` in `state`, which gives an error its place.
pub fn document(value: Value, state: &State, mut path: Vec<Segment>) -> Result<String> {
    path.retain(|step| *step != Segment::All);
    let mut writer = Writer { text: String::new(), state, path, problems: Problems::default() };
    match value {
        Value::Map(_) => writer.table(&value, ""),
        _ => writer.refuse(&format!("a TOML document is a map, and this is {}", value.kind())),
    }
    writer.problems.into_result().map(|()| writer.text)
}

struct Writer<'a> {
    text: String,
    state: &'a State,
    path: Vec<Segment>,
    problems: Problems,
}

impl Writer<'_> {
    /// A table's own values must come before the tables inside it.
    fn table(&mut self, map: &Value, header: &str) {
        let (tables, values): (Vec<_>, Vec<_>) =
            children(map).partition(|(_, child)| child.value.as_map().is_some_and(|map| !map.is_empty()));
        if !header.is_empty() && !values.is_empty() {
            let gap = if self.text.is_empty() { "" } else { "\n" };
            self.text.extend([gap, "[", header, "]\n"]);
        }
        for (step, child) in values {
            self.entry(step, child);
            self.text.push('\n');
        }
        for (step, child) in tables {
            let key = step.as_key().unwrap_or_default().to_toml_key();
            self.path.push(step);
            self.table(&child.value, &if header.is_empty() { key } else { format!("{header}.{key}") });
            self.path.pop();
        }
    }

    /// A key and its value, or an item of a list.
    fn entry(&mut self, step: Segment, node: &Node) {
        if let Some(key) = step.as_key() {
            self.text.extend([&key.to_toml_key(), " = "]);
        }
        self.path.push(step);
        match (&node.value, kept_spelling(node)) {
            (Value::Null, _) => self.refuse("TOML has no null; give the key a value, or leave it out with --path"),
            (Value::String(text), _) => self.text += &TomlStringBuilder::new(text).as_basic().to_toml_value(),
            // A number that JSON can spell is one in TOML too.
            (_, Some(spelling)) => self.text += spelling,
            (Value::Bool(flag), _) => self.text += &flag.to_toml_value(),
            (Value::Int(number), _) => self.text += &number.to_toml_value(),
            (Value::Float(number), _) if number.is_finite() => self.text += &format!("{number:?}"),
            (Value::Float(number), _) => self.text += &number.to_toml_value(),
            (Value::List(_), _) => self.inline(&node.value, '[', ']'),
            (Value::Map(_), _) => self.inline(&node.value, '{', '}'),
        }
        self.path.pop();
    }

    fn inline(&mut self, container: &Value, open: char, close: char) {
        self.text.push(open);
        for (at, (step, child)) in children(container).enumerate() {
            self.text += if at > 0 { ", " } else { "" };
            self.entry(step, child);
        }
        self.text.push(close);
    }

    fn refuse(&mut self, message: &str) {
        let Writer { state, path, problems, .. } = self;
        problems.push(|| Problem::new(Reason::TypeMismatch, format_path(path), message).at(state.place(path)));
    }
}
