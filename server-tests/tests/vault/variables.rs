use std::fs;

use dagstack_config::{Reason::*, Result, SecretBackend, SecretSpec};
use server_tests::{Mode, Store, command, rotation::assert_fails};
use tempfile::TempDir;

use crate::seeded;

#[test]
fn the_variables_and_the_saved_token_serve_as_they_serve_vaults_own_client() {
    let (vault, home) = (seeded(Mode::Locked), TempDir::new().unwrap());
    let (address, ca_file) = (vault.address(), &vault.ca().unwrap().file);
    let (folder, pem) = (home.path().join("authorities"), fs::read_to_string(ca_file).unwrap());
    fs::create_dir(&folder).and_then(|()| fs::write(folder.join("ca.pem"), &pem)).unwrap();
    let capath = ("VAULT_CAPATH", folder.to_str().unwrap());
    let read = |settings: [(&str, &str); 2]| -> Result<String> {
        let variables = [("VAULT_ADDR", &*address), ("HOME", home.path().to_str().unwrap()), settings[0], settings[1]];
        let mut client = command("vault", home.path());
        let theirs = client.envs(variables).args(["kv", "get", "-field=password", "secret/app/db"]).output().unwrap();
        let backend = SecretSpec::vault_from(&variables).and_then(|spec| SecretBackend::new(spec.unwrap()));
        let ours = backend.and_then(|backend| Ok(backend.resolve("secret/app/db#password")?.value.to_string()));
        assert_eq!(ours.is_ok(), theirs.status.success(), "{settings:?}: {ours:?} {theirs:?}");
        assert!(!format!("{ours:?}").contains("canary"), "{ours:?}");
        ours
    };
    assert_fails(read([capath; 2]), ValidationFailed, ".vault-token");
    fs::write(home.path().join(".vault-token"), "canary-token").unwrap();
    assert_fails(read([capath; 2]), SecretPermissionDenied, "403");
    assert_eq!(read([capath, ("VAULT_TOKEN", &vault.token)]).unwrap(), "first");
    fs::write(home.path().join(".vault-token"), format!("{}\n", vault.token)).unwrap();
    assert_eq!(read([("VAULT_CACERT_BYTES", &pem), ("VAULT_TLS_SERVER_NAME", "127.0.0.1")]).unwrap(), "first");
    assert_fails(read([capath, ("VAULT_TLS_SERVER_NAME", "other.test")]), SecretBackendUnavailable, "other.test");
}
