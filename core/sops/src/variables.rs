//! The variables that say where the keys are.

use std::collections::BTreeMap;

use dagstack_values::Environment;

pub const KEY: &str = "SOPS_AGE_KEY";
pub const KEY_FILE: &str = "SOPS_AGE_KEY_FILE";
pub const KEY_COMMAND: &str = "SOPS_AGE_KEY_CMD";
pub const SSH_KEY_FILE: &str = "SOPS_AGE_SSH_PRIVATE_KEY_FILE";
pub const SSH_KEY_COMMAND: &str = "SOPS_AGE_SSH_PRIVATE_KEY_CMD";
const FOLDERS: [&str; 4] = ["HOME", "USERPROFILE", "XDG_CONFIG_HOME", "APPDATA"];

/// A copy of them, since the thread that reads a changed file may not ask the host.
#[derive(PartialEq)]
pub struct KeyVariables(BTreeMap<String, String>);

impl KeyVariables {
    pub fn of(environment: &dyn Environment) -> KeyVariables {
        let mut names = environment.names().unwrap_or_default();
        names.retain(|name| name.starts_with("AWS_"));
        let own = [KEY, KEY_FILE, KEY_COMMAND, SSH_KEY_FILE, SSH_KEY_COMMAND];
        names.extend(own.into_iter().chain(FOLDERS).map(String::from));
        names.retain(|name| environment.is_for_clients(name));
        let values = environment.get_each(&names);
        let texts =
            names.into_iter().zip(values).filter_map(|(name, value)| Some((name, String::from_utf8(value?).ok()?)));
        KeyVariables(texts.filter(|(_, text)| !text.is_empty()).collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn as_environment(&self) -> &dyn Environment {
        &self.0
    }
}
