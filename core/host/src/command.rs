//! Every call that is not hot. A binding gives a command's name and its arguments in order, and needs no code for it.

use std::{path::PathBuf, sync::Arc};

use crate::{
    Argument, CallError, Handle, HostedConfig, Job, LoadItem, LoadOptions, Progress, Reply, TaskRunner, Tree,
    ValueKind,
    clients::{self, DescribedSecretSource},
    config::own_sources::content_of,
    kinds, load,
    protocol::{
        argument::{Described, Parameter, Rest, Setting, under, wrong},
        commands::commands,
    },
    records::record,
    resolve,
};
use dagstack_engine::{
    live::{Edit, EventForm, INACTIVE_REASON, Interest, Loader, Options, Restore, SourceIndex, SubscriptionId},
    source::{SecretBackend, SourceSpec},
};
use dagstack_values::json::canonical;
use dagstack_values::{
    Error, FlagReader, FlagSnapshot, Format, Map, Reader, Segment, Value, lookup, secret,
    section::{Issue, Shape},
};

impl Command {
    /// Runs it as far as it can go without its host.
    pub fn run(self, runner: &dyn TaskRunner) -> Progress {
        self.begin(runner).unwrap_or_else(|error| Progress::Done(Err(error)))
    }

    /// Checks the arguments of the command `name`, and runs it. It is the one entry point that a binding needs.
    pub fn call(name: &str, arguments: Vec<Argument>, runner: &dyn TaskRunner) -> Progress {
        kinds::link_all();
        Command::call_linked(name, arguments, runner)
    }

    /// As [`call`](Self::call), for a host that [links](clients) only the clients that its program uses.
    pub fn call_linked(name: &str, arguments: Vec<Argument>, runner: &dyn TaskRunner) -> Progress {
        clients::caller_of(name).unwrap_or(Command::parse_and_run)(name, arguments, runner)
    }
}

commands! {
    Command |runner|

    /// Goes on with a job, given the outcomes of its tasks.
    "resume" Resume(job: Job, outcomes: Rest<Argument>) => job.resume(outcomes.0, runner);

    /// Loads sources and secret sources, lowest priority first. Gives a configuration, which is to be started next.
    "load" Load(options: Described<Options>, items: Rest<LoadItem>) =>
        load(LoadOptions::Live(options.0), items.0, runner);
    /// The same, for a host that cannot block and will not wait. It fails where it would need a server.
    "load_immediately" LoadImmediately(options: Described<Options>, items: Rest<LoadItem>) =>
        load(LoadOptions::Immediate(options.0), items.0, runner);
    /// Gives the merged tree of some sources, with its secret references unresolved.
    "load_tree" LoadTree(is_substituted: bool, items: Rest<LoadItem>) =>
        load(LoadOptions::Tree { is_substituted }, items.0, runner);

    /// Gives a copy of an in-memory source's tree, with its secret references as records.
    "memory_tree" MemoryTree(id: String, tree: Argument) => {
        let source = LoadItem::Memory(id.clone(), content_of(&id, tree)?, false);
        load(LoadOptions::Tree { is_substituted: false }, vec![source], runner)
    };

    /// Checks a built-in source's kind and options, and gives its handle. It makes no request.
    "source" Source(source: Arc<SourceSpec>) => {
        source.check()?;
        done(Handle::Source(source))
    };
    /// Checks a built-in source in the same way, and gives its id.
    "source_id" SourceId(source: Arc<SourceSpec>) => source.check().map(|()| source.id()).into();
    /// Gives the source for one file, whose name need not be text. With no `format` it goes by the extension.
    "file_source" FileSource(path: PathBuf, format: Option<Described<Format>>, interpolate: bool) =>
        done(Handle::Source(Arc::new(SourceSpec::File { path, format: format.map(|given| given.0), interpolate })));
    /// Gives the source for a file with its local and environment layers.
    "layered_source" LayeredSource(path: PathBuf, dagstack_env: Option<String>) =>
        done(Handle::Source(Arc::new(SourceSpec::Layered { path, dagstack_env, interpolate: true })));
    /// Gives the source for the fields of a Vault secret.
    "vault_source" VaultSource(vault: SecretBackend, path: String, at: String) =>
        done(Handle::Source(Arc::new(SourceSpec::from(vault.layer(path).at(at)))));
    /// Gives the error, with its message masked, for a user's source that failed.
    "source_failure" SourceFailure(id: String, message: String) => done(&Loader::source_failed(id, &message));

    /// Checks a built-in secret source's kind and options. Gives a `SecretBackend` record.
    "secret_source" SecretSource(source: Described<DescribedSecretSource>) => {
        let backend = source.0.0?;
        let (scheme, id) = (backend.scheme(), backend.id());
        done(record!(SecretBackend { scheme: scheme, id: id, backend: Handle::SecretBackend(backend) }))
    };
    /// Logs in now, and not at the first request.
    "log_in" LogIn(backend: SecretBackend) => Progress::blocking(move || backend.log_in().into());
    /// Resolves `path[?query][#field]`, outside any configuration.
    "resolve_secret" ResolveSecret(backend: SecretBackend, path: String) =>
        Progress::blocking(move || backend.resolve(&path).into());
    /// Resolves `path` as the `env` scheme does.
    "resolve_variable" ResolveVariable(source_id: String, path: String) =>
        secret::resolve_variable(&source_id, &path, runner.environment(None)).into();

    /// Starts the watching that is due from the load.
    "start" Start(config: Config) => Progress::slow(runner, move |runner| {
        config.start(runner);
        Progress::FINISHED
    });
    /// Starts everything again in a forked child.
    "after_fork" AfterFork(config: Config) => {
        config.after_fork(runner);
        Progress::FINISHED
    };
    /// Gives a reader that follows every change.
    "reader" Reader(config: Config) => done(config.reader());
    /// Reads every source again, and applies what changed.
    "reload" Reload(config: Config) => config.reload();
    /// Fetches every secret in use again, and applies what changed.
    "refresh_secrets" RefreshSecrets(config: Config) => config.refresh_secrets(runner);
    /// Reports a change from a user's watch. With no `tree`, the source is loaded again.
    "source_changed" SourceChanged(config: Config, source: SourceIndex, tree: Option<Argument>) =>
        config.source_changed(source, tree, runner);
    /// Overrides a key.
    "set" Set(config: Config, setting: Setting) =>
        config.edit(&[setting.0], runner).map(drop).into();
    /// Hides a key.
    "unset" Unset(config: Config, path: String) => config.edit(&[Edit::Unset(path)], runner).map(drop).into();
    /// Withdraws each edit at or under `path`.
    "reset" Reset(config: Config, path: String) => config.edit(&[Edit::Reset(path)], runner).map(drop).into();
    /// Sets several paths in one change, given as a path, a value, a path and so on. Gives what `restore` takes.
    "override" Override(config: Config, settings: Rest<Setting>) => {
        let edits: Vec<_> = settings.0.into_iter().map(|Setting(edit)| edit).collect();
        done(Handle::Undo(Arc::new(config.begin_override(&edits, runner)?)))
    };
    /// Undoes an `override`.
    "restore" Restore(config: Config, undo: Arc<Restore>) =>
        config.edit(&[Edit::Restore(Restore::clone(&undo))], runner).map(drop).into();
    /// Gives a `SourceStatus` record for each source.
    "status" Status(config: Config) => done(config.status());
    /// Gives its fingerprint.
    "fingerprint" Fingerprint(config: Config) => done(config.fingerprint());
    /// Gives its figures, in Prometheus's text format.
    "metrics" Metrics(config: Config) => done(config.metrics());
    /// Closes it, and the user's sources unless the host says otherwise, as it may for one that was merely dropped.
    "close" Close(config: Config, closes_sources: Option<bool>) =>
        Progress::slow(runner, move |_| config.close(closes_sources.unwrap_or(true)));

    /// Subscribes to each changed leaf at or under `path`. Gives the reason if the subscription is not active.
    "on_change" OnChange(config: Config, id: SubscriptionId, path: String) =>
        subscribe(config, id, path, Interest::Leaves, EventForm::AsIs, runner);
    /// Subscribes to a section in the same way. With a `shape`, the host is given the section, and not readers.
    "on_section_change" OnSectionChange(config: Config, id: SubscriptionId, path: String, shape: Option<Arc<Shape>>) =>
        subscribe(config, id, path, Interest::Section, shape.map_or(EventForm::AsIs, EventForm::Converted), runner);
    /// Subscribes an OpenFeature provider, which hears once of each change, and when a source fails or recovers.
    "on_flags_change" OnFlagsChange(config: Config, id: SubscriptionId, flags: FlagReader) =>
        subscribe(config, id, String::new(), Interest::Versions, EventForm::FlagKeys(flags.path().into()), runner);
    /// Ends a subscription.
    "unsubscribe" Unsubscribe(config: Config, id: SubscriptionId) => {
        config.unsubscribe(id);
        Progress::FINISHED
    };

    /// Gives an `Explanation` record.
    "explain" Explain(reader: Reader, path: String) => reader.explain(&path).into();
    /// Gives everything that the reader sees, masked.
    "snapshot" Snapshot(reader: Reader, include_secrets: bool) =>
        if include_secrets { reader.snapshot_with_secrets() } else { reader.snapshot() }.into();
    /// Gives the ids of the layers, lowest priority first.
    "source_ids" SourceIds(reader: Reader) => done(reader.source_ids());
    /// Gives a reader of the section at `path`.
    "scope" Scope(reader: Reader, path: String) => reader.scope(&path).into();
    /// Gives `message` without the reader's secrets.
    "scrub" Scrub(reader: Reader, message: String) => done(reader.scrub(&message));
    /// Gives an `Unresolved` record, for a host that copies a configuration.
    "unresolved" Unresolved(reader: Reader) => {
        let unresolved = reader.unresolved()?;
        let schemes: Vec<_> = unresolved.references.iter().map(|reference| reference.scheme.clone()).collect();
        let (holds_secrets, tree) = (unresolved.holds_secrets(), Reply::unresolved(unresolved, false));
        done(record!(Unresolved { tree: tree, schemes: schemes, holds_secrets: holds_secrets }))
    };
    /// Gives the keys that a copy must mask. `is_plain` is for a copy that leaves the process.
    "masked_keys" MaskedKeys(reader: Reader, is_plain: bool) => reader.masked_keys(is_plain).into();
    /// Gives the numbers' text and the loose names that a copy which leaves the process needs, as opaque text.
    "notes" Notes(reader: Reader) => reader.notes().into();
    /// Compiles the types of a schema, given as JSON.
    "shape" Shape(json: String) => done(Handle::Shape(Arc::new(Shape::from_json(&json)?)));
    /// Fails with the one error for a section that did not convert, or in which the host's validator found `issues`.
    "refuse_section" RefuseSection(reader: Reader, path: String, shape: Arc<Shape>, issues: Vec<Issue>) =>
        return Err(reader.section(&path, &shape)?.error(issues).into());
    /// Gives the whole configuration, converted for the validator of the load's schema.
    "settings" Settings(reader: Reader) => done(reader.settings_section()?.value().clone());
    /// As `refuse_section`, for those settings.
    "refuse_settings" RefuseSettings(reader: Reader, issues: Vec<Issue>) =>
        return Err(reader.settings_section()?.error(issues).into());

    /// Validates the flags at `path`, now and in every later change, and gives their handle.
    "flags" Flags(config: Config, path: String) =>
        Progress::slow(runner, move |runner| config.flags(&path, runner).map(Handle::Flags).into());
    /// Gives each flag's definition, by key.
    "list_flags" ListFlags(snapshot: FlagSnapshot) =>
        done(Value::Map(snapshot.list().map(|(key, definition)| (key, Value::from(definition))).collect::<Map>()));
    /// Replaces a flag's whole definition.
    "set_flag" SetFlag(config: Config, flags: FlagReader, key: String, definition: Value) =>
        config.set_flag(&flags, &key, definition, runner).into();
    /// Kills a flag, or withdraws this process's own kill.
    "kill_flag" KillFlag(config: Config, flags: FlagReader, key: String, killed: bool) =>
        config.kill_flag(&flags, &key, killed, runner).into();
    /// Answers OpenFeature from a flag, or else from a path. Gives a `Resolution` record, also for a failure.
    "resolve_flag" ResolveFlag(
        config: Config, flags: FlagSnapshot, kind: ValueKind, key: String, targeting_key: Argument, attributes: Value
    ) => {
        // An SDK takes a provider for ready once it has started, so one that starts stale is told at its first use.
        config.report_staleness(runner);
        let id = Option::<String>::read(targeting_key, "the targeting key").ok().map(Option::unwrap_or_default);
        let (view, attributes, path) = (config.reader().view(), attributes.as_map().cloned(), key.clone());
        let from = move |view: &Reader| {
            resolve(view, &flags, kind, &key, id.as_deref(), &attributes.clone().unwrap_or_default())
        };
        match from(&view) {
            Err(error) if error.waits_for_secret() => Progress::slow(runner, move |runner| {
                let fetched = config.resolve_for_read(&view, &path, runner);
                done(fetched.and_then(|view| from(&view)).unwrap_or_else(Error::into))
            }),
            resolved => done(resolved.unwrap_or_else(Error::into)),
        }
    };

    /// Merges trees, lowest priority first.
    "deep_merge" DeepMerge(trees: Rest<Tree>) => {
        let over = |lower: Value, upper: &Tree| dagstack_values::deep_merge(&lower, &upper.0.value);
        let merged = trees.0.iter().fold(Map::default().into(), over);
        done(Reply::marked(&merged.into()))
    };
    /// Gives the value at `path` in a tree.
    "navigate" Navigate(tree: Tree, path: String) => done(Reply::marked(lookup::find(&tree.0, &path)?));
    /// Gives a path's keys and indices, and null for `[*]`.
    "parse_path" ParsePath(path: String) => dagstack_values::parse_path(&path).into();
    /// The reverse.
    "format_path" FormatPath(segments: Vec<Segment>) => done(dagstack_values::format_path(&segments));
    /// Substitutes the references in `text`. `path` and `source_id` label any error.
    "interpolate" Interpolate(text: String, path: Option<String>, source_id: Option<String>) => {
        let path = path.unwrap_or_default();
        let label = |error: Error| source_id.into_iter().fold(error.with_path(path), Error::with_source_id);
        dagstack_values::interpolate(&text, runner.environment(None)).map_err(label).into()
    };
    /// Says whether `text` holds anything to substitute.
    "has_interpolation" HasInterpolation(text: String) => done(dagstack_values::has_interpolation(&text));
    /// Says whether a key's name looks like that of a secret.
    "is_secret_field" IsSecretField(name: String) => done(dagstack_values::is_secret_field(&name));
    /// Gives `value` as a snapshot would show it under the key `name`.
    "mask_value" MaskValue(name: String, value: Tree) => done(dagstack_values::mask_value(&name, &value.0.value));
    /// The same, but it gives nothing if there is nothing to mask, so that a host can keep its own value.
    "mask_if_needed" MaskIfNeeded(name: String, value: Tree) =>
        done(Some(dagstack_values::mask_value(&name, &value.0.value)).filter(|masked| *masked != value.0.value));
    /// Gives the canonical JSON of `value`. An error's path starts with `path`.
    "canonical_json" CanonicalJson(value: Argument, path: Option<String>) =>
        match Tree::read(value, "value").and_then(|tree| Ok(canonical::of_node(&tree.0)?)) {
            Err(CallError::Config(error)) => return Err(under(&path.unwrap_or_default(), error).into()),
            json => json.into(),
        };
    /// Gives the one of `names` that `wanted` is probably a misspelling of, if there is one.
    "likely_typo" LikelyTypo(wanted: String, names: Vec<String>) =>
        done(crate::likely_typo(&wanted, names.iter().map(String::as_str)));
}

type Config = Arc<HostedConfig>;

fn done(reply: impl Into<Reply>) -> Progress {
    Progress::Done(Ok(reply.into()))
}

/// It is slow because it fetches the lazy secrets under `path`, and may start the watchers.
fn subscribe(
    config: Config,
    id: SubscriptionId,
    path: String,
    interest: Interest,
    form: EventForm,
    runner: &dyn TaskRunner,
) -> Progress {
    Progress::slow(runner, move |runner| {
        config
            .subscribe(id, &path, interest, form, runner)
            .map(|is_active| (!is_active).then_some(INACTIVE_REASON))
            .into()
    })
}

impl Parameter for ValueKind {
    fn read(argument: Argument, name: &str) -> Result<Self, CallError> {
        Ok(match argument.value().and_then(Value::as_str) {
            Some("boolean") => ValueKind::Boolean,
            Some("string") => ValueKind::String,
            Some("integer") => ValueKind::Integer,
            Some("float") => ValueKind::Float,
            Some("object") => ValueKind::Object,
            _ => return Err(wrong(name, "boolean, string, integer, float or object", &argument)),
        })
    }
}
