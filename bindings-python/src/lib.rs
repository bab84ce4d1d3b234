//! `dagstack.config._native`: converts arguments, calls the core and maps its errors.
//!
//! `make generate` writes its type stub from the signatures and doc comments here.

mod arguments;
mod attributes;
mod environment;
mod errors;
mod evaluation;
mod flags;
mod from_python;
mod functions;
mod memo;
mod once;
mod reader;
mod records;
mod runner;
mod section;
mod settings;
mod shutdown;
mod to_python;

// The memos and the handling of forks rely on the GIL, so a free-threaded interpreter must turn it on.
#[pyo3::pymodule(name = "_native", gil_used = true)]
mod native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        arguments::{FileName, Handle},
        evaluation::Evaluation,
        flags::{FlagSnapshot, Flags},
        functions::{canonical_json_dumps, has_interpolation, interpolate, is_secret_field, mask_value, parse_path},
        once::prepare_for_fork,
        reader::Reader,
        records::{ChangeEvent, Explanation, SourceStatus},
        runner::Runner,
        section::SectionPlan,
        settings::SettingsMaker,
        shutdown::{interrupt_thread, run_guarded},
    };

    #[pymodule_init]
    fn initialize(module: &Bound<'_, PyModule>) -> PyResult<()> {
        // The first hash table of a process takes a lock, which a child that is forked just then would inherit.
        dagstack_config::Map::from_iter([("", true)]);
        module.add("__version__", dagstack_config::VERSION)?;
        module.add("MASKED_PLACEHOLDER", dagstack_config::MASKED_PLACEHOLDER)
    }
}
