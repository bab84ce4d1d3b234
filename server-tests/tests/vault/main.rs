mod languages;
mod layer;
mod login;
mod reading;
mod rotation;
mod transport;

mod shared {
    server_tests::suite!(server_tests::vault::Vault);
}

use server_tests::{Mode, Store, vault::Vault};

const PASSWORD: &str = "vault:secret/app/db#password";

fn seeded(mode: Mode) -> Vault {
    let vault = Vault::start(mode);
    rotate(&vault, "first");
    vault
}

fn rotate(vault: &Vault, password: &str) {
    vault.write("app/db", serde_json::json!({"user": "app", "password": password}));
}
