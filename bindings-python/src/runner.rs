//! Sends commands to the core, and has the `Host` of `_host.py` run the tasks that come back.
//!
//! Whatever can block runs without the GIL. A transaction cannot, and keeps it: winning it back from busy
//! threads would take far longer than the change.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use dagstack_config::host::{self, Argument, Command, HostTask, Progress, Reply, SourceIndex, TaskRunner};
use dagstack_config::{Error, Reader, Reason};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use pyo3::{PyTraverseError, PyVisit};

use crate::arguments::{Handle, to_argument, to_outcome};
use crate::environment::Environment;
use crate::errors::{NativeError, Result};
use crate::flags::Flags;
use crate::once::intern;
use crate::records::ChangeEvent;
use crate::section::SectionPlan;
use crate::settings::SettingsMaker;
use crate::shutdown::{self, ExitGuard};
use crate::to_python::{Object, ToPython};

/// Sends commands to the core. One that has tasks needs a subclass, with a method for each.
#[pyclass(module = "dagstack.config._native", frozen, subclass, weakref)]
pub struct Runner {
    /// The variables of the load, the store or the command.
    #[pyo3(get)]
    env: Py<PyAny>,
    /// Those of the sources that have their own.
    source_envs: OnceLock<Vec<(SourceIndex, Py<PyAny>)>>,
    /// The configuration or the store.
    subject: OnceLock<host::Handle>,
    pub settings: OnceLock<Py<SettingsMaker>>,
    /// Counts the states published. The version would not do: origins can change while the values stay.
    pub epoch: AtomicU64,
}

#[pymethods]
impl Runner {
    #[new]
    fn new(env: Object<'_>) -> PyResult<Self> {
        if !env.hasattr(intern!(env.py(), "get"))? {
            return Err(PyTypeError::new_err("env must be a mapping of names to strings"));
        }
        let (source_envs, subject, settings, epoch) = Default::default();
        Ok(Self { env: env.unbind(), source_envs, subject, settings, epoch })
    }

    /// Give some sources variables of their own, by their indices.
    fn set_source_envs(&self, envs: Vec<(SourceIndex, Py<PyAny>)>) {
        self.source_envs.get_or_init(|| envs);
    }

    /// Name what validates and makes the settings of a load that has a schema.
    fn set_settings(&self, maker: Py<SettingsMaker>) {
        self.settings.get_or_init(|| maker);
    }

    /// Name the configuration or the store that `ask` is about.
    fn set_subject(&self, subject: &Handle) {
        self.subject.get_or_init(|| subject.0.clone());
    }

    /// See a command to its end, and return its reply. A job that has become idle is returned in its place.
    #[pyo3(signature = (command, /, *arguments))]
    fn call<'py>(this: &Bound<'py, Self>, command: &str, arguments: &Bound<'py, PyTuple>) -> Result<Object<'py>> {
        Self::send(this, command, Vec::with_capacity(arguments.len()), arguments.iter())
    }

    /// As `call`, with the subject as the first argument.
    #[pyo3(signature = (command, /, *arguments))]
    fn ask<'py>(this: &Bound<'py, Self>, command: &str, arguments: &Bound<'py, PyTuple>) -> Result<Object<'py>> {
        Self::send(
            this,
            command,
            this.get().subject.get().cloned().map(Argument::from).into_iter().collect(),
            arguments,
        )
    }

    /// Return a reader that follows changes, and keeps this alive.
    fn reader(this: &Bound<'_, Self>) -> PyResult<crate::reader::Reader> {
        Ok(crate::reader::Reader::following(this.get().config()?.reader(), this))
    }

    /// Return the flags at `path`. A program may ask for them in each request, so this is no command.
    fn flags(this: &Bound<'_, Self>, path: &str) -> Result<Flags> {
        let core = Self::blocking(this, |config, tasks| config.flags(path, tasks))?;
        Ok(Flags { core, host: this.clone().unbind(), hooks: Vec::new() })
    }

    /// Return the health of each source.
    fn status(&self) -> PyResult<Vec<crate::records::SourceStatus>> {
        Ok(self.config()?.status().into_iter().map(crate::records::SourceStatus).collect())
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> std::result::Result<(), PyTraverseError> {
        visit.call(&self.env)?;
        visit.call(self.settings.get())?;
        self.source_envs.get().into_iter().flatten().try_for_each(|(_, env)| visit.call(env))
    }
}

impl Runner {
    pub fn config(&self) -> PyResult<Arc<host::HostedConfig>> {
        let config = self.subject.get().and_then(host::Handle::hosted);
        config.ok_or_else(|| PyTypeError::new_err("this runs no configuration"))
    }

    /// Runs `work`, which may wait for a secret, without the GIL.
    pub fn blocking<T: Send>(
        this: &Bound<'_, Self>,
        work: impl Send + FnOnce(&Arc<host::HostedConfig>, &dyn TaskRunner) -> dagstack_config::Result<T>,
    ) -> Result<T> {
        let (_guard, host, config) = (ExitGuard::new(), this.as_unbound(), this.get().config()?);
        // A child that is forked meanwhile must not wait for this thread's request.
        this.call_method0(intern!(this.py(), "follow_forks"))?;
        let (result, raised) = shutdown::detach(this.py(), || with_tasks(host, |tasks| work(&config, tasks)));
        raised.map_or_else(|| Ok(result?), |raised| Err(raised.into()))
    }

    /// Sends `command` with the arguments `first`, followed by `rest`.
    pub fn send<'py>(
        this: &Bound<'py, Self>,
        command: &str,
        mut first: Vec<Argument>,
        rest: impl IntoIterator<Item = Object<'py>>,
    ) -> Result<Object<'py>> {
        let (py, host, _guard) = (this.py(), this.as_unbound(), ExitGuard::new());
        for object in rest {
            first.push(to_argument(&object)?);
        }
        let mut step = with_tasks(host, |tasks| Command::call(command, first, tasks));
        loop {
            step = match step {
                // An idle job must not be lost with the exception of a validator.
                (Progress::Wait(job), raised) => {
                    raised.map(|raised| this.call_method1("log_interruption", (raised,))).transpose()?;
                    return Ok(Reply::from(job).to_python(py)?);
                }
                (_, Some(raised)) => return Err(raised.into()),
                (Progress::Done(result), None) => return Ok(result?.to_python(py)?),
                (Progress::Block(job), None) => {
                    shutdown::detach(py, || with_tasks(host, |tasks| job.resume(vec![], tasks)))
                }
                (Progress::Tasks(pending, job), None) => match with_tasks(host, |tasks| tasks.run_all(pending)) {
                    (outcomes, None) => with_tasks(host, |tasks| job.resume(outcomes, tasks)),
                    (_, Some(raised)) => return Err(raised.into()),
                },
            }
        }
    }
}

/// Gives what `work` does, and the first exception that the core could not be given, such as `KeyboardInterrupt`.
fn with_tasks<T>(host: &Py<Runner>, work: impl FnOnce(&dyn TaskRunner) -> T) -> (T, Option<PyErr>) {
    let Runner { env, source_envs, .. } = host.get();
    let of_sources = source_envs.get().into_iter().flatten().map(|(source, env)| (*source, Environment::new(env)));
    let tasks =
        Tasks { host, env: Environment::new(env), source_envs: of_sources.collect(), raised: RefCell::default() };
    let result = work(&tasks);
    let environments = tasks.source_envs.into_iter().map(|(_, env)| env).chain([tasks.env]);
    (result, tasks.raised.into_inner().into_iter().chain(environments.filter_map(Environment::into_failure)).next())
}

/// Serves one step of a command.
struct Tasks<'a> {
    host: &'a Py<Runner>,
    env: Environment<'a>,
    source_envs: Vec<(SourceIndex, Environment<'a>)>,
    raised: RefCell<Option<PyErr>>,
}

impl Tasks<'_> {
    /// `None` if `work` raised, in which case the whole command does.
    fn attached<T>(&self, work: impl FnOnce(&Bound<'_, Runner>) -> PyResult<T>) -> Option<T> {
        let keep = |raised| _ = self.raised.borrow_mut().get_or_insert(raised);
        shutdown::attach(|py| work(self.host.bind(py))).map_err(keep).ok()
    }
}

impl TaskRunner for Tasks<'_> {
    fn environment(&self, source: Option<SourceIndex>) -> &dyn dagstack_config::Environment {
        self.source_envs.iter().find(|(own, _)| Some(*own) == source).map_or(&self.env, |(_, env)| env)
    }

    fn run(&self, task: HostTask) -> Argument {
        if let HostTask::Published = task {
            self.host.get().epoch.fetch_add(1, Ordering::Release);
            return Argument::NOTHING;
        }
        let interrupted = || Argument::Error(Error::new(Reason::ValidationFailed, "", "it was interrupted"));
        self.attached(|host| perform(host, task)).unwrap_or_else(interrupted)
    }

    fn run_all(&self, tasks: Vec<HostTask>) -> Vec<Argument> {
        let Some(HostTask::ResolveSecret(_)) = tasks.first() else {
            return tasks.into_iter().map(|task| self.run(task)).collect();
        };
        // Secrets go together, so that async sources can work side by side.
        let resolve = |host: &Bound<'_, Runner>| {
            let requests = Reply::from(tasks).to_python(host.py())?;
            host.call_method1("resolve_secrets", (requests,))?.try_iter()?.map(|answer| to_outcome(&answer?)).collect()
        };
        if self.raised.borrow().is_some() { Vec::new() } else { self.attached(resolve).unwrap_or_default() }
    }

    fn coroutine(&self) -> u64 {
        // Under gevent this is the greenlet's id.
        let ident = |py: Python<'_>| py.import("threading")?.call_method0(intern!(py, "get_ident"))?.extract();
        self.attached(|host| ident(host.py())).unwrap_or_default()
    }
}

fn perform(host: &Bound<'_, Runner>, task: HostTask) -> PyResult<Argument> {
    let py = host.py();
    let (name, arguments) = match task {
        HostTask::Validate(id, candidate) => return validate(host, id, &candidate),
        HostTask::Deliver(id, host::Delivery::Leaf(event)) => {
            ("Deliver", (id, [ChangeEvent(event)]).into_pyobject(py)?.into_any())
        }
        task => match Reply::from(task) {
            Reply::Record(record) => (record.name, Reply::Record(record).to_python(py)?),
            _ => unreachable!("a task is a record"),
        },
    };
    to_outcome(&host.call_method1(intern!(py, "perform"), (name, arguments))?)
}

fn validate(host: &Bound<'_, Runner>, id: u64, candidate: &Reader) -> PyResult<Argument> {
    let verdict = match host.get().settings.get().filter(|_| id == host::SETTINGS_ID) {
        Some(maker) => maker.get().check(host.py(), candidate),
        None => {
            let section: Option<(String, Object<'_>)> =
                host.call_method1(intern!(host.py(), "section_of"), (id,))?.extract()?;
            let Some((path, schema)) = section else { return Ok(Argument::NOTHING) };
            SectionPlan::of(&schema)?.get().check(host.py(), candidate, &path)
        }
    };
    match verdict {
        Ok(()) => Ok(Argument::NOTHING),
        Err(NativeError::Core(error)) => Ok(Argument::Error(error)),
        Err(NativeError::Python(raised)) => Err(raised),
    }
}
