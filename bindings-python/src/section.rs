//! `get_section`: the core converts the strings, then pydantic validates and builds the object.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use dagstack_config::host::{self, Issue, Section, Shape};
use dagstack_config::{Error, Reader, Segment};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyType};
use pyo3::{PyTraverseError, PyVisit};

use crate::arguments::Handle;
use crate::errors::{NativeError, Result};
use crate::memo::SectionMemo;
use crate::once::{Once, intern};
use crate::to_python::{Object, ToPython};

/// What `get_section` needs to know of one schema. `_sections.py` builds and caches these.
#[pyclass(module = "dagstack.config._native", frozen)]
pub struct SectionPlan {
    /// Names this plan in memos without keeping it, and its schema, alive.
    id: u64,
    pub shape: Arc<Shape>,
    validate: Py<PyAny>,
    /// Turns what `validate` raised into paths and messages; `None` for any other exception.
    issues: Py<PyAny>,
    /// If not, `validate` is given only what the core has passed.
    checks_types: bool,
}

#[pymethods]
impl SectionPlan {
    #[new]
    #[pyo3(signature = (shapes, validate, issues, *, checks_types = true))]
    fn new(shapes: &Object<'_>, validate: Py<PyAny>, issues: Py<PyAny>, checks_types: bool) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let shape = match shapes.cast::<Handle>().map(|handle| &handle.get().0) {
            Ok(host::Handle::Shape(compiled)) => compiled.clone(),
            _ => Shape::from_json(&shapes.extract::<String>()?)?.into(),
        };
        Ok(Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), shape, validate, issues, checks_types })
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> std::result::Result<(), PyTraverseError> {
        visit.call(&self.validate)?;
        visit.call(&self.issues)
    }
}

impl SectionPlan {
    pub fn of<'py>(schema: &Object<'py>) -> PyResult<Bound<'py, Self>> {
        const MODULE: &str = "dagstack.config._sections";
        static FOR_CLASS: Once<Py<PyAny>> = Once::new();
        static FOR_ANNOTATION: Once<Py<PyAny>> = Once::new();
        let plan_for = if schema.is_instance_of::<PyType>() {
            FOR_CLASS.import(schema.py(), MODULE, "plan_for_class")?
        } else if let Some(own) = schema.getattr_opt(intern!(schema.py(), "_section_plan"))? {
            // A `JsonSchema` needs no pydantic.
            return Ok(own.cast_into()?);
        } else {
            FOR_ANNOTATION.import(schema.py(), MODULE, "plan_for_annotation")?
        };
        Ok(plan_for.call1((schema,))?.cast_into()?)
    }

    /// `view` was taken from `origin`, which is the one to say that a secret has expired.
    pub fn read<'py>(
        &self,
        py: Python<'py>,
        origin: &Reader,
        view: &Reader,
        memo: &SectionMemo,
        path: &str,
    ) -> Result<Object<'py>> {
        let convert = || view.section(path, &self.shape);
        let data = match memo.recall(py, path, self.id)? {
            Some(data) => data,
            None => {
                let section = convert()?;
                let expires = view.expires(path);
                if expires {
                    origin.get(path)?;
                }
                let data = section.value().to_python(py)?;
                if !section.is_valid() {
                    return Err(section.error(self.further_issues(&data)?).into());
                }
                if expires { data } else { memo.remember(path, self.id, data)? }
            }
        };
        self.validated(&data, |issues| Ok(convert()?.error(issues)))
    }

    /// The object for a section that is read once.
    pub fn build<'py>(&self, py: Python<'py>, section: &Section) -> Result<Object<'py>> {
        let data = section.value().to_python(py)?;
        if !section.is_valid() {
            return Err(section.error(self.further_issues(&data)?).into());
        }
        self.validated(&data, |issues| Ok(section.error(issues)))
    }

    fn validated<'py>(
        &self,
        data: &Object<'py>,
        refusal: impl FnOnce(Vec<Issue>) -> Result<Error>,
    ) -> Result<Object<'py>> {
        self.validate.bind(data.py()).call1((data,)).or_else(|raised| match self.issues_in(&raised, data)? {
            // Pydantic's error quotes its input, so it is not chained to this one.
            Some(issues) => Err(refusal(issues)?.into()),
            None => Err(raised.into()),
        })
    }

    /// Judges a candidate for a subscription. A validator that crashes on it has refused it.
    pub fn check(&self, py: Python<'_>, candidate: &Reader, path: &str) -> Result<()> {
        match self.read(py, candidate, candidate, &SectionMemo::default(), path) {
            Err(NativeError::Python(raised)) if raised.is_instance_of::<PyException>(py) => {
                let issue = Issue { path: Vec::new(), message: format!("a validator raised {raised}") };
                Err(candidate.section(path, &self.shape)?.error(vec![issue]).into())
            }
            outcome => outcome.map(drop),
        }
    }

    /// What else is wrong with a section that the core has refused, so that one error lists it all.
    fn further_issues(&self, data: &Object<'_>) -> PyResult<Vec<Issue>> {
        if !self.checks_types {
            return Ok(Vec::new());
        }
        match self.validate.bind(data.py()).call1((data,)) {
            Ok(_) => Ok(Vec::new()),
            // A validator that trips over a value the core refused is not the fault to show.
            Err(raised) if raised.is_instance_of::<PyException>(data.py()) => {
                Ok(self.issues_in(&raised, data)?.unwrap_or_default())
            }
            Err(interrupt) => Err(interrupt),
        }
    }

    fn issues_in(&self, raised: &PyErr, data: &Object<'_>) -> PyResult<Option<Vec<Issue>>> {
        let py = data.py();
        let found: Option<Vec<(Vec<Step>, Bound<'_, PyString>)>> =
            self.issues.bind(py).call1((raised.value(py), data))?.extract()?;
        let to_issue = |(steps, message): (Vec<Step>, Bound<'_, PyString>)| Issue {
            path: steps.into_iter().map(Segment::from).collect(),
            message: message.to_string_lossy().into_owned(),
        };
        Ok(found.map(|found| found.into_iter().map(to_issue).collect()))
    }
}

/// One step of pydantic's location of a failure.
#[derive(FromPyObject)]
enum Step {
    Key(String),
    Index(isize),
}

impl From<Step> for Segment {
    fn from(step: Step) -> Self {
        match step {
            Step::Key(key) => Self::Key(key.into()),
            // An absent item counted from the end, as an `AliasPath` may ask for, has no index.
            Step::Index(index) => usize::try_from(index).map_or(Self::All, Self::Index),
        }
    }
}
