//! Runs a kubeconfig's credential plugin, which is how the managed clusters log in.

use std::{
    io::Read,
    path::PathBuf,
    process::{Command, Stdio},
    sync::{Mutex, mpsc},
    thread,
    time::{Duration, Instant, SystemTime},
};

use dagstack_engine::{
    source::{Credential, Failure, Outcome},
    sync::{PerProcess, lock},
};
use serde_json::Value;

use crate::net::tls::{Identity, Pem};

/// A plugin may wait for its user to log in with a browser.
const TIME_TO_RUN: Duration = Duration::from_secs(120);
const OUTPUT_BYTES: u64 = 1 << 20;

pub(super) struct Plugin {
    pub command: PathBuf,
    pub arguments: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub last: PerProcess<Mutex<Option<Granted>>>,
}

#[derive(Clone)]
pub(super) struct Granted {
    pub token: Option<Credential>,
    pub identity: Option<Identity>,
    expires_at: Option<SystemTime>,
}

impl Plugin {
    /// Requests that start together share one run.
    pub fn credentials(&self) -> Outcome<Granted> {
        let last = self.last.get();
        let mut last = lock(&last);
        match last.as_ref().filter(|granted| granted.expires_at.is_none_or(|end| SystemTime::now() < end)) {
            Some(granted) => Ok(granted.clone()),
            None => Ok(last.insert(self.read(&self.run()?)?).clone()),
        }
    }

    /// Makes the next request run the plugin again.
    pub fn forget(&self) {
        *lock(&self.last.get()) = None;
    }

    /// The plugin's own errors and prompts go to this process's standard error, as they do under kubectl.
    fn run(&self) -> Outcome<Vec<u8>> {
        let mut command = Command::new(&self.command);
        command.args(&self.arguments).envs(self.variables.iter().cloned()).stdin(Stdio::null()).stdout(Stdio::piped());
        let mut child = command.spawn().map_err(|error| self.failure(&format!("cannot be run: {error}")))?;
        let (mut pipe, deadline) =
            (child.stdout.take().expect("it is piped").take(OUTPUT_BYTES), Instant::now() + TIME_TO_RUN);
        let (sender, printed) = mpsc::channel();
        // If no thread can be started, the sender is dropped and nothing is received.
        let _ = thread::Builder::new().name("dagstack-plugin".into()).spawn(move || {
            let mut bytes = Vec::new();
            let _ = sender.send(pipe.read_to_end(&mut bytes).map(|_| bytes));
        });
        if let Ok(Ok(bytes)) = printed.recv_timeout(TIME_TO_RUN) {
            while Instant::now() < deadline {
                match child.try_wait() {
                    Ok(Some(status)) if !status.success() => return Err(self.failure(&format!("failed with {status}"))),
                    Ok(None) => thread::sleep(Duration::from_millis(2)),
                    // A program that ignores SIGCHLD never learns a child's status.
                    _ => return Ok(bytes),
                }
            }
        }
        let _ = child.kill().and_then(|()| child.wait());
        Err(self.failure("did not finish in time"))
    }

    fn read(&self, printed: &[u8]) -> Outcome<Granted> {
        let printed: Value = serde_json::from_slice(printed).unwrap_or_default();
        let field = |name: &str| printed["status"][name].as_str().filter(|text| !text.is_empty());
        let pem = |name: &str| field(name).map(|text| Pem { name: format!("the plugin's {name}"), bytes: text.into() });
        let pair = pem("clientCertificateData").zip(pem("clientKeyData"));
        let identity = pair.map(|(certificate, key)| Identity::new(&certificate, &key)).transpose()?;
        let token = field("token").map(Credential::new);
        if token.is_none() && identity.is_none() {
            return Err(self.failure("printed no ExecCredential with a token or a certificate"));
        }
        // With no time that can be read, the credentials last until the server refuses them.
        let expires_at = field("expirationTimestamp").and_then(|time| humantime::parse_rfc3339(time).ok());
        Ok(Granted { token, identity, expires_at })
    }

    fn failure(&self, what: &str) -> Failure {
        Failure::Refused(format!("the kubeconfig's credential plugin {} {what}", self.command.display()))
    }
}
