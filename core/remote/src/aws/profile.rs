//! The shared `config` and `credentials` files.

use std::collections::BTreeMap;

use dagstack_engine::source::{Failure, Outcome};

use crate::cloud::{Variables, read_if_present};

/// A setting that is indented below `outer =` has the name `outer.inner`.
pub type Section = BTreeMap<String, String>;

pub struct Files {
    config: BTreeMap<String, Section>,
    credentials: BTreeMap<String, Section>,
}

/// One profile's settings, from both files.
#[derive(Default)]
pub struct Profile {
    pub name: String,
    pub settings: Section,
    /// Keys in `credentials` come before a `credential_process`, and those in `config` after it.
    pub has_keys_in_credentials: bool,
}

impl Profile {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.settings.get(name).map(String::as_str)
    }

    pub fn require(&self, name: &str) -> Outcome<&str> {
        self.get(name).ok_or_else(|| self.unusable(&format!("has no {name}")))
    }

    pub fn unusable(&self, why: &str) -> Failure {
        Failure::Denied(format!("the AWS profile {} {why}", self.name))
    }
}

impl Files {
    pub fn read(variables: &Variables) -> Outcome<Files> {
        let read = |variable, default| {
            let Some(path) = variables.path(variables.get(variable).unwrap_or(default)) else {
                return Ok(BTreeMap::new());
            };
            parse(&read_if_present(&path)?.unwrap_or_default()).map_err(|line| {
                Failure::Denied(format!("{}:{line}: expected a [section], or name = value in one", path.display()))
            })
        };
        Ok(Files {
            config: read("AWS_CONFIG_FILE", "~/.aws/config")?,
            credentials: read("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")?,
        })
    }

    pub fn profile(&self, name: &str) -> Outcome<Profile> {
        let config = self.section("profile", name).or(self.config.get(name).filter(|_| name == "default"));
        let credentials = self.credentials.get(name);
        let has_keys_in_credentials = credentials.is_some_and(|section| section.contains_key("aws_access_key_id"));
        let mut settings = config.cloned().unwrap_or_default();
        // Keys are taken from one file, so that a session token never joins another identity's key.
        settings.retain(|name, _| !(has_keys_in_credentials && name.starts_with("aws_")));
        settings.extend(credentials.cloned().unwrap_or_default());
        let profile = Profile { name: name.into(), settings, has_keys_in_credentials };
        let exists = config.is_some() || credentials.is_some() || name == "default";
        if exists { Ok(profile) } else { Err(profile.unusable("does not exist")) }
    }

    /// The section `[kind name]` of `config`.
    pub fn section(&self, kind: &str, name: &str) -> Option<&Section> {
        self.config.get(&format!("{kind} {name}"))
    }
}

/// The error is a line's number.
fn parse(text: &str) -> Result<BTreeMap<String, Section>, usize> {
    let mut sections = BTreeMap::<String, Section>::new();
    let (mut section, mut outer) = (None, None::<(String, usize)>);
    for (number, whole) in (1_usize..).zip(text.lines()) {
        let (line, indent) = (whole.trim(), whole.len() - whole.trim_start().len());
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        if let Some(header) = line.strip_prefix('[') {
            let words: Vec<_> = header.split_once(']').ok_or(number)?.0.split_whitespace().collect();
            (section, outer) = (Some(sections.entry(words.join(" ").replace(['"', '\''], "")).or_default()), None);
            continue;
        }
        let setting = line.split_once(['=', ':']).map(|(name, value)| (name.trim().to_lowercase(), value.trim()));
        let (name, value) = match (outer.as_ref().filter(|(_, depth)| indent > *depth), setting) {
            (Some((outer, _)), Some((name, value))) => (format!("{outer}.{name}"), value),
            // It continues the value above, which no setting that is read here does.
            (Some(_), None) => continue,
            (None, setting) => setting.inspect(|(name, _)| outer = Some((name.clone(), indent))).ok_or(number)?,
        };
        let settings = section.as_mut().ok_or(number)?;
        if !value.is_empty() {
            settings.insert(name, value.into());
        }
    }
    Ok(sections)
}
