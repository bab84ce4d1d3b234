//! Environment variables as a layer.

use std::collections::BTreeMap;

use super::{flat_keys::Naming, layered, service_links::ServiceLinks};
use crate::{
    Environment, Map, Reason, Result, Value,
    layer::Origin,
    loose::Case,
    path::Segment,
    tree::{Entry, Node, Notes},
};

const LEVEL_SEPARATOR: &str = "__";

pub struct Variables {
    pub prefix: String,
}

impl Variables {
    pub fn origin(&self) -> Origin {
        Origin::named(&format!("env:{}", self.prefix))
    }

    /// The variables with the prefix, by name.
    pub fn read(&self, environment: &dyn Environment) -> Result<Node> {
        let unlisted = || self.origin().fault(Reason::SourceUnavailable, "this environment cannot list its variables");
        let mut names = environment.names().ok_or_else(unlisted)?;
        // A service's variables may reach beyond the prefix, as those of the service `my` do for `MY_SERVICE_`.
        let first_word = self.prefix.split('_').next().unwrap_or_default();
        names.retain(|name| name.starts_with(first_word));
        let values = environment.get_each(&names);
        let variables: BTreeMap<String, Vec<u8>> =
            names.into_iter().zip(values).filter_map(|(name, value)| Some((name, value?))).collect();
        let links = ServiceLinks::among(&variables);
        let mut entries = Vec::new();
        for (name, value) in variables.into_iter().filter(|(name, _)| self.is_ours(name)) {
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
            let notes = Notes { variables: vec![name.as_str().into()], ..Notes::default() };
            entries.push(Entry { key: name.into(), node: Node::from(Value::from(text)).noted(notes) });
        }
        Ok(Value::Map(Map::from_distinct(entries.into_iter())).into())
    }

    /// The prefix `APP` takes in `APP_PORT`, and not `APPLE`.
    fn is_ours(&self, name: &str) -> bool {
        let needs_separator = self.prefix.ends_with(char::is_alphanumeric);
        let rest = name.strip_prefix(&self.prefix);
        rest.is_some_and(|rest| !needs_separator || rest.starts_with('_')) && !self.stem(name).is_empty()
    }
}

impl Naming for Variables {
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
