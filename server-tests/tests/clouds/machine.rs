//! A home folder and variables, from which no cloud and no metadata address can be reached.

use std::{collections::BTreeMap, fs, path::Path};

use dagstack_config::{Reason, Result, SecretBackend};
use dagstack_remote::named_secret_source;
use server_tests::{command, moto::python, output, rotation::assert_fails};
use tempfile::TempDir;

use crate::mock::Mock;

pub struct Machine {
    home: TempDir,
    pub variables: BTreeMap<String, String>,
    /// The source, with the options that lead it to the mock.
    source: String,
}

impl Machine {
    pub fn new(mock: &Mock, scheme: &str) -> Machine {
        let (home, url) = (TempDir::new().unwrap(), mock.url.as_str());
        let address = if scheme == "azure" { "vault" } else { "endpoint" };
        let source = format!("{scheme}#{address}={url}&timeout=60s");
        let mut machine = Machine { home, variables: BTreeMap::new(), source };
        let home = machine.home().display().to_string();
        machine.set(&[
            ("HOME", &home),
            ("PATH", &home),
            ("AWS_REGION", "eu-west-1"),
            ("AWS_ENDPOINT_URL", url),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_EC2_METADATA_SERVICE_ENDPOINT", url),
            ("NO_GCE_CHECK", "true"),
            ("GCE_METADATA_HOST", url.split_once("://").unwrap().1),
            ("AZURE_AUTHORITY_HOST", url),
            ("AZURE_POD_IDENTITY_AUTHORITY_HOST", url),
        ]);
        machine
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// An empty value unsets a variable.
    pub fn set(&mut self, variables: &[(&str, &str)]) -> &mut Machine {
        self.variables.extend(variables.iter().map(|(name, value)| (name.to_string(), value.to_string())));
        self
    }

    /// Gives the file's path.
    pub fn write(&self, name: &str, text: impl ToString) -> String {
        let path = self.home().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text.to_string()).unwrap();
        path.display().to_string()
    }

    pub fn backend(&self, options: &str) -> SecretBackend {
        named_secret_source(&format!("{}&{options}", self.source), &self.variables).unwrap()
    }

    /// As a new process would read it.
    pub fn read(&self, path: &str) -> Result<String> {
        read(&self.backend(""), path)
    }

    /// Every credential in these tests has the word `canary` in it.
    #[track_caller]
    pub fn fails(&self, path: &str, reason: Reason, mentions: &str) {
        let backend = self.backend("");
        let result = read(&backend, path);
        let printed = format!("{backend:?} {result:?} {:?}", result.as_ref().map_err(ToString::to_string));
        assert!(!printed.contains("canary"), "{printed}");
        assert_fails(result, reason, mentions);
    }

    #[track_caller]
    pub fn denies(&self, mentions: &str) {
        self.fails("who", Reason::SecretPermissionDenied, mentions);
    }

    /// Writes `key.pem` and `certificate.pem`, and gives their text.
    pub fn rsa_identity(&self) -> [String; 2] {
        let request =
            "req -x509 -config /dev/null -nodes -newkey rsa:2048 -subj /CN=app -keyout key.pem -out certificate.pem";
        output(command("openssl", self.home()).args(request.split(' ')));
        ["key.pem", "certificate.pem"].map(|name| fs::read_to_string(self.home().join(name)).unwrap())
    }

    /// What a function of `sdks.py` gives.
    #[track_caller]
    pub fn ask_sdk(&self, function: &str, arguments: serde_json::Value) -> serde_json::Value {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clouds/sdks.py");
        let file = self.write("arguments.json", arguments);
        serde_json::from_str(&output(python(self.home()).args([script, function, &file]))).unwrap()
    }
}

pub fn read(backend: &SecretBackend, path: &str) -> Result<String> {
    Ok(backend.resolve(path)?.value.to_string())
}
