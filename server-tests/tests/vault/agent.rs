//! A real Vault Agent, which logs in for the program.

use std::{fs, path::PathBuf};

use dagstack_config::{Reason::*, SecretBackend, SecretSpec, VaultAuth, VaultSource};
use serde_json::{Value, json};
use server_tests::{
    Mode, Process, command,
    rotation::{assert_fails, resolve, with_password},
    vault::Vault,
};
use tempfile::TempDir;

use crate::{
    PASSWORD,
    dynamic::{Site, load, login},
    rotate, seeded,
};

/// It listens on a Unix socket, and writes its token to a file.
struct Agent {
    process: Process,
    home: TempDir,
}

impl Agent {
    fn start(vault: &Vault, role: Value) -> Agent {
        let (home, (role_id, secret_id)) = (TempDir::new().unwrap(), vault.new_approle("approle", role));
        let settings = format!(
            r#"vault {{ address = "{}" }}
            auto_auth {{
              method "approle" {{
                config = {{ role_id_file_path = "role", secret_id_file_path = "secret", remove_secret_id_file_after_reading = false }}
              }}
              sink "file" {{ config = {{ path = "token" }} }}
            }}
            api_proxy {{ use_auto_auth_token = true }}
            listener "unix" {{
              address = "{}"
              tls_disable = true
            }}"#,
            vault.address(),
            home.path().join("agent.sock").display(),
        );
        for (name, text) in [("role", role_id), ("secret", secret_id), ("agent.hcl", settings)] {
            fs::write(home.path().join(name), text).unwrap();
        }
        let mut agent = command("vault", home.path());
        agent.args(["agent", "-config", "agent.hcl"]);
        let mut agent = Agent { process: Process::start(agent), home };
        let (token_file, backend) = (agent.token_file(), agent.source().backend().unwrap());
        // Vault answers this much only to a request that has a token.
        let has_token = || backend.resolve("cubbyhole/none").is_err_and(|error| error.reason() == SecretUnresolved);
        agent.process.wait_until(|| token_file.exists() && has_token());
        agent
    }

    fn address(&self) -> String {
        format!("unix://{}", self.home.path().join("agent.sock").display())
    }

    fn source(&self) -> VaultSource {
        VaultSource::new(self.address(), VaultAuth::agent())
    }

    fn token_file(&self) -> PathBuf {
        self.home.path().join("token")
    }
}

#[test]
fn through_its_socket_with_no_token() {
    let vault = seeded(Mode::Open);
    let mut agent = Agent::start(&vault, json!({}));
    let config = with_password(agent.source(), PASSWORD).load().unwrap();
    assert_eq!(config.get_string("db.password").unwrap(), "first");
    assert!(config.status().iter().any(|status| status.source_id == format!("vault:{}", agent.address())));
    for name in ["VAULT_ADDR", "VAULT_AGENT_ADDR"] {
        let spec = SecretSpec::vault_from(&[(name, agent.address().as_str())]).unwrap().unwrap();
        assert_eq!(SecretBackend::new(spec).unwrap().resolve("secret/app/db#password").unwrap().value, "first");
    }
    assert_fails(resolve(vault.secrets(VaultAuth::agent()), PASSWORD), SecretPermissionDenied, "denied");

    agent.process.stop();
    assert_eq!(config.refresh_secrets().unwrap_err().cause().unwrap().reason(), SecretBackendUnavailable);
}

#[test]
fn a_token_file_is_read_again() {
    let (vault, folder) = (seeded(Mode::Open), TempDir::new().unwrap());
    let file = folder.path().join("token");
    let source = || vault.secrets(VaultAuth::agent().token_file(&file));
    assert_fails(resolve(source(), PASSWORD), SecretBackendUnavailable, "cannot read");
    fs::write(&file, format!("{}\n", vault.token)).unwrap();
    let config = with_password(source(), PASSWORD).load().unwrap();

    // While the file is being replaced, the last token serves.
    fs::write(&file, "").unwrap();
    config.refresh_secrets().unwrap();
    fs::write(&file, vault.new_token(json!({}))).unwrap();
    vault.call("POST", "auth/token/revoke", json!({"token": vault.token}));
    rotate(&vault, "second");
    config.refresh_secrets().unwrap();
    assert_eq!(config.get_string("db.password").unwrap(), "second");
}

#[test]
fn dynamic_credentials_outlive_its_tokens() {
    let site = Site::start("1h", "1h");
    let agent = Agent::start(&site.vault, json!({"token_ttl": "10s", "token_max_ttl": "20s"}));
    let sources = [agent.source(), site.vault.secrets(VaultAuth::agent().token_file(agent.token_file()))];
    std::thread::scope(|scope| {
        for config in sources.map(load) {
            let site = &site;
            scope.spawn(move || site.queries_through_rotations(1, || login(&config)));
        }
    });
}
