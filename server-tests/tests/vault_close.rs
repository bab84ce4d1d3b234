//! It counts the threads and sockets of the process, so it is the only test in it.

use std::{fs, time::Duration};

use serde_json::json;
use server_tests::{
    Mode, Store, eventually,
    rotation::{Rotations, with_password},
    vault::Vault,
};

fn threads_and_sockets() -> (usize, usize) {
    let links = fs::read_dir("/proc/self/fd").unwrap().flatten().flat_map(|entry| fs::read_link(entry.path()));
    let sockets = links.filter(|link| link.to_string_lossy().starts_with("socket:"));
    (fs::read_dir("/proc/self/task").unwrap().count(), sockets.count())
}

#[test]
fn closing_leaves_no_thread_and_no_socket() {
    let vault = Vault::start(Mode::Locked);
    vault.write("app/db", json!({"password": "first"}));
    let source = vault.secrets(vault.approle("approle", json!({"token_ttl": 2})));
    // The handle outlives each configuration, as a program's would.
    let backend = source.timeout(Duration::from_secs(600)).backend().unwrap();
    let before = threads_and_sockets();

    for is_hung in [false, true] {
        let builder = with_password(backend.clone(), "vault:secret/app/db").source(backend.layer("secret/app/db"));
        let config = builder.load().unwrap();
        let _rotations = Rotations::of(&config);
        let renewals = vault.requests("auth/token/renew-self").len();
        eventually("two renewals", || vault.requests("auth/token/renew-self").len() >= renewals + 2);
        let open = threads_and_sockets();
        assert!(open.0 > before.0 && open.1 > before.1, "{before:?} {open:?}");
        if is_hung {
            vault.freeze();
            // The layer's poll, the reference's poll and the renewal all wait for an answer.
            eventually("three requests to hang", || threads_and_sockets().1 >= before.1 + 3);
        }
        config.close();
        eventually("the threads and sockets to go", || threads_and_sockets() == before);
    }
}
