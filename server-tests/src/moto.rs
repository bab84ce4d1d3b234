//! moto, which plays AWS, and the Python that has it and the clouds' own SDKs.

use std::{
    env,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

use crate::{Port, Process, http};

/// Runs the Python in the folder `CLOUD_TOOLS`. It inherits no proxy and no credential, and asks no metadata address.
pub fn python(home: &Path) -> Command {
    let installed = || Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(".build/cloud-tools");
    let path = env::var_os("CLOUD_TOOLS").map_or_else(installed, PathBuf::from).join("bin/python");
    assert!(path.exists(), "{} is missing; run `make servers`", path.display());
    let mut command = Command::new(path);
    command.env_clear().current_dir(home).stdin(Stdio::null()).env("HOME", home);
    command.envs([("AWS_EC2_METADATA_DISABLED", "true"), ("NO_GCE_CHECK", "true")]);
    command
}

/// Secrets Manager, Parameter Store, KMS and STS. It checks no signature.
pub struct Moto {
    _process: Process,
    port: Port,
    home: TempDir,
}

impl Moto {
    /// Starts it, and waits until it answers.
    pub fn start() -> Moto {
        let (port, home) = (Port::free(), TempDir::new().expect("a scratch folder"));
        let mut command = python(home.path());
        command.args(["-m", "moto.server", "-H", "127.0.0.1", "-p", &port.to_string()]);
        let mut process = Process::start(command);
        process.wait_until(|| http::Client::new(&port, None).send("GET", "/moto-api/", "").0 == 200);
        Moto { _process: process, port, home }
    }

    /// Its address.
    pub fn url(&self) -> String {
        http::url(false, self.port.number)
    }

    /// The variables that lead any AWS client here, and nowhere else.
    pub fn variables(&self) -> Vec<(String, String)> {
        let file = |name| self.home.path().join(name).display().to_string();
        let variables = [
            ("AWS_ENDPOINT_URL", self.url()),
            ("AWS_ACCESS_KEY_ID", "test".into()),
            ("AWS_SECRET_ACCESS_KEY", "test".into()),
            ("AWS_REGION", "us-east-1".into()),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
            ("AWS_CONFIG_FILE", file("config")),
            ("AWS_SHARED_CREDENTIALS_FILE", file("credentials")),
        ];
        variables.map(|(name, value)| (name.into(), value)).into()
    }

    /// A call in us-east-1 that must succeed, such as `call("kms", "TrentService.CreateKey", json!({}))`.
    #[track_caller]
    pub fn call(&self, service: &str, target: &str, body: Value) -> Value {
        let scope = format!("test/20000101/us-east-1/{service}/aws4_request");
        http::Client::new(&self.port, None)
            .header("Authorization", &format!("AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=host, Signature=0"))
            .header("Content-Type", "application/x-amz-json-1.1")
            .header("X-Amz-Target", target)
            .json("POST", "/", body)
    }
}
