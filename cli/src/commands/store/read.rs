use std::{
    collections::HashMap,
    time::{Duration, UNIX_EPOCH},
};

use clap::Args;
use dagstack_config::{
    Value, format_path,
    inspect::{Secrets, to_inline},
    parse_path,
    store::{StoreAction, StoreError, StoreErrorCode, StoreOptions, StoreRevision, StoreSummary},
};
use dagstack_config_server::paths::value_at;
use dagstack_store::admin::{AdminStore, format_value, spelling_at};

use super::rollout::words;
use crate::{
    load::Shared,
    outcome::{CommandError, Outcome},
    paths::changed_leaves,
    screen::{ADDED, FAINT, REMOVED, STRONG, Screen},
};

#[derive(Args)]
pub struct Get {
    id: String,

    /// Such as pool.size or hosts[0]; a string there prints bare
    #[arg(value_parser = crate::commands::path)]
    path: Option<String>,

    /// Expand and convert the templates, as a reader with these variables would
    #[arg(long)]
    expand: bool,

    /// Let templates read this variable, or all with a prefix, as in 'APP_*'. Repeatable
    #[arg(long, alias = "variable", value_name = "NAME", value_delimiter = ',', requires = "expand")]
    variables: Vec<String>,

    /// Let templates hold secret references
    #[arg(long, requires = "expand")]
    secrets: bool,
}

impl Get {
    pub fn run(self, mut options: StoreOptions, shared: &Shared, out: &mut Screen) -> Outcome<()> {
        if self.secrets {
            options = shared.secret_sources()?.into_iter().fold(options.secrets(true), StoreOptions::secret_source);
        }
        let (value, hidden) = self.read(&options.variables(&self.variables).open()?.into())?;
        let path = self.path.unwrap_or_default();
        let segments = parse_path(&path)?;
        let absent =
            || StoreError::new(StoreErrorCode::NotFound, format!("the value of '{}' has no '{path}'", self.id));
        let real = value_at(&value, &segments).ok_or_else(absent)?;
        let shown = if shared.secrets() == Secrets::Revealed { Some(real) } else { value_at(&hidden, &segments) };
        match shown {
            Some(whole @ (Value::Map(_) | Value::List(_))) if !shared.json => out.exact(&format_value(whole)),
            Some(Value::Map(_) | Value::List(_)) => out.json(&shown),
            _ if shown != Some(real) => return Err(CommandError::Masked(if path.is_empty() { self.id } else { path })),
            Some(Value::String(text)) if !shared.json => out.exact(text).end_line(),
            _ => match spelling_at(&value, &segments).filter(|_| !shared.json) {
                Some(text) => out.exact(&text).end_line(),
                None => out.json(&shown),
            },
        };
        Ok(())
    }

    /// The value, and the same with its secrets masked.
    fn read(&self, store: &AdminStore) -> Outcome<(Value, Value)> {
        loop {
            let stored = store.entry(&self.id)?;
            let schema = stored.summary.schema.as_ref();
            if !self.expand {
                return Ok((stored.value.clone(), store.masked(&self.id, &stored.value, schema)));
            }
            let value = store.get(&self.id)?;
            // The templates say what to mask, so they must be the ones that were expanded.
            if store.schema(&self.id)?.revision == stored.summary.revision {
                let hidden = store.masked_expansion(&self.id, &stored.value, &value, schema);
                return Ok((value, hidden));
            }
        }
    }
}

pub fn list(store: &AdminStore, shared: &Shared, out: &mut Screen) -> Outcome<()> {
    let entries = store.list()?;
    let row = |StoreSummary { id, name, revision, updated_at, updated_by, .. }| {
        [id, revision.to_string(), time(updated_at), updated_by, name]
    };
    if shared.json {
        out.json(&entries);
    } else {
        out.table(["ID", "REVISION", "UPDATED", "BY", "NAME"], entries.into_iter().map(row).collect());
    }
    Ok(())
}

pub fn schema(store: &AdminStore, id: &str, shared: &Shared, out: &mut Screen) -> Outcome<()> {
    let unknown = || {
        let message = format!("the schema of '{id}' is not known until its component registers it");
        StoreError::new(StoreErrorCode::SchemaUnavailable, message)
    };
    let schema = store.schema(id)?.schema.ok_or_else(unknown)?;
    if shared.json {
        out.json(&schema);
    } else {
        for line in serde_json::to_string_pretty(&schema).expect("every key is a string").lines() {
            out.text(line).end_line();
        }
    }
    Ok(())
}

/// Changes are found in the real values, so that a secret that changed is listed, masked.
pub fn history(store: &AdminStore, id: &str, shared: &Shared, out: &mut Screen) -> Outcome<()> {
    let reveal = shared.secrets() == Secrets::Revealed;
    if shared.json {
        out.json(&store.history(id, reveal)?);
        return Ok(());
    }
    let real = store.history(id, true)?;
    let shown = if reveal { real.clone() } else { store.history(id, false)? };
    let mut shown: HashMap<u64, Value> = shown.iter().map(|past| (past.revision, newest_value(past))).collect();
    let (mut old, mut old_shown) = (Value::Null, Value::Null);
    for past in real {
        let (value, StoreRevision { revision, at, by, action, rollout, .. }) = (newest_value(&past), past);
        // The oldest may have left the history between the two reads.
        let Some(shown) = shown.remove(&revision) else { continue };
        let step = rollout.as_ref().filter(|_| action == StoreAction::Set).map(|rollout| words(rollout.step));
        let done = step.map_or_else(|| words(action), |step| format!("rollout {step}"));
        out.styled(STRONG, &format!("revision {revision}")).text(": ").text(&done);
        out.text(" by ").text(&by).text(" ").styled(FAINT, &time(at)).end_line();
        if let Some(rollout) = rollout {
            out.text("  ").text(&rollout.cause).end_line();
        }
        for path in changed_leaves(&old, &value).into_iter().filter(|_| !action.removes()) {
            let name = if path.is_empty() { String::new() } else { format_path(&path) + ": " };
            for (sign, style, whole) in [('-', REMOVED, &old_shown), ('+', ADDED, &shown)] {
                if let Some(leaf) = value_at(whole, &path).filter(|_| *whole != Value::Null) {
                    let text = spelling_at(whole, &path).unwrap_or_else(|| to_inline(leaf));
                    out.text("  ").styled(style, &format!("{sign} {name}{text}")).end_line();
                }
            }
        }
        (old, old_shown) = (value, shown);
    }
    Ok(())
}

/// The staged value while there is one, so that a rollout's change shows where it starts and where it is taken back.
fn newest_value(past: &StoreRevision) -> Value {
    if *past.staged_value() == Value::Null { &past.value } else { past.staged_value() }.clone()
}

fn time(milliseconds: u64) -> String {
    // RFC 3339 ends with the year 9999.
    let seconds = (milliseconds / 1000).min(253_402_300_799);
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(seconds)).to_string()
}
