use std::{
    io::{self, IsTerminal, Read},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use clap::{Args, ValueHint};
use dagstack_config::{
    Segment, Value,
    inspect::to_inline,
    limits, parse_path,
    store::{Registration, Result, StoreEntry, StoreError, StoreErrorCode, StoreOptions},
};
use dagstack_config_server::paths::with_edits;
use dagstack_store::admin::{AdminStore, parse_value, with_spelling};
use dagstack_values::flag_fields::KILLED;
use serde_json::json;

use super::{instances, kills::KillGuard, rollout};
use crate::{
    input,
    load::Shared,
    outcome::{CommandError, Outcome, Verdict},
    screen::Screen,
};

/// How long a change to one part goes on trying while other writes get in first.
pub const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Args)]
pub struct Set {
    id: String,

    /// YAML or JSON [default: standard input]
    #[arg(allow_negative_numbers = true, conflicts_with = "file")]
    value: Option<String>,

    /// Read the value from this file
    #[arg(short, long, value_hint = ValueHint::FilePath)]
    file: Option<PathBuf>,

    /// Replace only this part, such as pool.size or hosts[0]
    #[arg(short, long, value_parser = crate::commands::path)]
    path: Option<String>,

    /// Take the value as one string, whatever it looks like
    #[arg(long)]
    string: bool,

    /// Fail unless the entry is still at this revision
    #[arg(long, value_name = "N")]
    if_revision: Option<u64>,

    #[command(flatten)]
    kills: KillGuard,

    #[command(flatten)]
    plan: rollout::Plan,
}

#[derive(Args)]
pub struct Register {
    id: String,

    /// Its JSON Schema, as JSON or YAML
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    schema: PathBuf,

    /// For people [default: the one it has, or its id]
    #[arg(long)]
    name: Option<String>,

    /// For people [default: the one it has]
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,

    /// Anything else to keep with it, as YAML or JSON [default: what it has]
    #[arg(long, value_name = "VALUE")]
    metadata: Option<String>,

    /// Its value, if it has none yet
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    seed: Option<PathBuf>,

    /// Its value, even if it has one
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with = "seed")]
    initial_value: Option<PathBuf>,

    #[command(flatten)]
    kills: KillGuard,
}

impl Set {
    pub fn run(self, options: StoreOptions, shared: &Shared, out: &mut Screen) -> Outcome {
        let (value, text) = self.value()?;
        let store = AdminStore::from(options.open()?);
        let plan = self.plan.asked_for();
        let write = |value, base| match &plan {
            Some(plan) => store.stage_as_written(&self.id, value, plan, base),
            None => store.set_as_written(&self.id, value, base),
        };
        let written = match &self.path {
            Some(path) => self.set_part(&store, (parse_path(path)?, with_spelling(value, &text)), write),
            None => {
                let write = |base| write(value.clone(), base);
                self.kills.write(&store, &self.id, self.if_revision, || Ok(Some(value.clone())), write)
            }
        };
        match plan {
            Some(_) => rollout::follow(&store, &self.id, written?, self.plan.detach, shared, out),
            None => report(&store, &self.id, "is at", written, shared, out).map(|()| Verdict::Fine),
        }
    }

    /// With the text that it was parsed from, if it was.
    fn value(&self) -> Outcome<(Value, String)> {
        let (name, bytes) = match (self.value.as_deref(), self.file.as_deref()) {
            (Some(text), _) if self.string && text != "-" => return Ok((text.into(), String::new())),
            (Some(text), _) if text != "-" => ("argument".into(), text.into()),
            (None, None) if io::stdin().is_terminal() => {
                return Err(CommandError::Usage(
                    "give the value as an argument, with --file, or on standard input".into(),
                ));
            }
            (_, file) => read(file.unwrap_or(Path::new("-")))?,
        };
        // Most likely the command before it in a pipe has failed.
        if bytes.trim_ascii().is_empty() {
            return Err(CommandError::Usage(format!("{name} is empty; write null, or \"\", if that is meant")));
        }
        if !self.string {
            let value = parse_value(&name, &bytes)?;
            let is_number = matches!(value, Value::Int(_) | Value::Float(_));
            let text = String::from_utf8_lossy(bytes.trim_ascii());
            // A number alone has lost its spelling, and the customer id 007 is not 7.
            let is_spelt_id = is_number
                && self.names_customer_id()
                && !text.contains(char::is_whitespace)
                && text != to_inline(&value);
            return Ok((if is_spelt_id { text.as_ref().into() } else { value }, text.into()));
        }
        let text = String::from_utf8(bytes).map_err(|_| CommandError::Usage(format!("{name} is not UTF-8")))?;
        let text = text.strip_suffix('\n').map_or(&*text, |line| line.strip_suffix('\r').unwrap_or(line));
        Ok((text.into(), String::new()))
    }

    fn names_customer_id(&self) -> bool {
        let path = self.path.as_deref().and_then(|path| parse_path(path).ok()).unwrap_or_default();
        matches!(&path[..], [.., Segment::Key(list), Segment::Index(_)] if matches!(list.as_str(), "allow" | "deny"))
    }

    fn set_part(
        &self,
        store: &AdminStore,
        edit: (dagstack_config_server::paths::Path, dagstack_values::tree::Node),
        write: impl Fn(Value, Option<u64>) -> Result<u64>,
    ) -> Result<u64> {
        update_with(store, &self.id, write, |entry| {
            let value = with_edits(&entry.value, std::slice::from_ref(&edit))
                .map_err(|why| StoreError::new(StoreErrorCode::NotFound, why))?;
            // A revision that is yet to come must not pass for the one that was read.
            if let Some(expected) = self.if_revision.filter(|expected| *expected != entry.summary.revision) {
                let message = format!("'{}' is at revision {}, not {expected}", self.id, entry.summary.revision);
                return Err(StoreError::new(StoreErrorCode::Conflict, message));
            }
            // To set `killed` itself is to ask for it.
            if !matches!(&edit.0[..], [_, .., field] if field.as_key() == Some(KILLED)) {
                self.kills.check(entry, &value)?;
            }
            Ok(value)
        })
    }
}

/// Stores what `change` makes of the entry. It loses no change that another writer makes meanwhile.
pub fn update(store: &AdminStore, id: &str, change: impl FnMut(&StoreEntry) -> Result<Value>) -> Result<u64> {
    update_with(store, id, |value, base| store.set_as_written(id, value, base), change)
}

/// Whether a write failed only because another got in after `base` was read. A rollout's refusal is a conflict too.
pub fn is_worth_repeating(store: &AdminStore, base: &StoreEntry, error: &StoreError, began: Instant) -> bool {
    let has_moved = || store.schema(&base.summary.id).map_or(true, |now| now.revision != base.summary.revision);
    error.code == StoreErrorCode::Conflict && began.elapsed() < PATIENCE && has_moved()
}

fn update_with(
    store: &AdminStore,
    id: &str,
    write: impl Fn(Value, Option<u64>) -> Result<u64>,
    mut change: impl FnMut(&StoreEntry) -> Result<Value>,
) -> Result<u64> {
    let began = Instant::now();
    loop {
        let entry = store.entry(id)?;
        match write(change(&entry)?, Some(entry.summary.revision)) {
            Err(error) if is_worth_repeating(store, &entry, &error, began) => {}
            written => return written,
        }
    }
}

impl Register {
    pub fn run(self, options: StoreOptions, shared: &Shared, out: &mut Screen) -> Outcome<()> {
        let parsed = |file: &Path| read(file).and_then(|(name, bytes)| Ok(parse_value(&name, &bytes)?));
        let value = |file: Option<PathBuf>| file.map(|file| parsed(&file)).transpose();
        let (schema, seed, initial_value) = (parsed(&self.schema)?, value(self.seed)?, value(self.initial_value)?);
        let metadata = self.metadata.map(|text| parse_value("--metadata", text.as_bytes())).transpose()?;

        let store = AdminStore::from(options.open()?);
        let (name, description, known_metadata) = match store.schema(&self.id) {
            Ok(known) => (known.name, known.description, known.metadata),
            Err(error) if error.code == StoreErrorCode::NotFound => (self.id.clone(), String::new(), Value::Null),
            Err(error) => return Err(error.into()),
        };
        let registration = Registration {
            schema,
            name: self.name.unwrap_or(name),
            description: self.description.unwrap_or(description),
            metadata: metadata.unwrap_or(known_metadata),
            initial_value,
            seed,
        };
        let declare = |_| store.declare(&self.id, registration.clone());
        let written = match &registration.initial_value {
            Some(value) => self.kills.write(&store, &self.id, None, || Ok(Some(value.clone())), declare),
            None => declare(None),
        };
        report(&store, &self.id, "is at", written, shared, out)
    }
}

pub fn report(
    store: &AdminStore,
    id: &str,
    state: &str,
    written: Result<u64>,
    shared: &Shared,
    out: &mut Screen,
) -> Outcome<()> {
    let revision = written?;
    if shared.json {
        match instances::after_write(store, id, revision) {
            Some(fleet) => out.json(&fleet),
            None => out.json(&json!({"id": id, "revision": revision})),
        };
        return Ok(());
    }
    // The write is shown at once. A failure to show anything takes nothing from it.
    let _ = out.text(&format!("'{id}' {state} revision {revision}")).end_line().flush();
    if let Some(fleet) = instances::after_write(store, id, revision) {
        let mut remarks = Screen::stderr();
        instances::summarize(&fleet, &mut remarks);
        let _ = remarks.flush();
    }
    Ok(())
}

/// With its name for messages.
pub fn read(path: &Path) -> Outcome<(String, Vec<u8>)> {
    let (name, stream) = input::open(path)?;
    let mut bytes = Vec::new();
    stream
        .take(limits::SOURCE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| CommandError::unreadable(path, &error))?;
    if bytes.len() > limits::SOURCE_BYTES {
        return Err(CommandError::Usage(format!("{name} is larger than the limit of 64 MiB")));
    }
    Ok((name, bytes))
}
