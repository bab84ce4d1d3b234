//! Answers the core during one call of the engine, by calling the `Host` of `_host.py`.

use std::cell::RefCell;
use std::sync::atomic::Ordering;

use dagstack_config::host::{Host, Notice, SecretHost, SourceIndex, SubscriptionId};
use dagstack_config::{Error, Reason};
use pyo3::prelude::*;

use crate::engine::Engine;
use crate::environment::Environment;
use crate::errors::{Failure, Result};
use crate::once::intern;
use crate::secrets::PythonSecrets;
use crate::section::SectionPlan;
use crate::shutdown;
use crate::to_python::Object;

pub struct PythonHost<'a> {
    engine: &'a Engine,
    host: &'a Py<PyAny>,
    environments: Vec<Environment<'a>>,
    secrets: PythonSecrets<'a>,
    /// The first exception that the core could not be given, such as `KeyboardInterrupt`.
    raised: RefCell<Option<PyErr>>,
}

impl<'a> PythonHost<'a> {
    pub fn new(engine: &'a Engine, host: &'a Py<PyAny>) -> Self {
        let environments = engine.sources.iter().map(|source| Environment::new(&source.env)).collect();
        Self { engine, host, environments, secrets: PythonSecrets::new(&engine.secrets), raised: RefCell::default() }
    }

    /// The core's outcome, unless Python code raised on the way to it.
    pub fn finish<T>(self, outcome: dagstack_config::Result<T>) -> Result<T> {
        let raised = self.raised.into_inner().or(self.secrets.into_failure());
        match raised.or(self.environments.into_iter().find_map(Environment::into_failure)) {
            Some(raised) => Err(raised.into()),
            None => Ok(outcome?),
        }
    }

    fn keep(&self, raised: PyErr) {
        self.raised.borrow_mut().get_or_insert(raised);
    }

    fn check(&self, py: Python<'_>, id: SubscriptionId, candidate: &dagstack_config::Reader) -> Result<()> {
        let section: Option<(String, Object<'_>)> =
            self.host.bind(py).call_method1(intern!(py, "section_of"), (id,))?.extract()?;
        let Some((path, schema)) = section else { return Ok(()) };
        SectionPlan::of(&schema)?.get().check(py, candidate, &path)
    }
}

impl Host for PythonHost<'_> {
    fn environment(&self, source: SourceIndex) -> &dyn dagstack_config::Environment {
        &self.environments[source]
    }

    fn validate(&self, id: SubscriptionId, candidate: &dagstack_config::Reader) -> dagstack_config::Result<()> {
        shutdown::attach(|py| self.check(py, id, candidate)).map_err(|failure| match failure {
            Failure::Core(error) => error,
            Failure::Python(raised) => {
                self.keep(raised);
                Error::new(Reason::ValidationFailed, "", "validation was interrupted")
            }
        })
    }

    fn secrets(&self) -> &dyn SecretHost {
        &self.secrets
    }

    fn task(&self) -> u64 {
        // Under gevent this is the greenlet's id.
        let ident = shutdown::attach(|py| py.import("threading")?.call_method0(intern!(py, "get_ident"))?.extract());
        ident.map_err(|raised| self.keep(raised)).unwrap_or_default()
    }

    fn notify(&self, notice: Notice) {
        let answered = shutdown::attach(|py| {
            let host = self.host.bind(py);
            match notice {
                Notice::Published => {
                    self.engine.epoch.fetch_add(1, Ordering::Release);
                    return Ok(());
                }
                Notice::Warning(text) => host.call_method1(intern!(py, "warn"), (text,)),
                Notice::Deliver(id) => host.call_method1(intern!(py, "deliver"), (id,)),
                Notice::StartWaiting => host.call_method0(intern!(py, "start_waiting")),
                Notice::WatchOwnSources => host.call_method0(intern!(py, "watch_own_sources")),
                Notice::ResolveSecrets => host.call_method0(intern!(py, "start_resolving")),
            }
            .map(drop)
        });
        answered.unwrap_or_else(|raised| self.keep(raised));
    }
}
