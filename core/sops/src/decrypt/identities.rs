//! Looks for age keys in the places where `sops` does. No message quotes what a place holds.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use dagstack_values::parse::decode;

use super::age::{Identity, Message};
use crate::{
    KeyVariables,
    variables::{KEY, KEY_COMMAND, KEY_FILE, SSH_KEY_COMMAND, SSH_KEY_FILE},
};

/// A command runs once for each recipient, and nothing vouches for the file's list of them yet.
const MOST_COMMAND_RUNS: usize = 100;

pub struct Identities<'a> {
    variables: &'a KeyVariables,
    /// The keys in variables and files, read when they are first needed: age's own, then SSH's.
    stored: [Option<Vec<Identity>>; 2],
    /// What each place turned out to hold.
    findings: Vec<String>,
    command_runs: usize,
}

impl<'a> Identities<'a> {
    pub fn new(variables: &'a KeyVariables) -> Self {
        Identities { variables, stored: [None, None], findings: Vec::new(), command_runs: 0 }
    }

    /// A command runs only if no stored key opens the message, as it may ask its user for a password.
    pub fn open(&mut self, message: &Message, recipient: &str) -> Option<Vec<u8>> {
        let is_ssh = message.is_for_ssh();
        if self.stored[usize::from(is_ssh)].is_none() {
            self.stored[usize::from(is_ssh)] =
                Some(if is_ssh { self.stored_ssh_keys() } else { self.stored_age_keys() });
        }
        let open = |identities: &[Identity]| identities.iter().find_map(|identity| message.open(identity));
        self.stored[usize::from(is_ssh)].as_deref().and_then(open).or_else(|| {
            let name = if is_ssh { SSH_KEY_COMMAND } else { KEY_COMMAND };
            let line = self.variables.get(name)?;
            self.command_runs += 1;
            let output = match self.command_runs <= MOST_COMMAND_RUNS {
                true => run(line, recipient),
                false => Err(format!("is run for no more than {MOST_COMMAND_RUNS} recipients")),
            };
            open(&self.read(name, output, is_ssh))
        })
    }

    pub fn report(&self) -> String {
        match self.findings.is_empty() {
            true => format!("set {KEY_FILE} or {KEY}"),
            false => self.findings.join("; "),
        }
    }

    fn stored_age_keys(&mut self) -> Vec<Identity> {
        let mut keys = self.variables.get(KEY).map(|text| self.read(KEY, Ok(text.into()), false)).unwrap_or_default();
        let usual = self.config_folder().map(|folder| folder.join("sops").join("age").join("keys.txt"));
        keys.extend(self.in_files(KEY_FILE, usual, false));
        keys
    }

    fn stored_ssh_keys(&mut self) -> Vec<Identity> {
        let usual = self.home().map(|home| home.join(".ssh").join("id_ed25519"));
        self.in_files(SSH_KEY_FILE, usual, true)
    }

    /// The keys in the file that the variable `name` gives, and in the usual one.
    fn in_files(&mut self, name: &str, usual: Option<PathBuf>, is_ssh: bool) -> Vec<Identity> {
        let mut keys = Vec::new();
        // The variable's text is not shown, since a key itself is often put there by mistake.
        match self.variables.get(name) {
            Some(path) => keys = self.read(&format!("the file in {name}"), read_file(Path::new(path)), is_ssh),
            None => self.findings.push(format!("{name} is not set")),
        }
        if let Some(path) = usual {
            keys.extend(self.read(&path.display().to_string(), read_file(&path), is_ssh));
        }
        keys
    }

    fn read(&mut self, place: &str, bytes: Result<Vec<u8>, String>, is_ssh: bool) -> Vec<Identity> {
        let text = bytes.as_ref().ok().and_then(|bytes| decode(bytes).ok()).unwrap_or_default();
        let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        let keys: Vec<Identity> = match is_ssh {
            true => Identity::parse_ssh(&text).into_iter().collect(),
            false => lines.flat_map(str::split_whitespace).filter_map(Identity::parse).collect(),
        };
        let finding = match (&bytes, keys.len()) {
            (Err(why), _) => why,
            (_, 0) if is_ssh => "holds no Ed25519 key without a passphrase, and other SSH keys are not supported",
            (_, 0) => "holds no AGE-SECRET-KEY-1 key; passphrases, plugins and post-quantum keys are not supported",
            (_, 1) => "holds another key",
            _ => "holds other keys",
        };
        let finding = format!("{place} {finding}");
        if !self.findings.contains(&finding) {
            self.findings.push(finding);
        }
        keys
    }

    fn home(&self) -> Option<PathBuf> {
        self.variables.get(if cfg!(windows) { "USERPROFILE" } else { "HOME" }).map(PathBuf::from)
    }

    fn config_folder(&self) -> Option<PathBuf> {
        if cfg!(windows) {
            return self.variables.get("APPDATA").map(PathBuf::from);
        }
        let usual = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
        self.variables.get("XDG_CONFIG_HOME").map(PathBuf::from).or_else(|| Some(self.home()?.join(usual)))
    }
}

fn read_file(path: &Path) -> Result<Vec<u8>, String> {
    fs::read(path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => "does not exist".into(),
        _ => format!("cannot be read: {error}"),
    })
}

fn run(line: &str, recipient: &str) -> Result<Vec<u8>, String> {
    let words = shlex::split(line).unwrap_or_default();
    let (program, arguments) = words.split_first().ok_or("is not a command")?;
    let output =
        Command::new(program).args(arguments).env("SOPS_AGE_RECIPIENT", recipient).stdin(Stdio::null()).output();
    match output {
        Ok(output) if output.status.success() => Ok(output.stdout),
        Ok(output) => Err(format!("failed with {}", output.status)),
        Err(error) => Err(format!("cannot be run: {error}")),
    }
}
