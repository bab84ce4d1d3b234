//! A copy of the variables that a cloud's tools read, since only the host's thread may ask the host for one.

use std::{collections::BTreeMap, path::PathBuf};

use dagstack_values::Environment;

use crate::net::variable;

const COMMON: &str = "HOME USERPROFILE APPDATA PATH";

#[derive(Clone)]
pub struct Variables(BTreeMap<&'static str, Option<String>>);

impl Variables {
    /// `names` has spaces between them.
    pub fn copy(names: &'static str, environment: &dyn Environment) -> Variables {
        let names = names.split_whitespace().chain(COMMON.split_whitespace());
        Variables(names.map(|name| (name, variable(environment, name))).collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).expect("every variable that is read is copied").as_deref()
    }

    pub fn is_true(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn set(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|(name, value)| Some((*name, value.as_deref()?)))
    }

    /// `path`, in which a leading `~/` is the home folder. `None` if that is needed and there is none.
    pub fn path(&self, path: &str) -> Option<PathBuf> {
        let Some(below) = path.strip_prefix("~/") else { return Some(path.into()) };
        let home = self.get(if cfg!(windows) { "USERPROFILE" } else { "HOME" }).map(PathBuf::from);
        Some(home.or_else(std::env::home_dir)?.join(below))
    }
}
