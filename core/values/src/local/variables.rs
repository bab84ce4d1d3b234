//! Environment variables as a layer.

use std::{collections::BTreeMap, sync::Arc};

use super::{flat_keys::Naming, layered, service_links::ServiceLinks};
use crate::{
    Environment, Map, Reason, Result, Value,
    layer::{Origin, VARIABLES_KIND},
    loose::Case,
    path::Segment,
    shape::{Setting, Shape},
    tree::{Entry, Node, Notes, Secrecy, loose_name::loose_name},
};

const LEVEL_SEPARATOR: &str = "__";

pub struct Variables {
    pub prefix: String,
    /// The schema of the load, if this is the layer of its `env_prefix`.
    shape: Option<Arc<Shape>>,
    /// Whether the prefix counts in any case, as the rest of a name does.
    ignores_case: bool,
}

impl Variables {
    pub fn new(prefix: &str) -> Variables {
        Variables { prefix: prefix.into(), shape: None, ignores_case: false }
    }

    /// The layer of a load's `env_prefix`. It reads also the variables that the schema's fields name. With an empty
    /// prefix, it reads no others than the fields'.
    pub fn of_load(prefix: &str, shape: Option<Arc<Shape>>) -> Variables {
        Variables { prefix: prefix.into(), shape, ignores_case: true }
    }

    pub fn origin(&self) -> Origin {
        Origin::named(&format!("{VARIABLES_KIND}:{}", self.prefix))
    }

    /// The variables with the prefix, by name.
    pub fn read(&self, environment: &dyn Environment) -> Result<Node> {
        let unlisted = || self.origin().fault(Reason::SourceUnavailable, "this environment cannot list its variables");
        let mut names = environment.names().ok_or_else(unlisted)?;
        // A service's variables may reach beyond the prefix, as those of the service `my` do for `MY_SERVICE_`.
        let first_word = self.prefix.split('_').next().unwrap_or_default();
        let named: Vec<&Setting> = self.named_settings().collect();
        let is_named = |name: &str| named.iter().any(|setting| choice_of(setting, name).is_some());
        let fields = self.shape.as_ref().filter(|_| self.prefix.is_empty()).and_then(|shape| shape.root().record());
        let heads = fields.map(|fields| Heads::new(fields.iter().map(|field| loose_name(&field.name)).collect()));
        let may_be_field = |name: &str| heads.as_ref().is_none_or(|heads| heads.begin(name));
        // Whether a variable is a service's shows in those beside it.
        let may_be_link = |name: &str| name.contains("_SERVICE_") || name.contains("_PORT");
        names.retain(|name| match self.after(first_word, name).is_some() {
            true => may_be_field(name) || may_be_link(name) || is_named(name),
            false => is_named(name) || (!named.is_empty() && may_be_link(name)),
        });
        let values = environment.get_each(&names);
        let variables: BTreeMap<String, Vec<u8>> =
            names.into_iter().zip(values).filter_map(|(name, value)| Some((name, value?))).collect();
        let links = ServiceLinks::among(&variables);
        let mut entries = Vec::new();
        let is_wanted =
            |name: &str| is_named(name) || (self.is_ours(name) && (!may_be_link(name) || may_be_field(name)));
        for (name, value) in variables.into_iter().filter(|(name, _)| is_wanted(name)) {
            let text = match String::from_utf8(value) {
                Ok(text) if !links.has(&name, &text) => text,
                // With no prefix, most variables are other programs' business.
                Err(_) if !self.prefix.is_empty() => {
                    return Err(self
                        .origin()
                        .fault(Reason::EnvUnresolved, format!("variable {name} is not valid UTF-8")));
                }
                _ => continue,
            };
            let (depth, secrecy) = (environment.depth(&name), environment.is_secret(&name).then_some(Secrecy::Secret));
            let notes = Notes { variables: vec![name.as_str().into()], depth, secrecy, ..Notes::default() };
            entries.push(Entry { key: name.into(), node: Node::from(Value::from(text)).noted(notes) });
        }
        for setting in named {
            let choices = entries.iter().filter_map(|entry| Some((choice_of(setting, &entry.key)?, entry.key.clone())));
            let first = choices.min_by_key(|(choice, name)| (environment.depth(name), *choice)).map(|(_, name)| name);
            entries.retain(|entry| choice_of(setting, &entry.key).is_none() || Some(&entry.key) == first.as_ref());
        }
        Ok(Value::Map(Map::from_distinct(entries.into_iter())).into())
    }

    /// The settings that have variables of their own.
    fn named_settings(&self) -> impl Iterator<Item = &Setting> {
        self.shape.iter().flat_map(|shape| shape.settings()).filter(|setting| !setting.variables.is_empty())
    }

    /// The rest of `name`, if it begins with `start`.
    fn after<'a>(&self, start: &str, name: &'a str) -> Option<&'a str> {
        let (own, rest) = name.split_at_checked(start.len())?;
        (own == start || self.ignores_case && own.eq_ignore_ascii_case(start)).then_some(rest)
    }

    /// The prefix `APP` takes in `APP_PORT`, and not `APPLE`.
    fn is_ours(&self, name: &str) -> bool {
        let needs_separator = self.prefix.ends_with(char::is_alphanumeric);
        let rest = self.after(&self.prefix, name);
        rest.is_some_and(|rest| !needs_separator || rest.starts_with('_')) && !self.stem(name).is_empty()
    }
}

/// Loose names in order, of which none begins with another.
struct Heads(Vec<String>);

impl Heads {
    fn new(mut names: Vec<String>) -> Heads {
        names.sort_unstable();
        names.dedup_by(|longer, shorter| longer.starts_with(shorter.as_str()));
        Heads(names)
    }

    /// Whether the loose name of `name` begins with one of them. Only the last that sorts no later than it can.
    fn begin(&self, name: &str) -> bool {
        let name = loose_name(name);
        self.0[..self.0.partition_point(|head| *head <= name)].last().is_some_and(|head| name.starts_with(head))
    }
}

/// The place of `name` among the variables that a setting names.
fn choice_of(setting: &Setting, name: &str) -> Option<usize> {
    setting.variables.iter().position(|variable| variable.eq_ignore_ascii_case(name))
}

impl Naming for Variables {
    fn declared(&self, name: &str) -> Vec<Vec<Segment>> {
        let mut found: Vec<_> = self.named_settings().filter(|setting| choice_of(setting, name).is_some()).collect();
        // One field's own variable is not taken from the field that it would set anyway.
        if !found.is_empty() && self.is_ours(name) {
            let stem = loose_name(self.stem(name));
            let plain = self.shape.iter().flat_map(|shape| shape.settings()).filter(|it| it.variables.is_empty());
            found.extend(plain.filter(|setting| loose_name(&setting.variable("")) == stem));
        }
        found.into_iter().map(|setting| setting.path.clone()).collect()
    }

    fn stem<'a>(&self, name: &'a str) -> &'a str {
        name[self.prefix.len()..].trim_start_matches('_')
    }

    fn levels(&self, name: &str) -> Option<Vec<Segment>> {
        // `APP__NAME` makes a key at the top.
        let has_levels = name[self.prefix.trim_end_matches('_').len()..].contains(LEVEL_SEPARATOR);
        let levels = self.stem(name).split(LEVEL_SEPARATOR).filter(|level| !level.is_empty());
        has_levels.then(|| levels.map(|level| Segment::Key(level.into())).collect())
    }

    fn case(&self) -> Case {
        Case::Lowered
    }

    fn is_meant(&self, name: &str) -> bool {
        !self.prefix.is_empty() && name != layered::VARIABLE
    }
}
