//! Changes a flag in the keys below an etcd prefix. A change is first tried on a copy of the keys, among the
//! configuration's other layers, and then made in one transaction.

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use dagstack_config::{
    Environment, Error, FromValue, Map, ProcessEnvironment, Reason, Segment, Text, Value, audit::Finding, deep_merge,
    format_path, parse_path,
};
use dagstack_config_server::{flags::field, paths::value_at};
use dagstack_engine::{
    source::{self, Failure, KeyChange, Link, Options, Payload, RemoteSource, Server, Session, SourceSpec, keys::Keys},
    task::{Interrupt, Signal},
};
use dagstack_store::admin::parse_value;
use dagstack_values::{
    flag_fields::KILLED,
    json::exact,
    local::places::places,
    tree::{Entry, Node},
};

use super::change::Change;
use crate::{
    commands::store::write::PATIENCE,
    load::{Shared, is_unset},
    outcome::{CommandError, Outcome},
};

/// A transaction may have 128 conditions.
const MOST_CONDITIONS: usize = 120;

/// The configuration's sources, one of which is to be changed.
struct Layers<'a> {
    shared: &'a Shared,
    sources: Vec<SourceSpec>,
    target: usize,
    link: Link,
    /// The merge of the layers below the target, or nothing if they cannot be read.
    lower: Node,
    section: Vec<Segment>,
    flag: Vec<Segment>,
}

/// What the application would make of some keys.
struct Trial {
    /// `None` if a source cannot be read.
    section: Option<Value>,
    faults: Vec<Finding>,
}

/// Gives the id of the source that it changed.
pub fn change(change: &Change, section: &str, key: &str, shared: &Shared) -> Outcome<String> {
    let layers = Layers::new(shared, section, key)?;
    let (link, began) = (&layers.link, Instant::now());
    let (mut session, mut payload) = link.open().map_err(|failure| link.error(failure))?;
    loop {
        let Payload::Keys(keys) = payload else { unreachable!("etcd gives keys") };
        let before = layers.trial(&keys, &[])?;
        if let Some(flags) = before.section.as_ref().filter(|_| change.needs_known_flag() && before.flag(key).is_none())
        {
            let message = format!("{}; --config names the application's files", change.unknown(key, flags));
            return Err(Error::new(Reason::Missing, format_path(&layers.flag), message).into());
        }
        let fields = change.fields();
        let changes = layers.changes(&keys, &fields);
        let after = layers.trial(&keys, &changes)?;
        // A key with `false` would hide that kill, and every later one in the same place.
        if matches!(change, Change::Revive) && after.flag(key).is_some_and(is_killed) {
            let message = "a file or a document kills this flag, so remove 'killed' there; 'explain' shows where. \
                           Nothing was written";
            return Err(Error::new(Reason::ValidationFailed, format_path(&layers.flag), message).into());
        }
        // A kill waits for nothing: not for other writers, and not for a valid configuration.
        let is_kill = matches!(change, Change::Kill { .. });
        if !is_kill {
            layers.check(&keys, &changes, key, &fields, &before, &after)?;
        }
        let basis = (!is_kill).then(|| layers.keys_of_flag(&keys));
        if session.change(&changes, basis.as_deref()).map_err(|failure| link.error(failure))? {
            return layers.conclude(key, is_kill, &after);
        }
        if began.elapsed() > PATIENCE {
            return Err(link
                .error(Failure::Refused("other writes kept getting in first; nothing was written".into()))
                .into());
        }
        payload = session.read().map_err(|failure| link.error(failure))?;
    }
}

fn is_killed(flag: &Value) -> bool {
    bool::from_value(field(flag, KILLED)) == Some(true)
}

impl Trial {
    fn flag(&self, key: &str) -> Option<&Value> {
        self.section.as_ref()?.as_map()?.get(key)
    }
}

impl<'a> Layers<'a> {
    fn new(shared: &'a Shared, section: &str, key: &str) -> Outcome<Layers<'a>> {
        let sources = shared.sources(shared.env.as_deref())?;
        let target = sources.iter().rposition(|source| source.is_remote() && source.id().starts_with("etcd:"));
        let Some((target, SourceSpec::Remote(etcd))) = target.map(|at| (at, &sources[at])) else {
            return Err(CommandError::Usage("a flag can be changed in a store, or in a --source that is etcd".into()));
        };
        let section = parse_path(section)?;
        if !section.iter().all(|step| step.as_key().is_some_and(is_level)) {
            return Err(CommandError::Usage("--section cannot be written as a key of etcd".into()));
        }
        let link = etcd.link(&ProcessEnvironment)?;
        let lower = shared.audit_of(sources[..target].to_vec())?.reader();
        let lower = lower.map(|lower| lower.with_state(|state, _| state.root.clone())).unwrap_or_default();
        let flag = [section.clone(), vec![Segment::Key(key.into())]].concat();
        Ok(Layers { shared, sources, target, link, lower, section, flag })
    }

    /// Replaces each field, and deletes every other key that sets it or a part of it, however that is spelt.
    fn changes(&self, keys: &Map, fields: &Map) -> Vec<KeyChange> {
        let places = self.places(keys);
        let mut changes = BTreeMap::new();
        for Entry { key: name, node } in fields.entries() {
            let path = [self.flag.clone(), vec![Segment::Key(name.clone())]].concat();
            let (document, inside) = document_of(&path);
            let rivals = places.iter().filter(|(_, place)| place.starts_with(&path)).map(|(name, _)| *name);
            let own_document = keys.get(&document).filter(|text| holds_only(text, inside)).map(|_| &*document);
            changes.extend(rivals.chain(own_document).map(|name| (name.to_owned(), None)));
            let text = match &node.value {
                Value::Null => continue,
                _ if !path.iter().filter_map(Segment::as_key).all(is_level) => None,
                Value::String(text) => Some(text.to_string()),
                value => (!value.is_container()).then(|| exact::to_string(node)),
            };
            let (name, text) = match text {
                Some(text) => (key_name(&path), text),
                None => (document, exact::to_string(&nested(inside, node))),
            };
            changes.insert(name, Some(text));
        }
        changes.into_iter().collect()
    }

    fn places<'k>(&self, keys: &'k Map) -> Vec<(&'k str, Vec<Segment>)> {
        let names = || keys.iter().map(|(name, _)| name);
        names().zip(places(names(), &Keys, &self.lower)).filter_map(|(name, place)| Some((name, place?))).collect()
    }

    /// The keys whose deletion could make the change invalid, the nearest first.
    fn keys_of_flag(&self, keys: &Map) -> Vec<String> {
        let mut places = self.places(keys);
        places.retain(|(_, place)| place.starts_with(&self.flag) || self.flag.starts_with(place));
        places.sort_by_key(|(_, place)| std::cmp::Reverse(place.len()));
        places.into_iter().take(MOST_CONDITIONS).map(|(name, _)| name.into()).collect()
    }

    fn trial(&self, keys: &Map, changes: &[KeyChange]) -> Outcome<Trial> {
        let mut changed: BTreeMap<&str, Value> = keys.iter().map(|(name, value)| (name, value.clone())).collect();
        for (name, text) in changes {
            changed.remove(&**name);
            changed.extend(text.as_deref().map(|text| (&**name, text.into())));
        }
        let options = Options { cache: None, ..self.link.options.clone() };
        let mut sources = self.sources.clone();
        sources[self.target] =
            Copied { id: self.link.origin.id.clone(), keys: Map::from_iter(changed), options }.into();
        let mut audit = self.shared.audit_of(sources)?;
        audit.check_flags(&format_path(&self.section));
        let section = audit.reader().map(|reader| {
            reader.with_state(|state, _| value_at(&state.root.value, &self.section).cloned().unwrap_or_default())
        });
        let faults = audit.findings().iter().filter(|finding| finding.code.is_error() && !is_unset(finding));
        Ok(Trial { section, faults: faults.cloned().collect() })
    }

    /// A fault that another flag has already does not stand in the way, or two could never be repaired.
    fn check(
        &self,
        keys: &Map,
        changes: &[KeyChange],
        key: &str,
        fields: &Map,
        before: &Trial,
        after: &Trial,
    ) -> Outcome<()> {
        let is_own = |fault: &Finding| parse_path(&fault.path).is_ok_and(|path| path.starts_with(&self.flag));
        let is_old = |fault: &Finding| {
            before.faults.iter().any(|old| (&old.path, &old.message) == (&fault.path, &fault.message))
        };
        let blocks = |fault: &&Finding| after.section.is_none() || is_own(fault) || !is_old(fault);
        let faults: Vec<_> = after.faults.iter().filter(blocks).cloned().collect();
        if !faults.is_empty() {
            return Err(CommandError::Configuration(faults));
        }
        for (name, wanted) in fields.iter() {
            let path = [self.flag.clone(), vec![Segment::Key(name.into())]].concat();
            let refuse = |why: String| Err(Error::new(Reason::ValidationFailed, format_path(&path), why).into());
            let (document, inside) = document_of(&path);
            let is_written = changes.iter().any(|(name, _)| *name == document);
            if is_written && keys.get(&document).is_some_and(|text| !holds_only(text, inside)) {
                return refuse(format!("the key {document} holds other fields too; nothing was written"));
            }
            let found = after.flag(key).map_or(&Value::Null, |flag| field(flag, name));
            let is_as_wanted = match wanted {
                Value::Null => *found == Value::Null || value_at(&self.lower.value, &path) == Some(found),
                _ if self.link.options.interpolate && exact::to_string(wanted).contains("${") => true,
                Value::Map(_) | Value::List(_) => deep_merge(found, wanted) == *found,
                _ => {
                    found.as_str().and_then(|text| parse_value(name, text.as_bytes()).ok()).as_ref() == Some(wanted)
                        || found == wanted
                }
            };
            if !is_as_wanted {
                return refuse("a document or a higher layer would still decide it; nothing was written".into());
            }
            if *found != Value::Null && (*wanted == Value::Null || (wanted.is_container() && found != wanted)) {
                log::warn!("what a lower layer or a document sets in '{}' still applies", format_path(&path));
            }
        }
        Ok(())
    }

    /// Says what a change that has been written does not achieve.
    fn conclude(&self, key: &str, is_kill: bool, after: &Trial) -> Outcome<String> {
        if is_kill && after.flag(key).is_some_and(|flag| !is_killed(flag)) {
            let message = "the kill is written, but a higher layer or another key overrides it; 'explain' shows which";
            return Err(Error::new(Reason::ValidationFailed, format_path(&self.flag), message).into());
        }
        if let Some(Finding { path, message, .. }) = after.faults.first() {
            let fault = if path.is_empty() { message.clone() } else { format!("{path}: {message}") };
            let effect = match (is_kill, &after.section) {
                (true, None) => "the kill holds all the same, but the flag's key could not be checked",
                (true, Some(_)) => "the kill holds all the same",
                (false, _) => "readers take this change only once that is corrected",
            };
            log::warn!("the configuration is not valid ({fault}); {effect}");
        }
        Ok(self.link.origin.id.clone())
    }
}

/// Whether a key of the tree can be one level of a key of etcd.
fn is_level(key: &str) -> bool {
    !key.is_empty() && !key.contains('/')
}

fn key_name(path: &[Segment]) -> String {
    path.iter().filter_map(Segment::as_key).collect::<Vec<_>>().join("/")
}

/// The key of a document that holds one field and so keeps its type, and the field's path inside it.
fn document_of(path: &[Segment]) -> (String, &[Segment]) {
    let levels = path[..path.len() - 1].iter().take_while(|step| step.as_key().is_some_and(is_level)).count();
    let (parent, inside) = path.split_at(levels);
    let escaped = |key: &str| key.replace('%', "%25").replace('/', "%2F");
    let name = inside.iter().filter_map(Segment::as_key).map(escaped).collect::<Vec<_>>().join(".");
    let name = key_name(&[parent, &[Segment::Key(format!("{name}.json").into())]].concat());
    (name, inside)
}

fn nested(path: &[Segment], node: &Node) -> Node {
    let wrap =
        |node, key: &str| Value::Map(Map::from_distinct([Entry { key: Text::from(key), node }].into_iter())).into();
    path.iter().rev().filter_map(Segment::as_key).fold(node.clone(), wrap)
}

/// Whether a document's text sets nothing but the field at `path`. One that cannot be parsed sets nothing.
fn holds_only(text: &Value, path: &[Segment]) -> bool {
    let Some(document) = text.as_str().and_then(|text| parse_value("", text.as_bytes()).ok()) else { return true };
    path.iter()
        .try_fold(&document, |value, step| value.as_map().filter(|map| map.len() == 1)?.get(step.as_key()?))
        .is_some()
}

/// A copy of the keys, as a source.
#[derive(Clone)]
struct Copied {
    id: String,
    keys: Map,
    options: Options,
}

/// Shows no value.
impl std::fmt::Debug for Copied {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.id)
    }
}

impl RemoteSource for Copied {
    fn link(&self, _: &dyn Environment) -> dagstack_config::Result<Link> {
        Link::new(self.clone(), &self.options)
    }
}

impl Server for Copied {
    fn id(&self) -> String {
        self.id.clone()
    }

    fn session(self: Arc<Self>, _: &Options) -> source::Outcome<Box<dyn Session>> {
        Ok(Box::new(Copied::clone(&self)))
    }
}

impl Session for Copied {
    fn read(&mut self) -> source::Outcome<Payload> {
        Ok(Payload::Keys(self.keys.clone()))
    }

    fn wait(&mut self, _: &Signal) -> source::Outcome<Option<Payload>> {
        Err(Failure::Refused("a copy does not change".into()))
    }

    fn interrupt(&self) -> Interrupt {
        Box::new(|| {})
    }
}
