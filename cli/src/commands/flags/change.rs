//! `flags kill`, `revive` and `set`.

use std::path::PathBuf;

use clap::{Args, ValueHint};
use dagstack_config::{
    Map, Segment, Value,
    store::{StoreEntry, StoreError, StoreErrorCode},
};
use dagstack_config_server::flags::field;
use dagstack_store::admin::{AdminStore, is_flag_entry, parse_value, with_spelling};
use dagstack_values::{
    flag_fields::{KILLED, is_reserved},
    flags::with_ids_as_text,
    patch::Patch,
    suggest::likely_typo,
    tree::{Entry, Node},
};
use serde_json::json;

use super::{Place, etcd_keys};
use crate::{
    commands::store::write::{read, update},
    load::Shared,
    logger,
    outcome::{CommandError, Outcome},
    screen::Screen,
};

#[derive(Args)]
pub struct Definition {
    /// A field and its value as YAML, such as percentage=25 or 'allow=[ada, bob]'. null removes the field
    #[arg(value_name = "FIELD=VALUE", required_unless_present = "file")]
    fields: Vec<String>,

    /// Read fields from this YAML or JSON file; - is standard input
    #[arg(short, long, value_hint = ValueHint::FilePath)]
    file: Option<PathBuf>,
}

pub enum Change {
    Kill {
        /// Whether to kill a flag that no layer is seen to have.
        is_forced: bool,
    },
    Revive,
    /// Replaces these fields, and leaves the others. Null removes one.
    Set(Map),
}

impl Definition {
    pub fn parse(self) -> Outcome<Change> {
        let mut entries = Vec::new();
        if let Some(file) = &self.file {
            let (name, bytes) = read(file)?;
            let Value::Map(fields) = parse_value(&name, &bytes)? else {
                return Err(CommandError::Usage(format!("{name} must hold a flag's fields, such as 'percentage: 25'")));
            };
            entries.extend(fields.entries().iter().cloned());
        }
        for (at, argument) in self.fields.iter().enumerate() {
            // By its number, as it may be a secret.
            let malformed = || CommandError::Usage(format!("field number {} must be written as FIELD=VALUE", at + 1));
            let (name, text) = argument.split_once('=').ok_or_else(malformed)?;
            let node = match name {
                "description" if text != "null" => Value::from(text).into(),
                // Most likely a variable of the shell is not set.
                _ if text.trim().is_empty() => {
                    return Err(CommandError::Usage(format!("{name} has no value; write {name}=null to remove it")));
                }
                _ => with_spelling(parse_value(name, text.as_bytes())?, text.trim()),
            };
            entries.retain(|entry| entry.key != name);
            entries.push(Entry { key: name.into(), node });
        }
        let fields = Value::Map(Map::from_distinct(entries.into_iter()));
        let fields = with_ids_as_text(&fields).unwrap_or(fields).as_map().cloned().unwrap_or_default();
        if fields.get(KILLED).is_some_and(|killed| *killed != Value::Bool(true)) {
            return Err(CommandError::Usage(
                "'set' never undoes a kill; leave out 'killed', or use 'flags revive'".into(),
            ));
        }
        Ok(Change::Set(fields))
    }
}

impl Change {
    pub fn run(self, key: &str, place: Place, shared: &Shared, out: &mut Screen) -> Outcome<()> {
        logger::install(shared.json);
        if is_reserved(key) || key.is_empty() {
            return Err(CommandError::Usage(format!("'{key}' cannot be the key of a flag")));
        }
        let (location, revision) = if shared.has_remote_source() {
            if place.location.is_named() || place.entry.is_some() {
                return Err(CommandError::Usage("name either a store or a --source, and not both".into()));
            }
            (etcd_keys::change(&self, place.section(), key, shared)?, None)
        } else {
            shared.refuse_sources()?;
            let (store, id) = place.open_store(shared)?;
            (format!("'{id}'"), Some(self.store(&store, &id, key)?))
        };
        let done = match self {
            Change::Kill { .. } => "killed",
            Change::Revive => "revived",
            Change::Set(_) => "set",
        };
        if shared.json {
            out.json(&json!({"key": key, "done": done, "revision": revision}));
        } else {
            let revision = revision.map(|revision| format!(", at revision {revision}")).unwrap_or_default();
            out.text(&format!("{key} is {done} in {location}{revision}")).end_line();
        }
        Ok(())
    }

    /// The fields to replace. Null removes one.
    pub fn fields(&self) -> Map {
        match self {
            Change::Kill { .. } => Map::from_iter([(KILLED, true)]),
            // A `false` that stayed would override a later kill in a lower layer.
            Change::Revive => Map::from_iter([(KILLED, Value::Null)]),
            Change::Set(fields) => fields.clone(),
        }
    }

    pub fn needs_known_flag(&self) -> bool {
        matches!(self, Change::Kill { is_forced: false } | Change::Revive)
    }

    fn store(&self, store: &AdminStore, id: &str, key: &str) -> Outcome<u64> {
        let mut warnings = Vec::new();
        let revision = update(store, id, |entry| {
            warnings = self.warnings(store, entry, key);
            if !is_flag_entry(id, &entry.summary.metadata) {
                let message = format!("'{id}' does not hold flags; one that does has the metadata 'kind: flags'");
                return Err(StoreError::new(StoreErrorCode::SchemaInvalid, message));
            }
            let has_flag = |flags: &&Value| flags.as_map().is_some_and(|flags| flags.get(key).is_some());
            // A flag that a rollout brings must be as easy to kill as any other.
            let side = [&entry.value, entry.staged_value()].into_iter().find(has_flag).unwrap_or(&entry.value);
            let flag = side.as_map().and_then(|flags| flags.get(key));
            if flag.is_none() && self.needs_known_flag() {
                return Err(StoreError::new(StoreErrorCode::NotFound, self.unknown(key, &entry.value)));
            }
            let (mut patch, key) = (Patch::default(), Segment::Key(key.into()));
            let mut flag = Node::from(Value::Map(flag.and_then(Value::as_map).cloned().unwrap_or_default()));
            for Entry { key: name, node } in self.fields().entries() {
                let mut edit = Patch::default();
                let value = (node.value != Value::Null).then(|| node.clone());
                edit.replace(&[Segment::Key(name.clone())], Some(Patch::pinned(value)));
                flag = edit.apply(Some(&flag)).unwrap_or_default();
            }
            patch.replace(&[key], Some(Patch::pinned(Some(flag))));
            Ok(patch.apply(Some(&side.clone().into())).unwrap_or_default().value)
        });
        // A rollout refuses a write that changes nothing, but both its sides have this kill already.
        let revision = revision.or_else(|error| match (self, store.entry(id)) {
            (Change::Kill { .. }, Ok(entry))
                if error.code == StoreErrorCode::Conflict
                    && *field(field(&entry.value, key), KILLED) == Value::Bool(true) =>
            {
                Ok(entry.summary.revision)
            }
            _ => Err(error),
        })?;
        warnings.into_iter().for_each(|warning| log::warn!("{warning}"));
        Ok(revision)
    }

    /// What else the write replaces.
    fn warnings(&self, store: &AdminStore, entry: &StoreEntry, key: &str) -> Vec<String> {
        let is_template = field(field(&entry.value, key), KILLED).as_str().is_some_and(|text| text.contains("${"));
        let template = (is_template && self.fields().get(KILLED).is_some())
            .then(|| format!("the template in 'killed' of {key} is replaced; the entry's history has it"));
        let id = &entry.summary.id;
        let edit = store.refused_edits().contains(id).then(|| {
            format!("the file of '{id}' had an edit that was refused; a copy of it is in .store/entries/{id}/")
        });
        let is_new = entry.value.as_map().is_some_and(|flags| flags.get(key).is_none());
        let near = nearest_flag(key, &entry.value).filter(|_| is_new && matches!(self, Change::Set(_)));
        let typo = near.map(|near| format!("there was no flag '{key}', so it is added; the nearest is '{near}'"));
        template.into_iter().chain(edit).chain(typo).collect()
    }

    /// Says that `section` has no such flag.
    pub fn unknown(&self, key: &str, section: &Value) -> String {
        let near = nearest_flag(key, section).map(|near| format!("; the nearest is '{near}'")).unwrap_or_default();
        let advice = if matches!(self, Change::Kill { .. }) { "; --force kills it all the same" } else { "" };
        format!("there is no flag '{key}'{near}{advice}")
    }
}

fn nearest_flag<'a>(key: &str, section: &'a Value) -> Option<&'a str> {
    likely_typo(key, section.as_map().into_iter().flat_map(Map::iter).map(|(key, _)| key))
}
