//! The names of a base file's local and environment layers.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use super::file::File;
use crate::{Environment, Error, Reason, Result, substitute::keep_first_of_each, vocabulary::Vocabulary};

pub const VARIABLE: &str = "DAGSTACK_ENV";
pub const LOCAL: &str = "local";

/// The names of the optional layers, lowest priority first: `local`, unless it is given a place, then each
/// environment once.
pub fn layer_names(given: Option<&str>, environment: &dyn Environment) -> Result<Vec<String>> {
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
    let local = environments.clone().all(|name| name != LOCAL).then_some(LOCAL);
    let mut names = local.into_iter().chain(environments).map(String::from).collect();
    keep_first_of_each(&mut names);
    Ok(names)
}

/// Where the layer `name` may be. It has the base file's extension, or one of YAML's, TOML's or JSON's.
pub fn files(base: &Path, name: &str) -> Vec<File> {
    let paths = candidates(base, name);
    paths.iter().map(|path| File::new(path, None).one_of(&paths)).collect()
}

fn candidates(base: &Path, name: &str) -> Vec<PathBuf> {
    let with_extension = |extension: Option<&OsStr>| {
        let parts = [base.file_stem(), Some(name.as_ref()), extension];
        base.with_file_name(parts.into_iter().flatten().collect::<Vec<_>>().join(".".as_ref()))
    };
    let mut paths = vec![
        with_extension(base.extension()),
        with_extension(Some("yaml".as_ref())),
        with_extension(Some("yml".as_ref())),
        with_extension(Some("toml".as_ref())),
    ];
    // `app-config.schema.json` describes the base file.
    paths.extend((name != "schema").then(|| with_extension(Some("json".as_ref()))));
    keep_first_of_each(&mut paths);
    paths
}

/// The environments that have a file beside `base`, in order of name.
pub fn environments_beside(base: &Path) -> Vec<String> {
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

/// The warning for `name`, which is one of `names` and has no file.
///
/// # Errors
/// If it is a slip for an environment that has one, since the program would then run on the wrong settings.
pub fn skipped_warning(base: &Path, name: &str, names: &[String]) -> Result<String> {
    let absent = format!("{VARIABLE} names '{name}', but {} does not exist", candidates(base, name)[0].display());
    let existing = environments_beside(base);
    let unnamed = existing.iter().filter(|known| !names.contains(known));
    if let Some(meant) = Vocabulary::new(unnamed.map(String::as_str)).resembling(name) {
        let message = format!("{absent}; did you mean '{meant}'? If not, create that file, which may be empty");
        return Err(Error::new(Reason::SourceUnavailable, "", message));
    }
    Ok(match existing.as_slice() {
        [] => format!("{absent}; no environment has a file"),
        _ => format!("{absent}; the environments with a file are: {}", existing.join(", ")),
    })
}
