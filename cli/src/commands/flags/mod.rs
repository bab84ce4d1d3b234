mod change;
mod etcd_keys;
mod eval;
mod rollback;

use clap::{Args, Subcommand};
use dagstack_config::{
    FlagDefinition, FlagSnapshot, MASKED_PLACEHOLDER, Reason, Value,
    inspect::Secrets,
    store::{StoreError, StoreErrorCode},
};
use dagstack_config_server::{
    flags::{self, Listed, field, holds_mask},
    stored_flags::StoredFlags,
};
use dagstack_engine::live::Options;
use dagstack_store::admin::AdminStore;

use self::change::{Change, Definition};
use crate::{
    load::Shared,
    location::Location,
    logger,
    outcome::{CommandError, Outcome, Verdict},
    screen::{Screen, count},
};

/// The name of the section, and the id of the store's entry, unless an option gives another.
const FLAGS: &str = "flags";

#[derive(Args)]
pub struct Flags {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// List each flag and its state
    List {
        #[command(flatten)]
        place: Place,
    },
    /// Show a flag's value for a customer, and why
    Eval(eval::Eval),
    /// Turn a flag off for everyone, in a store or in etcd
    Kill {
        key: String,
        /// Kill it even if no such flag is found
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        place: Place,
    },
    /// Withdraw a flag's kill
    Revive {
        key: String,
        #[command(flatten)]
        place: Place,
    },
    /// Create a flag, or replace some of its fields
    Set {
        key: String,
        #[command(flatten)]
        definition: Definition,
        #[command(flatten)]
        place: Place,
    },
    /// Find the records that the old code could not read, were a flag turned off
    CheckRollback(rollback::CheckRollback),
}

// DAGSTACK_STORE must not make `list` and `eval` pass over the files.
#[derive(Args)]
#[command(mut_arg("store", |store| store.env(None).help(STORE_HELP)))]
struct Place {
    /// Where the flags are in the configuration [default: flags]
    #[arg(long, value_name = "PATH", value_parser = super::path, conflicts_with_all = ["entry", "store"])]
    section: Option<String>,

    /// The store's entry that holds the flags [default: flags]
    #[arg(long, value_name = "ID")]
    entry: Option<String>,

    #[command(flatten)]
    location: Location,
}

const STORE_HELP: &str = "A directory, etcd://HOST:PORT[,HOST:PORT…][/PREFIX], or a server's URL \
                          [default for a change or with --entry: $DAGSTACK_STORE, then ./config]";

struct Found {
    flags: FlagSnapshot,
    /// The section as it may be shown. It is null with `--reveal`.
    masked: Value,
}

impl Flags {
    pub fn run(self, shared: &Shared, out: &mut Screen) -> Outcome {
        match self.action {
            Action::List { place } => {
                let name = place.entry.as_deref().unwrap_or(place.section()).to_owned();
                match place.read(None, shared)?.list() {
                    flags if shared.json => drop(out.json(&flags)),
                    flags if flags.is_empty() => drop(out.text(&format!("'{name}' has no flags")).end_line()),
                    flags => out
                        .table(["KEY", "STATE", "ALLOW", "DENY", "DESCRIPTION"], flags.into_iter().map(row).collect()),
                }
            }
            Action::Eval(command) => command.run(shared, out)?,
            Action::Kill { key, force, place } => Change::Kill { is_forced: force }.run(&key, place, shared, out)?,
            Action::Revive { key, place } => Change::Revive.run(&key, place, shared, out)?,
            Action::Set { key, definition, place } => definition.parse()?.run(&key, place, shared, out)?,
            Action::CheckRollback(command) => return command.run(shared, out),
        }
        Ok(Verdict::Fine)
    }
}

impl Place {
    fn section(&self) -> &str {
        self.section.as_deref().unwrap_or(FLAGS)
    }

    /// With the id of the entry.
    fn open_store(self, shared: &Shared) -> Outcome<(AdminStore, String)> {
        if self.section.is_some() {
            return Err(CommandError::Usage("--section has no effect on a store; --entry says which to use".into()));
        }
        let location = self.location.or_variable();
        location.require_existing()?;
        let store = location.options()?.masked_keys(&shared.masked_keys).open()?;
        Ok((store.into(), self.entry.unwrap_or(FLAGS.into())))
    }

    /// A secret is fetched only if a flag holds one. In a store, only the flag `wanted` has to be readable.
    fn read(self, wanted: Option<&str>, shared: &Shared) -> Outcome<Found> {
        let mut found = if self.location.is_named() || self.entry.is_some() {
            self.read_store(wanted, shared)?
        } else {
            let options = Options { watch: Some(false), lazy_secrets: true, ..Options::default() };
            let loaded = shared.load(shared.env.as_deref(), options)?;
            let flags = flags::section(&loaded, self.section())?.snapshot();
            let masked = match loaded.reader.inspect(Secrets::Masked).get(self.section()) {
                Err(error) if error.reason() == Reason::Missing => Value::Null,
                section => section?.value,
            };
            Found { flags, masked }
        };
        if shared.secrets() == Secrets::Revealed {
            found.masked = Value::Null;
        }
        Ok(found)
    }

    /// As the server does, with each template at its default.
    fn read_store(self, wanted: Option<&str>, shared: &Shared) -> Outcome<Found> {
        logger::install(shared.json);
        shared.refuse_sources()?;
        let (store, id) = self.open_store(shared)?;
        let (entry, invalid) = (store.entry(&id)?, |why| StoreError::new(StoreErrorCode::SchemaInvalid, why));
        let stored = StoredFlags::of(&entry).map_err(invalid)?;
        for (key, flag) in stored.iter().filter_map(|(key, _)| Some((key, stored.unreadable.get(key)?))) {
            let state = if flag.is_killed { "is killed, and " } else { "" };
            let message = format!("{key} {state}cannot be evaluated here: {}", flag.message());
            match wanted {
                None => log::warn!("{message}"),
                Some(wanted) if wanted == key => return Err(invalid(message).into()),
                Some(_) => {}
            }
        }
        Ok(Found { flags: stored.readable, masked: store.masked(&id, &entry.value, entry.summary.schema.as_ref()) })
    }
}

impl Found {
    /// With the text that holds a secret masked.
    fn list(&self) -> Vec<Listed> {
        let mut listed = flags::listed(&self.flags);
        for flag in &mut listed {
            let masked = field(&self.masked, &flag.key);
            flag.mask(masked);
            let FlagDefinition { description, allow, deny, .. } = &mut flag.definition;
            for (name, texts) in [("description", std::slice::from_mut(description)), ("allow", allow), ("deny", deny)]
            {
                if holds_mask(field(masked, name)) {
                    texts.fill(MASKED_PLACEHOLDER.into());
                }
            }
        }
        listed
    }
}

fn row(Listed { key, definition: flag }: Listed) -> [String; 5] {
    let percentage = flag.percentage;
    let mut state = match (percentage > 0.0, flag.default) {
        _ if flag.killed => "killed".into(),
        _ if flag.state.as_deref() == Some("DISABLED") => "disabled".into(),
        _ if !flag.variants.is_empty() => {
            let default = flag.default_variant.map(|name| format!(", default {name}")).unwrap_or_default();
            format!("{}{default}", count(flag.variants.len(), "variant"))
        }
        (true, true) => format!("{percentage}%, on if anonymous"),
        (true, false) => format!("{percentage}%"),
        (false, true) => "on".into(),
        (false, false) => "off".into(),
    };
    if !flag.killed && !flag.rules.is_empty() {
        state = format!("{state}, {}", count(flag.rules.len(), "rule"));
    } else if !flag.killed && flag.targeting.is_some() {
        state += ", targeting";
    }
    [key, state, flag.allow.len().to_string(), flag.deny.len().to_string(), flag.description]
}
