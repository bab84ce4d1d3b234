//! Chooses the directory of a directory source.

use std::path::PathBuf;

use crate::{Environment, Error, Reason, Result};

/// The directory that the variable `dir_env` names, or else the first of `dirs` that exists.
pub fn choose(dir_env: Option<&str>, dirs: &[PathBuf], environment: &dyn Environment) -> Result<PathBuf> {
    let unavailable = |details: String| Error::new(Reason::SourceUnavailable, "", details);
    if let Some(name) = dir_env
        && let Some(value) = environment.get(name).filter(|value| !value.is_empty())
    {
        return String::from_utf8(value)
            .map(PathBuf::from)
            .map_err(|_| unavailable(format!("variable {name} is not valid UTF-8")));
    }
    dirs.iter().find(|dir| dir.is_dir()).cloned().ok_or_else(|| {
        let tried: Vec<_> = dirs.iter().map(|dir| dir.display().to_string()).collect();
        let unset = dir_env.map(|name| format!("{name} is not set, and ")).unwrap_or_default();
        unavailable(format!("{unset}none of these directories exists: {}", tried.join(", ")))
    })
}
