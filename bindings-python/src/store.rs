//! The store. Each call releases the GIL, and gives plain data with the core's field names.

use std::collections::HashMap;
use std::ffi::OsString;
use std::sync::Arc;

use dagstack_config::host::SourceSpec;
use dagstack_config::store::{self, Listening, Queue, Registration, StoreEventKind, StoreOptions};
use dagstack_config::{Environment, Value};
use pyo3::prelude::*;
use serde::Serialize;

use crate::errors::Result;
use crate::from_python::{Purpose, described, to_value};
use crate::secrets::SecretBackend;
use crate::shutdown::ExitGuard;
use crate::to_python::{Object, ToPython};

/// A copy of the variables, since the core reads them on its own threads too.
#[derive(FromPyObject)]
pub struct Variables(HashMap<OsString, OsString>);

impl Environment for Variables {
    fn get(&self, name: &str) -> Option<Vec<u8>> {
        self.0.get(std::ffi::OsStr::new(name)).map(|value| value.as_encoded_bytes().into())
    }
}

/// Through text, which keeps the order of keys.
fn plain<'py>(py: Python<'py>, data: impl Serialize) -> PyResult<Object<'py>> {
    let text = serde_json::to_string(&data).expect("every key is a string");
    serde_json::from_str::<Value>(&text).expect("it was just written").to_python(py)
}

fn detached<T: Send>(py: Python<'_>, work: impl Send + FnOnce() -> store::Result<T>) -> PyResult<T> {
    py.detach(work).or_else(|error| {
        let _guard = ExitGuard::new();
        let class = py.import("dagstack.config._store_records")?.getattr("StoreError")?;
        Err(PyErr::from_value(class.call_method1("_of", (plain(py, error)?,))?))
    })
}

fn call<'py, T: Send + Serialize>(
    py: Python<'py>,
    work: impl Send + FnOnce() -> store::Result<T>,
) -> PyResult<Object<'py>> {
    plain(py, detached(py, work)?)
}

/// An open store.
#[pyclass(module = "dagstack.config._native", frozen)]
pub struct Store(store::Store);

#[pymethods]
impl Store {
    #[new]
    fn new(options: &Object<'_>, secret_sources: Vec<PyRef<'_, SecretBackend>>, variables: Variables) -> Result<Self> {
        let py = options.py();
        let backends = secret_sources.iter().map(|backend| backend.0.clone());
        let options = backends.fold(described::<StoreOptions>("a store", options)?, StoreOptions::secret_source);
        Ok(Self(detached(py, || options.open_with(variables))?))
    }

    #[getter]
    fn location(&self) -> &str {
        self.0.location()
    }

    /// `values` is the schema, the metadata, the seed and the initial value.
    fn register(
        &self,
        py: Python<'_>,
        id: &str,
        name: String,
        description: String,
        values: [Object<'_>; 4],
    ) -> Result<u64> {
        let [schema, metadata, seed, initial_value] = values.map(|value| to_value(&value, Purpose::Values));
        let [seed, initial_value] =
            [seed?, initial_value?].map(|value| Some(value).filter(|value| *value != Value::Null));
        let registration =
            Registration { schema: schema?, name, description, metadata: metadata?, initial_value, seed };
        Ok(detached(py, || self.0.register(id, registration))?)
    }

    fn get<'py>(&self, py: Python<'py>, id: &str, variables: Variables) -> PyResult<Object<'py>> {
        detached(py, || self.0.with_environment(variables).get(id))?.to_python(py)
    }

    fn entry<'py>(&self, py: Python<'py>, id: &str) -> PyResult<Object<'py>> {
        call(py, || self.0.entry(id))
    }

    fn set(&self, py: Python<'_>, id: &str, value: &Object<'_>, if_revision: Option<u64>) -> Result<u64> {
        let value = to_value(value, Purpose::Values)?;
        Ok(detached(py, || self.0.set_if(id, value, if_revision))?)
    }

    fn summaries<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        call(py, || self.0.list())
    }

    fn schema<'py>(&self, py: Python<'py>, id: &str) -> PyResult<Object<'py>> {
        call(py, || self.0.schema(id))
    }

    fn delete(&self, py: Python<'_>, id: &str) -> PyResult<u64> {
        detached(py, || self.0.delete(id))
    }

    fn history<'py>(&self, py: Python<'py>, id: &str, reveal: bool) -> PyResult<Object<'py>> {
        call(py, || self.0.history(id, reveal))
    }

    fn rollback(&self, py: Python<'_>, id: &str, revision: u64, if_revision: Option<u64>) -> PyResult<u64> {
        detached(py, || self.0.rollback_if(id, revision, if_revision))
    }

    fn listen(&self, py: Python<'_>, id: Option<&str>, kinds: &Object<'_>) -> Result<StoreEvents> {
        let kinds: Vec<StoreEventKind> = described("events", kinds)?;
        Ok(StoreEvents(detached(py, || self.0.listen(id.as_slice(), &kinds))?))
    }

    fn layer_id(&self, ids: Vec<String>) -> Result<String> {
        let layer = SourceSpec::from(self.0.source(ids));
        layer.check()?;
        Ok(layer.id())
    }

    fn warnings(&self) -> StoreWarnings {
        StoreWarnings(self.0.warnings().expect("the options ask for a queue"))
    }

    fn close(&self, py: Python<'_>) {
        py.detach(|| self.0.close());
    }
}

impl Store {
    pub fn layer(&self, ids: Vec<String>, variables: Variables) -> SourceSpec {
        SourceSpec::from(self.0.with_environment(variables).source(ids))
    }
}

/// The events of one subscription.
#[pyclass(module = "dagstack.config._native", frozen)]
pub struct StoreEvents(Listening);

#[pymethods]
impl StoreEvents {
    fn wait(&self, py: Python<'_>) -> bool {
        py.detach(|| self.0.queue().wait(None))
    }

    fn take<'py>(&self, py: Python<'py>, variables: Variables) -> PyResult<Object<'py>> {
        call(py, || Ok(self.0.take(&variables)))
    }

    fn close(&self, py: Python<'_>) {
        py.detach(|| self.0.close());
    }
}

/// The warnings of one store, in one process.
#[pyclass(module = "dagstack.config._native", frozen)]
pub struct StoreWarnings(Arc<Queue<String>>);

#[pymethods]
impl StoreWarnings {
    fn wait(&self, py: Python<'_>) -> bool {
        py.detach(|| self.0.wait(None))
    }

    fn take(&self) -> Option<String> {
        self.0.take()
    }
}

/// `message`, which a callback wrote, without anything of `values`.
#[pyfunction]
pub fn scrub_values(message: &Bound<'_, pyo3::types::PyString>, values: &Object<'_>) -> Result<String> {
    Ok(store::scrub(&message.to_string_lossy(), &to_value(values, Purpose::Values)?))
}
