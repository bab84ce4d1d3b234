//! A live configuration, as a host holds it.

mod changes;
pub mod load;
pub mod own_sources;
mod secrets;
mod validation;

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use crate::{
    Argument, CallError, HostTask, Job, Level, Progress, TaskRunner,
    config::{own_sources::OwnSources, secrets::SecretsOf},
    protocol::{
        argument::{Parameter, hosted},
        job::Awaited,
    },
};
use dagstack_engine::live::{
    Batch, Edit, Engine, EventForm, Host, Interest, Notice, Restore, SETTINGS_ID, SecretHost, SourceIndex, Subscriber,
    SubscriptionId, Validator, is_own_layer,
};
use dagstack_values::{Environment, FlagReader, Reader, Result, Value, format_path};

/// A loaded configuration, and what the core knows of the sources that its host runs. Its threads end when it is
/// dropped, but only [`close`](Self::close) tells the host to close those sources.
pub struct HostedConfig {
    pub(crate) engine: Engine,
    pub(crate) own: OwnSources,
    validator: Option<Validator>,
    is_waiting: AtomicBool,
    has_closed_sources: AtomicBool,
}

impl Parameter for Arc<HostedConfig> {
    fn read(argument: Argument, name: &str) -> Result<Self, CallError> {
        hosted(argument, name, "the handle of a Config")
    }
}

impl HostedConfig {
    pub(crate) fn new(engine: Engine, own: OwnSources, validator: Option<Validator>) -> Arc<HostedConfig> {
        Arc::new(HostedConfig { engine, own, validator, is_waiting: false.into(), has_closed_sources: false.into() })
    }

    /// A reader that follows every change.
    pub fn reader(&self) -> Reader {
        self.engine.reader()
    }

    /// The health of each source, lowest priority first, and then of each secret source that is in use.
    pub fn status(&self) -> Vec<dagstack_engine::live::SourceStatus> {
        self.engine.status()
    }

    /// A short text that is equal in every process that runs the same configuration.
    pub fn fingerprint(&self) -> String {
        self.engine.fingerprint()
    }

    /// Its figures, in Prometheus's text format.
    pub fn metrics(&self) -> String {
        self.engine.metrics()
    }

    /// Whether it has been closed.
    pub fn is_closed(&self) -> bool {
        self.engine.is_closed()
    }

    /// Starts the watching that is due from the load. The host calls it once, when it can run every task.
    pub fn start(self: &Arc<Self>, runner: &dyn TaskRunner) {
        self.engine.start(&self.host(runner));
    }

    /// Starts everything again in a forked child. The host calls it there before anything else.
    pub fn after_fork(self: &Arc<Self>, runner: &dyn TaskRunner) {
        self.engine.after_fork(&self.host(runner));
    }

    /// Reads every source again, and applies what changed.
    pub fn reload(self: Arc<Self>) -> Progress {
        Progress::blocking(|| {
            let batch = self.engine.fetch();
            Progress::on_host(|runner| self.reload_own(batch, 0, runner))
        })
    }

    pub(crate) fn apply_reload(self: Arc<Self>, mut batch: Batch, runner: &dyn TaskRunner) -> Progress {
        let attempt = self.engine.try_reload(&mut batch, &self.host(runner));
        let Ok(Some(wanted)) = attempt else { return attempt.map(drop).into() };
        secrets::fetch(wanted, |answered, runner| {
            batch.supply(answered);
            self.apply_reload(batch, runner)
        })
    }

    /// Fetches every secret in use again, and applies what changed.
    pub fn refresh_secrets(self: Arc<Self>, runner: &dyn TaskRunner) -> Progress {
        let wanted = self.engine.secrets_in_use(&self.host(runner));
        let Ok(wanted) = wanted else { return wanted.map(drop).into() };
        secrets::fetch(wanted, move |answered, runner| self.engine.apply_secrets(answered, &self.host(runner)).into())
    }

    /// Answers an error that [waits for a secret](dagstack_values::Error::waits_for_secret): fetches what reading `path` needs, and
    /// gives the view to read it from. It blocks.
    pub fn resolve_for_read(self: &Arc<Self>, reader: &Reader, path: &str, runner: &dyn TaskRunner) -> Result<Reader> {
        self.engine.resolve_for_read(reader, path, &self.host(runner))
    }

    /// Changes the overlay, in one transaction, and gives what would undo it.
    pub fn edit(self: &Arc<Self>, edits: &[Edit], runner: &dyn TaskRunner) -> Result<Restore> {
        self.engine.edit(edits, &self.host(runner))
    }

    /// The same for edits that are going to be undone.
    pub fn begin_override(self: &Arc<Self>, edits: &[Edit], runner: &dyn TaskRunner) -> Result<Restore> {
        self.engine.begin_override(edits, &self.host(runner))
    }

    /// Validates the flags at `path`, now and in every later change, and starts watching.
    pub fn flags(self: &Arc<Self>, path: &str, runner: &dyn TaskRunner) -> Result<FlagReader> {
        self.engine.flags(path, &self.host(runner))
    }

    /// Replaces a flag's whole definition, in the overlay.
    pub fn set_flag(
        self: &Arc<Self>,
        flags: &FlagReader,
        key: &str,
        definition: Value,
        runner: &dyn TaskRunner,
    ) -> Result<()> {
        self.engine.set_flag(flags, key, definition, &self.host(runner))
    }

    /// Kills a flag, or withdraws this process's own kill.
    pub fn kill_flag(
        self: &Arc<Self>,
        flags: &FlagReader,
        key: &str,
        killed: bool,
        runner: &dyn TaskRunner,
    ) -> Result<()> {
        self.engine.kill_flag(flags, key, killed, &self.host(runner))
    }

    /// Registers a subscription, starts watching if that is due, and says whether any source is watched. The host
    /// chooses `id`, and must be ready to validate and deliver for it.
    pub fn subscribe(
        self: &Arc<Self>,
        id: SubscriptionId,
        path: &str,
        interest: Interest,
        form: EventForm,
        runner: &dyn TaskRunner,
    ) -> Result<bool> {
        let subscriber = Subscriber::new(id, path, interest, form)?;
        self.engine.register(&subscriber, &EngineHost { joining: Some(&subscriber), ..self.host(runner) })
    }

    /// Ends a subscription without waiting, so one call that was already handed over may still run.
    pub fn unsubscribe(&self, id: SubscriptionId) {
        self.engine.unsubscribe(id);
    }

    /// Stops the threads and the user's watches, and ends every subscription. With `closes_sources`, it also has the
    /// user's sources closed, the first time. Reads go on, with the last values.
    pub fn close(&self, closes_sources: bool) -> Progress {
        self.engine.close();
        self.end_own(self.own.endings(closes_sources && !self.has_closed_sources.swap(true, SeqCst)))
    }

    /// A waker keeps no event loop alive, so what such a host has just offered is applied at once.
    pub(crate) fn apply_now_on_a_loop(self: &Arc<Self>, runner: &dyn TaskRunner) {
        if !runner.can_block() {
            self.apply_watched(runner);
        }
    }

    fn apply_watched(self: &Arc<Self>, runner: &dyn TaskRunner) {
        if catch_unwind(AssertUnwindSafe(|| self.engine.apply_watched(&self.host(runner)))).is_err() {
            runner.log(Level::Error, "a change was not applied, as its handling panicked".into());
        }
    }

    /// Asks the user's secret sources for what has expired, or for what a watched change needs.
    fn resolve_wanted(self: Arc<Self>) -> Progress {
        let Some(wanted) = self.engine.take_wanted() else { return Progress::FINISHED };
        secrets::fetch(wanted, move |answered, runner| {
            self.engine.offer_secrets(answered);
            self.apply_now_on_a_loop(runner);
            Progress::FINISHED
        })
    }

    fn host<'a>(self: &'a Arc<Self>, runner: &'a dyn TaskRunner) -> EngineHost<'a> {
        EngineHost { config: self, runner, secrets: SecretsOf(runner), joining: None }
    }
}

impl Drop for HostedConfig {
    fn drop(&mut self) {
        if self.is_waiting.load(SeqCst) {
            self.engine.close();
        }
    }
}

/// What the watchers have read. It does not keep its configuration open.
struct Updates(Weak<HostedConfig>);

impl Updates {
    fn engine(&self) -> Option<Engine> {
        self.0.upgrade().map(|config| config.engine.clone())
    }

    fn apply_each(self: Arc<Self>) -> Progress {
        Progress::idle(self.clone(), |runner| {
            let Some(config) = self.0.upgrade().filter(|config| !config.is_closed()) else { return Progress::FINISHED };
            config.apply_watched(runner);
            self.apply_each()
        })
    }
}

impl Awaited for Updates {
    fn wait(&self) {
        self.engine().as_ref().map(Engine::wait);
    }

    fn set_waker(&self, waker: Box<dyn Fn() + Send + Sync>) {
        if let Some(engine) = self.engine() {
            engine.set_waker(waker);
        }
    }
}

/// Turns the engine's requests into tasks, for the length of one call.
struct EngineHost<'a> {
    config: &'a Arc<HostedConfig>,
    runner: &'a dyn TaskRunner,
    secrets: SecretsOf<'a>,
    /// A subscriber is validated once before the engine knows it.
    joining: Option<&'a Subscriber>,
}

impl Host for EngineHost<'_> {
    fn environment(&self, source: SourceIndex) -> &dyn Environment {
        self.runner.environment(Some(source).filter(|source| !is_own_layer(*source)))
    }

    fn secrets(&self) -> &dyn SecretHost {
        &self.secrets
    }

    fn task(&self) -> u64 {
        self.runner.coroutine()
    }

    fn validate(&self, id: SubscriptionId, candidate: &Reader) -> Result<()> {
        if id == SETTINGS_ID {
            return validation::judge_settings(self.config.validator, candidate, self.runner);
        }
        let joining = self.joining.filter(|joining| joining.id == id).cloned();
        let Some(subscriber) = joining.or_else(|| self.config.engine.subscriber(id)) else { return Ok(()) };
        let path = format_path(&subscriber.path);
        let converted = match &subscriber.form {
            EventForm::Converted(shape) => Some(candidate.section(&path, shape)?),
            _ => None,
        };
        validation::judge(id, &path, candidate, converted, self.runner)
    }

    fn notify(&self, notice: Notice) {
        let (config, runner) = (self.config, self.runner);
        match notice {
            Notice::Published => drop(runner.run(HostTask::Published)),
            // The close has overtaken the change that this is about.
            Notice::Warning(_) if config.is_closed() => {}
            Notice::Warning(warning) => runner.log(Level::Warning, warning),
            Notice::Deliver(id) => changes::start(config, id, runner),
            Notice::StartWaiting => {
                config.is_waiting.store(true, SeqCst);
                let updates = Arc::new(Updates(Arc::downgrade(config)));
                runner.start(Job::new(|_| updates.apply_each()), "dagstack-apply", || "no change is followed".into());
            }
            Notice::ResolveSecrets => {
                let config = config.clone();
                runner.start(Job::new(|_| config.resolve_wanted()), "dagstack-resolve", || {
                    "a secret stays as it is".into()
                });
            }
            Notice::WatchOwnSources => {
                for at in config.watchable() {
                    let config = config.clone();
                    runner.run(HostTask::Start(Job::new(move |_| config.watch_own(at)), None));
                }
            }
        }
    }
}
