//! The names of a base file's local and environment layers.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use crate::{Environment, Error, Reason, Result, substitute::keep_first_of_each};

pub(crate) const VARIABLE: &str = "DAGSTACK_ENV";
pub(crate) const LOCAL: &str = "local";

/// The names of the optional layers, lowest priority first: `local`, then each environment once.
pub(crate) fn layer_names(given: Option<&str>, environment: &dyn Environment) -> Result<Vec<String>> {
    let invalid = |why: &str| Error::new(Reason::ValidationFailed, "", format!("{VARIABLE} {why}"));
    let listed = match given {
        Some(listed) => listed.to_owned(),
        None => String::from_utf8(environment.get(VARIABLE).unwrap_or_default())
            .map_err(|_| invalid("is not valid UTF-8"))?,
    };
    if listed.contains(['/', '\\', '\0']) {
        return Err(invalid("holds a path separator; it takes names, such as 'production' or 'prod,us-east'"));
    }
    let environments = listed.split(',').map(str::trim).filter(|name| !name.is_empty());
    let mut names = [LOCAL].into_iter().chain(environments).map(String::from).collect();
    keep_first_of_each(&mut names);
    Ok(names)
}

/// Where the layer `name` may be; the first that exists counts. It has the base file's extension, or `.yaml`.
pub(crate) fn candidates(base: &Path, name: &str) -> Vec<PathBuf> {
    let with_extension = |extension: Option<&OsStr>| {
        let parts = [base.file_stem(), Some(name.as_ref()), extension];
        base.with_file_name(parts.into_iter().flatten().collect::<Vec<_>>().join(".".as_ref()))
    };
    let mut paths = vec![with_extension(base.extension()), with_extension(Some("yaml".as_ref()))];
    paths.dedup();
    paths
}

/// The environments that have a file beside `base`, in order of name.
pub(crate) fn environments_beside(base: &Path) -> Vec<String> {
    let directory = base.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(".".as_ref());
    let stem = format!("{}.", base.file_stem().unwrap_or_default().display());
    let name_of = |file: &OsStr| {
        let name = Path::new(file.to_str()?.strip_prefix(&stem)?);
        let name = name.file_stem()?.to_str()?;
        let is_layer = candidates(base, name).iter().any(|path| path.file_name() == Some(file));
        (is_layer && name != LOCAL).then(|| name.to_owned())
    };
    let files = directory.read_dir().into_iter().flatten().flatten();
    let mut names: Vec<String> = files.filter_map(|file| name_of(&file.file_name())).collect();
    names.sort();
    names.dedup();
    names
}

pub(crate) fn skipped_warning(base: &Path, name: &str) -> String {
    let existing = match environments_beside(base) {
        names if names.is_empty() => "no environment has a file".to_owned(),
        names => format!("the environments with a file are: {}", names.join(", ")),
    };
    format!("{VARIABLE} names '{name}', but {} does not exist; {existing}", candidates(base, name)[0].display())
}
