//! A configuration's values as environment variables, for `exec` and `dump`.

use std::collections::HashMap;

use clap::Args;
use dagstack_config::{Error, Reader, Reason, Result, Segment, Value, audit::Finding, canonical_json, format_path};
use dagstack_values::{
    error::{Problem, Problems},
    inspect::children,
    json::exact,
    state::State,
    tree::Node,
};

use crate::declared::Declared;

#[derive(Args, Clone)]
pub struct Selection {
    /// Only this section; its keys are named from there on
    #[arg(long, value_parser = crate::commands::path, default_value = "", hide_default_value = true)]
    pub path: String,

    /// Put this before each variable's name, as PG makes PGHOST of host
    #[arg(long, value_parser = prefix, default_value = "", hide_default_value = true)]
    pub prefix: String,
}

pub struct Variable {
    pub name: String,
    pub value: String,
    pub path: Vec<Segment>,
}

pub struct Variables {
    /// In the order of their keys.
    pub list: Vec<Variable>,
    /// Says which keys were left out because only a remote source has them.
    pub warning: Option<Finding>,
}

/// Says why a variable cannot be given to its reader, if it cannot.
pub type Refusal<'a> = &'a dyn Fn(&Variable) -> Option<String>;

impl Selection {
    /// One variable for each scalar and list, as the schema converts them. Null and an empty map give none.
    pub fn variables(&self, reader: &Reader, refusal: Refusal<'_>) -> Result<Variables> {
        let (state, mut section) = reader.locate(&self.path)?;
        section.retain(|step| *step != Segment::All);
        let value = crate::json::with_ids_as_text(reader, &self.path, reader.typed()?.get(&self.path)?)?;
        if value.as_map().is_none() {
            let message = format!("--path must name a map, and this is {}", value.kind());
            return Err(Error::new(Reason::TypeMismatch, &self.path, message));
        }
        let mut collector = Collector {
            state: &state,
            declared: Declared::new(&state),
            prefix: &self.prefix,
            refusal,
            depth: section.len(),
            path: section,
            list: Vec::new(),
            by_name: HashMap::new(),
            undeclared: Vec::new(),
            problems: Problems::default(),
        };
        collector.visit(&value.into());
        collector.problems.into_result()?;
        Ok(Variables { list: collector.list, warning: undeclared_warning(&collector.undeclared) })
    }
}

struct Collector<'a> {
    state: &'a State,
    declared: Declared<'a>,
    prefix: &'a str,
    refusal: Refusal<'a>,
    /// The length of the section's path, which is no part of a name.
    depth: usize,
    path: Vec<Segment>,
    list: Vec<Variable>,
    /// Indexes into `list`.
    by_name: HashMap<String, usize>,
    undeclared: Vec<String>,
    problems: Problems,
}

impl Collector<'_> {
    fn visit(&mut self, node: &Node) {
        match &node.value {
            Value::Null => {}
            Value::Map(_) => {
                for (step, child) in children(&node.value) {
                    self.path.push(step);
                    self.visit(child);
                    self.path.pop();
                }
            }
            _ if !self.declared.has(&self.path) => self.undeclared.push(format_path(&self.path)),
            _ => {
                if let Err(message) = self.add(node) {
                    let Collector { state, path, problems, .. } = self;
                    let problem = || Problem::new(Reason::ValidationFailed, format_path(path), message);
                    problems.push(|| problem().at(state.place(path)));
                }
            }
        }
    }

    fn add(&mut self, node: &Node) -> Result<(), String> {
        let name = name(self.prefix, &self.path[self.depth..])?;
        if let Some(first) = self.by_name.get(&name).map(|at| &self.list[*at].path) {
            let place = self.state.place(first).map(|place| format!(", at {place},")).unwrap_or_default();
            let first = format_path(first);
            return Err(format!("this key and '{first}'{place} would both be the variable {name}; rename one of them"));
        }
        let variable = Variable { name, value: text(node)?, path: self.path.clone() };
        if let Some(why) = (self.refusal)(&variable) {
            return Err(why);
        }
        self.by_name.insert(variable.name.clone(), self.list.len());
        self.list.push(variable);
        Ok(())
    }
}

/// `pool_size`, `pool-size` and `poolSize` all give `POOL_SIZE`.
fn name(prefix: &str, path: &[Segment]) -> Result<String, String> {
    let mut name = prefix.to_owned();
    for (at, key) in path.iter().filter_map(Segment::as_key).enumerate() {
        if !key.is_ascii() {
            return Err("a variable's name must be ASCII; rename the key, or leave it out with --path".into());
        }
        name.extend((at > 0).then_some('_'));
        let mut follows_lower_case = false;
        for character in key.chars() {
            name.extend((follows_lower_case && character.is_ascii_uppercase()).then_some('_'));
            name.push(if character.is_ascii_alphanumeric() { character.to_ascii_uppercase() } else { '_' });
            follows_lower_case = character.is_ascii_lowercase();
        }
    }
    if !is_name(&name) {
        return Err("a variable's name must start with a letter or '_'; give it a --prefix".into());
    }
    Ok(name)
}

/// A number is as it was written unless a schema has converted it, and a list is JSON.
fn text(node: &Node) -> Result<String, String> {
    let text = match (&node.value, node.spelling()) {
        (Value::String(text), _) | (_, Some(text)) => text.to_string(),
        (Value::Float(number), _) if !number.is_finite() => dagstack_config::inspect::to_inline(&node.value),
        (value, _) => {
            // Only the canonical writer refuses NaN, and only the other keeps a number's text and the order of keys.
            let canonical = canonical_json(value).map_err(|error| error.details().to_owned())?;
            if value.is_container() { exact::to_string(node) } else { canonical }
        }
    };
    if text.contains('\0') {
        return Err("a variable cannot hold the character NUL".into());
    }
    Ok(text)
}

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn prefix(text: &str) -> Result<String, &'static str> {
    if text.is_empty() || is_name(text) {
        Ok(text.into())
    } else {
        Err("expected a letter or '_', then letters, digits or '_'")
    }
}

fn undeclared_warning(paths: &[String]) -> Option<Finding> {
    let others = match paths.len().checked_sub(1)? {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    Some(Finding::of_load_warning(&format!(
        "a remote source cannot add a variable, so there is none for '{}'{others}; declare each such key in a file or \
         the schema, where null is enough",
        paths[0]
    )))
}
