//! Seeds from a bootstrap file, and takes each block out of it once the store holds the value.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use dagstack_values::{
    Environment, Format, FromValue, List, Map, Text, Value, interpolate,
    local::file::File,
    parse::{Outline, Style},
    suggest,
};

use crate::{
    Result, StoreError,
    backend::Backend,
    check_id,
    directory::durable,
    flag_entry::with_written_ids,
    queue::Warnings,
    template,
    yaml_edit::{YamlEditor, value_of},
};

/// The worker whose block configures the store itself.
const OWN_NAME: &str = "configuration";
const OWN_FIELDS: [&str; 3] = ["location", "adapter", "ttl_seconds"];

/// The comment that replaces a block. It goes on naming the block's variables, which its reader may still expand.
const COMMENT: &str = "# config: now the entry ";
const VARIABLES: &str = "; it may read the variables ";

#[derive(Default)]
pub(crate) struct Bootstrap {
    path: PathBuf,
    bytes: Vec<u8>,
    pub location: Option<String>,
    pub ttl_seconds: Option<f64>,
    pub seeds: foldhash::HashMap<String, Value>,
    pub variables: Vec<Text>,
}

impl Bootstrap {
    pub fn read(path: &Path, environment: &dyn Environment) -> Result<Bootstrap> {
        let file = File::new(path, Some(Format::Yaml));
        let bytes = file.read()?;
        let root = file.parse(&bytes, true)?.value;
        let fault = |message: String| StoreError::adapter(format!("{}: {message}", path.display()));
        let mut bootstrap = Bootstrap { path: file.path, ..Bootstrap::default() };
        let workers = match root.as_map().and_then(|root| root.get("workers")) {
            Some(Value::List(workers)) => workers.clone(),
            None | Some(Value::Null) => List::default(),
            Some(_) => return Err(fault("'workers' must be a list".into())),
        };
        for (at, worker) in workers.iter().enumerate() {
            let Some((name, block)) = block_of(worker) else { continue };
            let name = name.ok_or_else(|| fault(format!("workers[{at}] has a config and no name")))?;
            if name == OWN_NAME {
                bootstrap
                    .configure(block, environment)
                    .map_err(|message| fault(format!("workers[{at}].config: {message}")))?;
            } else if bootstrap.seeds.insert(name.into(), with_written_ids(block)).is_some() {
                return Err(fault(format!("two workers named '{name}' have a config")));
            }
        }
        bootstrap.variables = bootstrap.seeds.values().flat_map(template::variables_in).collect();
        bootstrap.variables.extend(variables_in_comments(&String::from_utf8_lossy(&bytes)));
        Ok(Bootstrap { bytes, ..bootstrap })
    }

    fn configure(&mut self, block: &Value, environment: &dyn Environment) -> Result<(), String> {
        let fields = known_fields("the store", block, &OWN_FIELDS)?;
        let expanded = |key: &str, value: &Value| {
            let text = value.as_str().map(|text| interpolate(text, environment)).transpose();
            text.map(|text| text.map_or_else(|| value.clone(), Value::from))
                .map_err(|error| format!("{key}: {}", error.details()))
        };
        let text = |key: &str, value: &Value| {
            let value = expanded(key, value)?;
            value.as_str().map(String::from).ok_or_else(|| format!("{key}: {}", Text::refusal(&value)))
        };
        let location = match (fields.get("location"), fields.get("adapter")) {
            (Some(_), Some(_)) => return Err("location and adapter say the same thing; keep one of them".into()),
            (Some(location), None) => Some(text("location", location)?),
            (None, Some(adapter)) => {
                let adapter = known_fields("adapter", adapter, &["name", "config"])?;
                if text("adapter.name", adapter.get("name").unwrap_or(&Value::Null))? != "fs" {
                    return Err("adapter.name: the only adapter is 'fs'; for etcd or a server, write location".into());
                }
                let config = adapter.get("config").filter(|config| **config != Value::Null);
                let config = config.map(|config| known_fields("adapter.config", config, &["directory"])).transpose()?;
                let directory = config.and_then(|config| config.get("directory"));
                directory.map(|directory| text("adapter.config.directory", directory)).transpose()?
            }
            (None, None) => None,
        };
        self.location = location.map(|location| {
            if location.contains("://") {
                return location;
            }
            let directory = self.path.with_file_name("").join(location.strip_prefix("./").unwrap_or(&location));
            directory.to_string_lossy().into()
        });
        if let Some(ttl) = fields.get("ttl_seconds").map(|ttl| expanded("ttl_seconds", ttl)).transpose()? {
            self.ttl_seconds =
                Some(f64::from_value(&ttl).ok_or_else(|| format!("ttl_seconds: {}", f64::refusal(&ttl)))?);
        }
        Ok(())
    }

    /// Takes the blocks that the store now holds out of the file. After any failure the file stays as it was.
    pub(super) fn retire_stored_blocks(&self, backend: &dyn Backend, location: &str, warnings: &Warnings) {
        let is_stored = |id: &&String| {
            let entry = check_id(id).and_then(|()| backend.entry(id)).ok().flatten();
            entry.is_some_and(|entry| entry.summary.schema.is_some() && entry.value != Value::Null)
        };
        let stored: Vec<&String> = self.seeds.keys().filter(is_stored).collect();
        if stored.is_empty() {
            return;
        }
        let was_never_stored = |id: &&&String| {
            !backend
                .history(id, 0, u64::MAX)
                .is_ok_and(|page| page.revisions.iter().any(|past| past.value == self.seeds[**id]))
        };
        let rewritten = self.without(&stored, location).and_then(|text| {
            if let Some(id) = stored.iter().find(was_never_stored) {
                let copy = durable::keep_copy(&self.path, &self.bytes)?;
                warnings.send(format!(
                    "the store has its own value for '{id}', so that worker's block was not used; it is kept in {}",
                    copy.display()
                ));
            }
            // Another process may have rewritten it, or a person edited it, since it was read.
            if fs::read(&self.path)? == self.bytes {
                durable::replace_shared(&self.path, text.as_bytes())
            } else {
                Ok(())
            }
        });
        if let Err(why) = rewritten {
            warnings.send(format!(
                "{} still has blocks that the store has taken over, as it cannot be rewritten: {why}",
                self.path.display()
            ));
        }
    }

    pub fn without(&self, stored: &[&String], location: &str) -> io::Result<String> {
        let whole = str::from_utf8(&self.bytes).map_err(|_| io::Error::other("it is not UTF-8"))?;
        let text = whole.strip_prefix('\u{FEFF}').unwrap_or(whole);
        let (rewritten, expected) = self
            .with_blocks_replaced(text, stored, location)
            .ok_or_else(|| io::Error::other("a block does not have lines of its own"))?;
        if value_of(&rewritten) != Some(expected) {
            return Err(io::Error::other("another part of it refers to an anchor in a block"));
        }
        let listed: Vec<Text> = variables_in_comments(&rewritten).collect();
        let mut needed = stored.iter().flat_map(|id| template::variables_in(&self.seeds[*id]));
        if !needed.all(|name| listed.contains(&name)) {
            return Err(io::Error::other("a comment cannot name the variables of a block"));
        }
        Ok([&whole[..whole.len() - text.len()], &rewritten].concat())
    }

    /// The text with a comment in place of each stored block, and the value that this text should parse to.
    fn with_blocks_replaced(&self, text: &str, stored: &[&String], location: &str) -> Option<(String, Value)> {
        let (root, outline) = (value_of(text)?, Outline::of(text)?);
        let mut editor = YamlEditor::new(text);
        let mut workers: Vec<Value> = root.as_map()?.get("workers")?.as_list()?.iter().cloned().collect();
        for (worker, written) in workers.iter_mut().zip(&outline.child("workers")?.node.children) {
            let Some((Some(id), seed)) =
                block_of(worker).filter(|(id, _)| stored.iter().any(|stored| Some(stored.as_str()) == *id))
            else {
                continue;
            };
            let block = written.node.child("config").filter(|_| written.node.style == Style::Block)?;
            let names = template::variables_in(seed).join(", ");
            let variables = if names.is_empty() { names } else { format!("{VARIABLES}{names}") };
            let comment =
                format!("{COMMENT}'{id}' of the store at {}{variables}", location.replace(char::is_control, "?"));
            editor.replace(block.lead.start..editor.line_end(block.node.range.end), comment);
            *worker = with(worker.as_map()?, "config", None);
        }
        Some((editor.finish(), with(root.as_map()?, "workers", Some(Value::List(workers.into_iter().collect())))))
    }
}

fn known_fields<'a>(subject: &str, block: &'a Value, known: &[&'static str]) -> Result<&'a Map, String> {
    let fields = block.as_map().ok_or_else(|| format!("{subject} takes a map"))?;
    let Some((key, _)) = fields.iter().find(|(key, _)| !known.contains(key)) else { return Ok(fields) };
    let near =
        suggest::likely_typo(key, known.iter().copied()).map(|near| format!("; is it a misspelling of '{near}'?"));
    Err(format!("{subject} takes {}, and not '{key}'{}", known.join(", "), near.unwrap_or_default()))
}

fn variables_in_comments(text: &str) -> impl Iterator<Item = Text> {
    let comments = text
        .split(['\n', '\r'])
        .filter_map(|line| line.trim_start_matches([' ', '\t', '-']).strip_prefix(COMMENT)?.rsplit_once(VARIABLES));
    comments.flat_map(|(_, names)| names.split(',')).map(|name| Text::from(name.trim()))
}

/// A worker's name and its block, if it has a block.
fn block_of(worker: &Value) -> Option<(Option<&str>, &Value)> {
    let fields = worker.as_map()?;
    Some((fields.get("name").and_then(Value::as_str), fields.get("config").filter(|block| **block != Value::Null)?))
}

fn with(map: &Map, key: &str, value: Option<Value>) -> Value {
    let others = map.iter().filter(|(other, _)| *other != key).map(|(key, value)| (key, value.clone()));
    Value::Map(others.chain(value.map(|value| (key, value))).collect())
}
