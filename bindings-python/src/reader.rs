//! The getters. `Config` inherits them, so that a read runs no Python code.

use std::convert::Infallible;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, OnceLock, PoisonError};

use dagstack_config::{Error, FromValue, List, SignedDuration, Text, Value};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit};

use crate::errors::{NativeError, Result};
use crate::memo::SectionMemo;
use crate::records::Explanation;
use crate::runner::Runner;
use crate::section::SectionPlan;
use crate::settings::SettingsMaker;
use crate::shutdown::ExitGuard;
use crate::to_python::{Object, ToPython};

/// Reads a configuration, a view of it, or the section of either that `scope` gave.
///
/// A path is like `database.host` or `servers[0].port`; the empty path is the whole tree. A getter
/// raises `ConfigError`. Its `default` is returned, as given, only when the path is missing: never
/// for null or for a value of the wrong type. The first read of a secret fetches it, and blocks.
#[pyclass(module = "dagstack.config", frozen, subclass, weakref, generic)]
pub struct Reader {
    /// Set by `Config.__init__` rather than `__new__`, so that a subclass can choose its own tree.
    values: OnceLock<Values>,
}

struct Values {
    core: dagstack_config::Reader,
    /// Keeps the configuration open. A view has it only if there are secret references, which it may have to resolve.
    host: Option<Py<Runner>>,
    kind: Kind,
    /// Present if the load was given a schema.
    maker: Option<Py<SettingsMaker>>,
    /// A view's settings, once they have been asked for.
    settings: OnceLock<Py<PyAny>>,
}

enum Kind {
    /// One immutable state, with what has been worked out from it.
    View(SectionMemo),
    Following(LatestView),
}

/// The view last taken, and its epoch. Every request shares it, and so its memo.
type LatestView = Mutex<Option<(u64, Py<Reader>)>>;

impl Values {
    fn new(core: dagstack_config::Reader, host: Option<Py<Runner>>, kind: Kind) -> Values {
        Values { core, host, kind, maker: None, settings: OnceLock::new() }
    }

    fn maker(&self, py: Python<'_>) -> Option<Py<SettingsMaker>> {
        self.maker.as_ref().map(|maker| maker.clone_ref(py))
    }

    /// `core`, which follows changes if these values do.
    fn derive(&self, py: Python<'_>, core: dagstack_config::Reader) -> Values {
        let kind = match &self.kind {
            Kind::View(_) => Kind::View(SectionMemo::default()),
            Kind::Following(_) => Kind::Following(LatestView::default()),
        };
        Values { maker: self.maker(py), ..Values::new(core, self.host(py), kind) }
    }

    fn host(&self, py: Python<'_>) -> Option<Py<Runner>> {
        self.host.as_ref().map(|host| host.clone_ref(py))
    }

    /// The outcome of `read`, which is repeated if secrets under `path` had to be fetched first.
    #[inline]
    fn resolving<T>(
        &self,
        py: Python<'_>,
        path: &str,
        read: impl Fn(&dagstack_config::Reader) -> dagstack_config::Result<T>,
    ) -> Result<T> {
        match read(&self.core) {
            Ok(value) => Ok(value),
            Err(error) => Ok(read(&self.resolve(py, path, error)?)?),
        }
    }

    /// If `error` waits for secrets, a view in which they have been fetched.
    #[cold]
    fn resolve(&self, py: Python<'_>, path: &str, error: Error) -> Result<dagstack_config::Reader> {
        let Some(host) = self.host.as_ref().filter(|_| error.waits_for_secret()) else { return Err(error.into()) };
        Runner::blocking(host.bind(py), |config, tasks| config.resolve_for_read(&self.core, path, tasks))
    }

    fn view(&self, py: Python<'_>, latest: &LatestView) -> PyResult<Py<Reader>> {
        // Making or dropping an object may run code that reads, so neither happens under the lock.
        let latest = || latest.lock().unwrap_or_else(PoisonError::into_inner);
        let epoch = self.host.as_ref().map_or(0, |host| host.get().epoch.load(Ordering::Acquire));
        if let Some((_, view)) = latest().as_ref().filter(|(taken, _)| *taken == epoch) {
            return Ok(view.clone_ref(py));
        }
        let core = self.core.view();
        let host = self.host(py).filter(|_| core.has_references());
        let values = Values { maker: self.maker(py), ..Values::new(core, host, Kind::View(SectionMemo::default())) };
        let view = Py::new(py, Reader { values: values.into() })?;
        let stale = latest().replace((epoch, view.clone_ref(py)));
        drop(stale);
        Ok(view)
    }
}

/// A getter's `default`, for which `None` is a value like any other.
pub struct Fallback<'py>(pub Option<Object<'py>>);

impl<'py> FromPyObject<'_, 'py> for Fallback<'py> {
    type Error = Infallible;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> std::result::Result<Self, Infallible> {
        Ok(Self(Some(object.to_owned())))
    }
}

impl Reader {
    pub fn fixed(core: dagstack_config::Reader) -> Self {
        Self { values: Values::new(core, None, Kind::View(SectionMemo::default())).into() }
    }

    pub fn following(core: dagstack_config::Reader, host: &Bound<'_, Runner>) -> Self {
        let maker = host.get().settings.get().map(|maker| maker.clone_ref(host.py()));
        let values = Values::new(core, Some(host.clone().unbind()), Kind::Following(LatestView::default()));
        Self { values: Values { maker, ..values }.into() }
    }

    pub fn core(&self) -> PyResult<&dagstack_config::Reader> {
        Ok(&self.values()?.core)
    }

    fn values(&self) -> PyResult<&Values> {
        self.values.get().ok_or_else(|| PyTypeError::new_err("this reader has no values: use Config.load() or scope()"))
    }

    #[inline]
    fn read<'py, T: FromValue + ToPython>(
        &self,
        py: Python<'py>,
        path: &str,
        default: Fallback<'py>,
    ) -> Result<Object<'py>> {
        let values = self.values()?;
        let value = match default.0 {
            None => values.resolving(py, path, |core| core.get_as::<T>(path))?,
            Some(default) => match values.resolving(py, path, |core| core.get_optional::<T>(path))? {
                Some(value) => value,
                None => return Ok(default),
            },
        };
        Ok(value.to_python(py)?)
    }
}

#[pymethods]
impl Reader {
    #[new]
    #[pyo3(signature = (*_args, **_kwargs), text_signature = "(*args, **kwargs)")]
    fn new(_args: &Bound<'_, PyTuple>, _kwargs: Option<&Bound<'_, PyDict>>) -> Self {
        Self { values: OnceLock::new() }
    }

    #[pyo3(name = "_bind")]
    fn bind(&self, py: Python<'_>, reader: &Self) -> PyResult<()> {
        let other = reader.values()?;
        let bound = self.values.set(other.derive(py, other.core.clone()));
        bound.map_err(|_| PyTypeError::new_err("this reader already has its values"))
    }

    /// `None` for a view with no secret references.
    #[getter(_live_host)]
    fn host(&self) -> PyResult<Option<&Py<Runner>>> {
        Ok(self.values()?.host.as_ref())
    }

    /// `None` for a scope, and for a load that had no schema.
    #[getter(_schema)]
    fn schema(&self) -> PyResult<Option<&Py<PyAny>>> {
        let Values { core, maker, .. } = self.values()?;
        Ok(maker.as_ref().filter(|_| core.path().is_empty()).map(|maker| &maker.get().schema))
    }

    #[getter(_is_whole_and_live)]
    fn is_whole_and_live(&self) -> PyResult<bool> {
        let Values { core, kind, .. } = self.values()?;
        Ok(matches!(kind, Kind::Following(_)) && core.path().is_empty())
    }

    /// Return a reader that stays at the current version. Take one for each request.
    fn view(this: &Bound<'_, Self>) -> PyResult<Py<Self>> {
        let values = this.get().values()?;
        match &values.kind {
            Kind::View(_) => Ok(this.clone().unbind()),
            Kind::Following(latest) => values.view(this.py(), latest),
        }
    }

    /// Starts at 1, and rises by one with each accepted change.
    #[getter]
    fn version(&self) -> PyResult<u64> {
        Ok(self.core()?.version())
    }

    /// Return whether anything, null included, is at `path`.
    fn has(&self, path: &Bound<'_, PyString>) -> PyResult<bool> {
        let core = self.core()?;
        Ok(path.to_str().is_ok_and(|path| core.has(path)))
    }

    /// Return the value at `path`, unconverted. A list or a map is a new copy.
    #[pyo3(signature = (path, default = Fallback(None)))]
    fn get<'py>(&self, py: Python<'py>, path: &str, default: Fallback<'py>) -> Result<Object<'py>> {
        self.read::<Value>(py, path, default)
    }

    /// Return the string at `path`. A number or a boolean is refused.
    #[pyo3(signature = (path, default = Fallback(None)))]
    fn get_string<'py>(&self, py: Python<'py>, path: &str, default: Fallback<'py>) -> Result<Object<'py>> {
        self.read::<Text>(py, path, default)
    }

    /// Return the integer at `path`, converting a string of digits.
    #[pyo3(signature = (path, default = Fallback(None)))]
    fn get_int<'py>(&self, py: Python<'py>, path: &str, default: Fallback<'py>) -> Result<Object<'py>> {
        self.read::<i64>(py, path, default)
    }

    /// Return the number at `path` as a float, converting a numeric string.
    #[pyo3(signature = (path, default = Fallback(None)))]
    fn get_number<'py>(&self, py: Python<'py>, path: &str, default: Fallback<'py>) -> Result<Object<'py>> {
        self.read::<f64>(py, path, default)
    }

    /// Return the boolean at `path`, converting true, false, yes, no, 1 and 0 in any case.
    #[pyo3(signature = (path, default = Fallback(None)))]
    fn get_bool<'py>(&self, py: Python<'py>, path: &str, default: Fallback<'py>) -> Result<Object<'py>> {
        self.read::<bool>(py, path, default)
    }

    /// Return the duration at `path`, written with units: `250ms`, `1h30m`.
    #[pyo3(signature = (path, default = Fallback(None)))]
    fn get_duration<'py>(&self, py: Python<'py>, path: &str, default: Fallback<'py>) -> Result<Object<'py>> {
        self.read::<SignedDuration>(py, path, default)
    }

    /// Return the number of bytes at `path`: an integer, or a string with a unit, as in `10MiB` and `1.5GB`.
    #[pyo3(signature = (path, default = Fallback(None)))]
    fn get_bytes<'py>(&self, py: Python<'py>, path: &str, default: Fallback<'py>) -> Result<Object<'py>> {
        self.read::<dagstack_config::ByteSize>(py, path, default)
    }

    /// Return a copy of the list at `path`. A string is never split.
    #[pyo3(signature = (path, default = Fallback(None)))]
    fn get_list<'py>(&self, py: Python<'py>, path: &str, default: Fallback<'py>) -> Result<Object<'py>> {
        self.read::<List>(py, path, default)
    }

    /// Return the value at `path` as a new, validated instance of `schema`.
    ///
    /// `schema` is a pydantic model, a dataclass, a `TypedDict` or an annotation such as
    /// `list[Server]`. Strings convert to each field's type as they do in the getters.
    fn get_section<'py>(this: &Bound<'py, Self>, path: &str, schema: &Object<'py>) -> Result<Object<'py>> {
        let _guard = ExitGuard::new();
        let (py, values, plan, view) = (this.py(), this.get().values()?, SectionPlan::of(schema)?, Self::view(this)?);
        let Values { core, kind: Kind::View(memo), .. } = view.get().values()? else { unreachable!("it is a view") };
        match plan.get().read(py, &values.core, core, memo, path) {
            Err(NativeError::Core(error)) => {
                let resolved = values.resolve(py, path, error)?;
                plan.get().read(py, &resolved, &resolved, &SectionMemo::default(), path)
            }
            outcome => outcome,
        }
    }

    /// Return the whole configuration as an instance of the load's `schema`.
    ///
    /// Every caller gets the same object until the next change, so treat it as read-only.
    fn settings<'py>(this: &Bound<'py, Self>) -> Result<Object<'py>> {
        let (py, values) = (this.py(), this.get().values()?);
        if values.core.is_live() && values.core.expires("") {
            values.resolving(py, "", |core| core.get(""))?;
        }
        let view = Self::view(this)?;
        let Values { core, maker, settings, .. } = view.get().values()?;
        if let Some(settings) = settings.get() {
            return Ok(settings.bind(py).clone());
        }
        let _guard = ExitGuard::new();
        let Some(maker) = maker else { return Err(core.settings_section().err().expect("it has no schema").into()) };
        let made = maker.get().object_for(py, core)?.unbind();
        Ok(settings.get_or_init(|| made).bind(py).clone())
    }

    /// Return a reader that sees only the section at `path`. Its errors keep the full path.
    fn scope(&self, py: Python<'_>, path: &str) -> Result<Self> {
        let values = self.values()?;
        Ok(Self { values: values.derive(py, values.core.scope(path)?).into() })
    }

    /// Return where the value at `path` came from, and what it overrode.
    fn explain(&self, path: &str) -> Result<Explanation> {
        Ok(Explanation(self.core()?.explain(path)?))
    }

    /// Return a copy of the values with secrets masked, for logs and diagnostics.
    ///
    /// `include_secrets` fetches and shows what secret sources give, except under a secret-looking key.
    #[pyo3(signature = (*, include_secrets = false))]
    fn snapshot<'py>(&self, py: Python<'py>, include_secrets: bool) -> Result<Object<'py>> {
        let take = if include_secrets {
            dagstack_config::Reader::snapshot_with_secrets
        } else {
            dagstack_config::Reader::snapshot
        };
        Ok(self.values()?.resolving(py, "", take)?.to_python(py)?)
    }

    /// Return the ids of the sources that were loaded, lowest priority first.
    fn source_ids(&self) -> PyResult<Vec<String>> {
        Ok(self.core()?.source_ids())
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("Reader(path={})", PyString::new(py, self.core()?.path()).repr()?))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> std::result::Result<(), PyTraverseError> {
        let Some(Values { host, kind, maker, settings, .. }) = self.values.get() else { return Ok(()) };
        visit.call(maker)?;
        visit.call(settings.get())?;
        if let Kind::Following(latest) = kind
            && let Ok(latest) = latest.try_lock()
        {
            visit.call(latest.as_ref().map(|(_, view)| view))?;
        }
        visit.call(host)
    }

    // A reader has nothing that could be changed, so it is its own copy.
    fn __copy__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__(this: Py<Self>, _memo: &Object<'_>) -> Py<Self> {
        this
    }
}
