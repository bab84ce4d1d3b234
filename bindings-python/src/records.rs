//! What `explain` and `status` return, and what a subscription hears. A field is converted only when it is read.

use std::sync::Arc;

use pyo3::prelude::*;

use crate::to_python::{Object, ToPython};

/// Gives a class a getter for each field of the core's record, and the further methods that follow.
/// The Python types are for the stub, which `make generate` writes from this crate.
macro_rules! fields {
    ($class:ident { $($(#[doc = $doc:literal])* $field:ident $(($($call:tt)*))?: $python_type:literal,)* } $($rest:tt)*) => {
        #[pymethods]
        impl $class {
            $(
                $(#[doc = $doc])*
                #[getter]
                fn $field<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
                    self.0.$field $(($($call)*))?.to_python(py)
                }
            )*
            $($rest)*
        }
    };
}

/// Where a value came from.
#[pyclass(module = "dagstack.config", frozen, eq)]
#[derive(PartialEq)]
pub struct Explanation(pub dagstack_config::Explanation);

fields! {
    Explanation {
        /// The value, with secrets masked.
        value: "Any",
        /// The source that set it.
        source_id: "str",
        /// Its line, counted from 1; `None` unless the source is a file.
        line: "int | None",
        /// Its column, counted from 1; `None` unless the source is a file.
        column: "int | None",
        /// The names of the environment variables that it used.
        variables: "list[str]",
        /// Where a `.env` file sets those of the variables that came from one, such as `.env:3`.
        env_file_lines: "list[str]",
        /// The same for each lower layer that set it, nearest first.
        overridden: "list[Explanation]",
        /// Whether there is no value: `unset` hides the key, or it is frozen and was absent at the start.
        absent: "bool",
        /// For a frozen key whose sources have changed, what a restart would load.
        pending: "Explanation | None",
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        let mut names = vec!["value", "source_id", "line", "column", "variables", "overridden"];
        names.extend((!this.get().0.env_file_lines.is_empty()).then_some("env_file_lines"));
        names.extend(this.get().0.absent.then_some("absent"));
        names.extend(this.get().0.pending.as_ref().map(|_| "pending"));
        Ok(format!("Explanation({})", printed(this, &names)?))
    }
}

/// One leaf that a change set, altered or removed. Its printed form masks secrets.
#[pyclass(module = "dagstack.config", frozen)]
pub struct ChangeEvent(pub Arc<dagstack_config::ChangeEvent>);

fields! {
    ChangeEvent {
        /// The leaf's full path. A list is one leaf.
        path: "str",
        /// The value before the change, unmasked; `None` if the leaf is new.
        old_value: "Any",
        /// The value after the change, unmasked; `None` if the leaf is gone.
        new_value: "Any",
        /// Whether the leaf is new, which tells an absent `old_value` from a null one.
        added(): "bool",
        /// Whether the leaf is gone, which tells an absent `new_value` from a null one.
        removed(): "bool",
        /// The source that gives the new value, or that dropped or hid the old one.
        source_id: "str",
        /// The same for every event of one change: the version that it made, as text.
        change_id: "str",
        /// When the change was accepted, in UTC.
        timestamp: "datetime",
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        let [old, new] = this.get().0.masked_values().map(|value| value.cloned().to_python(this.py())?.repr());
        let (path, rest) = (printed(this, &["path"])?, printed(this, &["source_id", "change_id"])?);
        Ok(format!("ChangeEvent({path}, old_value={}, new_value={}, {rest})", old?, new?))
    }
}

/// The health of one source.
#[pyclass(module = "dagstack.config", frozen)]
pub struct SourceStatus(pub dagstack_config::SourceStatus);

fields! {
    SourceStatus {
        /// The source's id.
        source_id: "str",
        /// Whether its changes are being followed.
        watched: "bool",
        /// Whether its latest content is in force.
        healthy: "bool",
        /// When its content was last accepted, in UTC.
        accepted_at: "datetime",
        /// Why it is not healthy.
        last_error: "ConfigError | None",
        /// The revision of its content in force, such as etcd's revision or a file's hash, if it has one.
        revision: "str | None",
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        let fields = printed(this, &["source_id", "watched", "healthy", "accepted_at", "last_error", "revision"])?;
        Ok(format!("SourceStatus({fields})"))
    }
}

/// `name=value, ...` for a printed form.
pub fn printed(object: &Object<'_>, names: &[&str]) -> PyResult<String> {
    let fields = names.iter().map(|name| Ok(format!("{name}={}", object.getattr(*name)?.repr()?)));
    Ok(fields.collect::<PyResult<Vec<_>>>()?.join(", "))
}
