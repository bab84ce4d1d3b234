mod agent;
mod dynamic;
mod languages;
mod layer;
mod login;
mod mounts;
mod reading;
mod rotation;
mod transport;
mod variables;

mod shared {
    use server_tests::{suite, vault::Vault};

    suite!(Vault);
    suite!(Vault: refuses_an_endless_reply, follows_no_redirect_elsewhere);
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
