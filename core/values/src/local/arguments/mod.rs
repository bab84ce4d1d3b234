//! Command-line arguments as a layer. Each is matched to its key once, at the load, so that a later change to the
//! layers below cannot make it unknown.

mod help;
mod words;

use std::{cell::OnceCell, sync::Arc};

use indexmap::IndexMap;
pub use words::Given;

use super::{
    near::NearKeys,
    placing::{Naming, Placer},
};
use crate::{
    Error, FromValue, List, Map, Reason, Result, Text, Value,
    flag_fields::{KILLED, is_flag},
    json::{canonical::canonical_json, exact},
    layer::{ARGUMENTS_ID, Origin},
    lookup::walk,
    loose::Case,
    mask::Masking,
    merge::merge,
    parse,
    path::{Segment, parse_path},
    settings::Settings,
    shape::{Setting, Takes, list_in},
    substitute::written_at,
    tree::{Entry, Node, Notes},
};

/// The key that each argument sets, by the argument's name.
pub struct Arguments(foldhash::HashMap<Text, Vec<Segment>>);

/// What a load knows of its arguments and of the keys that they may set.
pub struct CommandLine<'a> {
    pub words: &'a [String],
    /// What the program's own parser was given.
    pub parsed: &'a [Given],
    pub program: Option<&'a str>,
    /// The merge of the layers below.
    pub lower: &'a Node,
    pub settings: Option<&'a Settings>,
    pub exact: &'a Arc<[Vec<Segment>]>,
    pub masking: &'a Masking,
}

pub fn asks_for_help(words: &[String]) -> bool {
    words::asks_for_help(words)
}

/// The values of one key, in the order given, and the last option that gave one.
struct Gathered {
    label: String,
    values: Vec<Value>,
}

impl CommandLine<'_> {
    /// The arguments, and their values by name.
    pub fn read(&self) -> Result<(Arguments, Node)> {
        if asks_for_help(self.words) {
            return Err(self.help());
        }
        let known = self.settings.map_or_else(|| self.lower.clone(), |settings| settings.outline(self.lower));
        let (paths, advice_paths) = (OnceCell::new(), OnceCell::new());
        let placer = Placer::new(&Dotted, &known, self.exact.clone(), NearKeys::new(&known, &paths));
        let mut keys = Keys { known: &known, settings: self.settings, placer };
        let mut gathered: IndexMap<Vec<Segment>, Gathered> = IndexMap::new();
        // The program's parser has options of its own, such as `--config`.
        for given in self.parsed.iter().filter(|given| given.value != Value::Null) {
            let label = given.label();
            if let Some((path, value)) = keys.adopt(given).map_err(|why| refusal(format!("{label}: {why}")))? {
                gathered.insert(path, Gathered { label, values: vec![value] });
            }
        }
        let mut typed: IndexMap<Vec<Segment>, Gathered> = IndexMap::new();
        for given in words::parse(self.words) {
            let given = given.map_err(refusal)?;
            let label = given.label();
            let understood = keys.understand(&given);
            // What follows the space is most likely the value.
            if let Some((option, _)) = label.split_once(char::is_whitespace)
                && !matches!(understood, Ok(Some(_)))
            {
                return Err(refusal(format!(
                    "{option} has a space after it in the same argument; write {option}=VALUE"
                )));
            }
            let Some((path, value)) = understood.map_err(|why| refusal(format!("{label}: {why}")))? else {
                let name = given.name.strip_prefix("no-").unwrap_or(&given.name);
                let near =
                    NearKeys::new(&known, &advice_paths).nearest_path(name).and_then(|near| parse_path(near).ok());
                let advice = near.map(|near| format!("; the nearest is --{}", help::option_name(&near)));
                return Err(refusal(format!("there is no option {label}{}", advice.unwrap_or_default())));
            };
            let earlier = typed.entry(path).or_insert_with(|| Gathered { label: String::new(), values: Vec::new() });
            earlier.label = label;
            earlier.values.push(value);
        }
        gathered.extend(typed);
        let (mut paths, mut entries) = (foldhash::HashMap::default(), Vec::new());
        for (path, Gathered { label, values }) in gathered {
            let value = combined(values, keys.takes(&path)).map_err(|why| refusal(format!("{label}: {why}")))?;
            if !value.fits_at_depth(path.len()) {
                return Err(refusal(format!("{label}: {}", crate::limits::too_deep())));
            }
            let name = Text::from(label);
            let option = Node::default().noted(Notes { variables: vec![name.clone()], ..Notes::default() });
            if paths.insert(name.clone(), path).is_some() {
                return Err(refusal(format!("{name} stands for two keys")));
            }
            entries.push(Entry { key: name, node: written_at(&option, &value) });
        }
        Ok((Arguments(paths), Value::from(Map::from_distinct(entries.into_iter())).into()))
    }

    /// The error that carries the help. With a schema, `lower` need hold only the defaults.
    pub fn help(&self) -> Error {
        let rows = match self.settings {
            Some(settings) => settings.shape.settings().iter().map(|it| self.row(it, settings)).collect(),
            None => {
                let mut rows = Vec::new();
                list_keys(self.lower, &mut Vec::new(), &mut rows);
                rows
            }
        };
        Error::new(Reason::HelpRequested, "", help::text(self.program, rows.into_iter()))
    }

    fn row(&self, setting: &Setting, settings: &Settings) -> help::Row {
        let Setting { path, takes, .. } = setting;
        let is_open = |node: &&Node| !setting.is_secret && self.masking.at(self.lower, path).masked(node) == node.value;
        let default = walk(self.lower, path).ok().filter(|node| node.value != Value::Null);
        let facts = [
            (setting.is_required && default.is_none()).then(|| "required".to_owned()),
            default.filter(is_open).and_then(|node| as_typed(&node.value)).map(|text| format!("default: {text}")),
            settings.env_prefix.as_deref().map(|prefix| format!("env: {}", setting.variable(prefix))),
        ];
        let facts: Vec<String> = facts.into_iter().flatten().map(|fact| format!("[{fact}]")).collect();
        let description = format!("{} {}", setting.description.as_deref().unwrap_or_default(), facts.join(" "));
        help::Row { path: path.clone(), takes: (!is_only_switch(*takes)).then_some(setting.kind), description }
    }
}

/// A value as an argument would give it.
fn as_typed(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(String::from).or_else(|| canonical_json(value).ok())
}

/// Without a schema the help shows no values, since a file's or a variable's may be a secret under any name.
fn list_keys(node: &Node, path: &mut Vec<Segment>, rows: &mut Vec<help::Row>) {
    let takes = match &node.value {
        Value::Map(map) if !map.is_empty() || path.is_empty() => {
            return map.entries().iter().for_each(|entry| {
                path.push(Segment::Key(entry.key.clone()));
                list_keys(&entry.node, path, rows);
                path.pop();
            });
        }
        Value::Bool(_) => None,
        Value::Int(_) | Value::Float(_) => Some("number"),
        Value::List(_) => Some("list"),
        Value::Map(_) => Some("map"),
        Value::Null | Value::String(_) => Some("value"),
    };
    rows.push(help::Row { path: path.clone(), takes, description: String::new() });
}

struct Keys<'a> {
    /// The layers below, with a key for each of the schema's fields.
    known: &'a Node,
    settings: Option<&'a Settings>,
    placer: Placer<'a>,
}

impl Keys<'_> {
    /// The key that an option sets, and the value. `None` for an option that is unknown.
    fn understand(&mut self, given: &Given) -> Result<Option<(Vec<Segment>, Value)>, String> {
        // A key may have `no` in its own name, as `no_proxy` has.
        let (path, is_on) = match (self.find(&given.name)?, given.name.strip_prefix("no-")) {
            (Some(path), _) => (Some(path), true),
            (None, Some(name)) => (self.find(name)?, false),
            (None, None) => (None, true),
        };
        let Some(path) = path else { return Ok(None) };
        let takes = self.takes(&path);
        let value = match &given.value {
            Value::Null if takes.boolean => is_on.into(),
            _ if !is_on && !takes.boolean => return Err("only a boolean can be switched off".into()),
            _ if !is_on => return Err("it takes no value".into()),
            Value::Null => return Err("it needs a value; put '=' before one that starts with '-'".into()),
            text if is_only_switch(takes) && !(takes.null && text.as_str() == Some("null")) => {
                bool::from_value(text).ok_or("it takes true, false or no value")?.into()
            }
            text => text.clone(),
        };
        Ok(Some((path, value)))
    }

    /// The same for an option that another parser has read, and given its value.
    fn adopt(&mut self, given: &Given) -> Result<Option<(Vec<Segment>, Value)>, String> {
        if let Some(path) = self.find(&given.name)? {
            return Ok(Some((path, given.value.clone())));
        }
        let negated = given.name.strip_prefix("no").and_then(|rest| rest.strip_prefix(['-', '_']));
        let Some((name, is_off)) = negated.zip(bool::from_value(&given.value)) else { return Ok(None) };
        Ok(self.find(name)?.filter(|path| self.takes(path).boolean).map(|path| (path, (!is_off).into())))
    }

    fn find(&mut self, name: &str) -> Result<Option<Vec<Segment>>, String> {
        if name.split('.').any(str::is_empty) {
            return Ok(None);
        }
        let path = self.placer.place(name).map_err(|error| error.details().to_owned())?;
        let path =
            path.map(|path| self.settings.map_or_else(|| path.clone(), |settings| settings.respelled(path.clone())));
        Ok(path.filter(|path| self.may_set(path)))
    }

    /// An argument adds a key only where keys are free, since any other new key is more likely a slip.
    fn may_set(&self, path: &[Segment]) -> bool {
        let Err(stop) = walk(self.known, path) else { return true };
        let is_free = match (self.settings, &stop.node.value) {
            (Some(settings), _) if settings.shape.at(&path[..stop.depth.max(1)]).is_known() => {
                settings.shape.at(path).is_known()
            }
            (_, Value::Map(map)) => map.is_empty() && stop.depth > 0,
            (_, value) => *value == Value::Null || stop.node.is_whole_reference(),
        };
        is_free || self.is_kill(path)
    }

    fn is_kill(&self, path: &[Segment]) -> bool {
        path.split_last().is_some_and(|(last, flag)| {
            last.as_key() == Some(KILLED) && walk(self.known, flag).is_ok_and(|node| is_flag(flag, &node.value))
        })
    }

    /// What the schema says, or else what the value below suggests.
    fn takes(&self, path: &[Segment]) -> Takes {
        if let Some(expected) = self.settings.map(|settings| settings.shape.at(path)).filter(|it| it.is_typed()) {
            return expected.takes();
        }
        let (nothing, below) = (Takes::default(), walk(self.known, path).ok());
        match below.filter(|node| !node.is_whole_reference()).map(|node| &node.value) {
            Some(Value::Bool(_)) => Takes { boolean: true, ..nothing },
            Some(Value::List(_)) => Takes { list: true, ..nothing },
            Some(Value::Map(_)) => Takes { map: true, ..nothing },
            Some(Value::Null) | None => Takes { text: true, boolean: true, list: true, ..nothing },
            // A variable's `false` is text.
            Some(text @ Value::String(_)) => Takes { text: true, boolean: bool::from_value(text).is_some(), ..nothing },
            Some(_) => Takes { scalar: true, ..nothing },
        }
    }
}

fn is_only_switch(takes: Takes) -> bool {
    takes == Takes { boolean: true, null: takes.null, ..Takes::default() }
}

/// Each use of an option adds to a list or a map. For any other key the last one counts.
fn combined(mut values: Vec<Value>, takes: Takes) -> Result<Value, &'static str> {
    let is_only_list = takes == Takes { list: true, null: takes.null, ..Takes::default() };
    let is_list = match &values[..] {
        [Value::String(text)] => is_only_list && (text.is_empty() || text.trim_start().starts_with('{')),
        [_] => false,
        several => takes.list && several.iter().all(|value| value.as_str().is_some()),
    };
    if !is_list {
        let as_map = |value: &Value| parse::json_value(value.as_str()?).filter(|map| map.as_map().is_some());
        let maps = values.iter().map(as_map).collect::<Option<Vec<_>>>().filter(|maps| takes.map && maps.len() > 1);
        let merged = maps.and_then(|maps| maps.into_iter().map(Node::from).reduce(|all, map| merge(&all, &map)));
        return Ok(merged.map_or_else(|| values.pop().unwrap_or_default(), |map| exact::to_string(&map).into()));
    }
    let mut items = Vec::new();
    for text in values.iter().filter_map(Value::as_str) {
        match parse::json_value(text).filter(|value| value.as_map().is_some()) {
            Some(map) => items.push(Node::from(map)),
            None => {
                let list = list_in(text).ok_or("it takes items with commas between, or JSON")?;
                items.extend(list.children().cloned());
            }
        }
    }
    Ok(List::from_nodes(items.into_iter()).into())
}

fn refusal(message: String) -> Error {
    Origin::named(ARGUMENTS_ID).fault(Reason::ValidationFailed, message)
}

/// An option's name, in which dots mark the levels.
struct Dotted;

impl Naming for Dotted {
    fn levels(&self, name: &str) -> Option<Vec<Segment>> {
        Some(name.split('.').map(|level| Segment::Key(level.into())).collect())
    }

    fn stem<'a>(&self, name: &'a str) -> &'a str {
        name
    }

    fn case(&self) -> Case {
        Case::Kept
    }

    fn is_meant(&self, _: &str) -> bool {
        true
    }
}

impl Naming for Arguments {
    fn levels(&self, name: &str) -> Option<Vec<Segment>> {
        self.0.get(name).cloned()
    }

    fn stem<'a>(&self, name: &'a str) -> &'a str {
        name
    }

    fn case(&self) -> Case {
        Case::Kept
    }

    fn is_meant(&self, _: &str) -> bool {
        true
    }
}
