//! Files that the real `sops` has encrypted.

mod command_line;
mod generated;
mod keys;
mod kms;
mod revisions;

use std::{fs, path::PathBuf, process::Command};

use dagstack_config::{Config, ConfigBuilder};
use server_tests::{command, output};
use tempfile::TempDir;

/// A folder with three age keys, in the files `key0` to `key2`.
struct Project {
    home: TempDir,
    recipients: [String; 3],
}

impl Project {
    fn new() -> Project {
        let home = TempDir::new().unwrap();
        let recipients = ["key0", "key1", "key2"].map(|name| {
            output(command("age-keygen", home.path()).args(["-o", name]));
            output(command("age-keygen", home.path()).args(["-y", name])).trim().to_owned()
        });
        Project { home, recipients }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn sops(&self) -> Command {
        let mut sops = command("sops", self.home.path());
        sops.env("SOPS_DISABLE_VERSION_CHECK", "1").env("SOPS_AGE_KEY_FILE", self.path("key0"));
        sops
    }

    /// Encrypts `plain` for the first key.
    fn encrypt(&self, name: &str, plain: &str) {
        self.encrypt_with(self.sops().args(["--age", &self.recipients[0]]), name, plain);
    }

    /// The plain text goes under another name, so that a watcher never sees it.
    fn encrypt_with(&self, sops: &mut Command, name: &str, plain: &str) {
        let draft = format!("draft-{name}");
        self.write(&draft, plain);
        let encrypted = output(sops.args(["--encrypt", &draft]));
        self.write(&draft, &encrypted);
        fs::rename(self.path(&draft), self.path(name)).unwrap();
    }

    /// A load that sees no variable but these.
    fn builder(&self, variables: &[(&str, String)]) -> ConfigBuilder {
        let variables = variables.iter().map(|(name, value)| (name.to_string(), value.clone()));
        Config::builder().env(variables.collect::<std::collections::BTreeMap<_, _>>())
    }

    fn key_file(&self, name: &str) -> [(&'static str, String); 1] {
        [("SOPS_AGE_KEY_FILE", self.path(name).display().to_string())]
    }
}
