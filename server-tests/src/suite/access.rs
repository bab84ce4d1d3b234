//! Credentials and certificates.

use serde_json::json;
use tempfile::TempDir;

use super::{becomes, builder, unavailable};
use crate::{Access, Ca, Mode, Store, with};

/// A refusal is an error that shows no credential, and that no cache hides.
pub fn refuses_wrong_credentials<S: Store>() {
    let (mut store, folder) = (S::start(Mode::Locked), TempDir::new().unwrap());
    store.put("db.host", "remote");
    let cached = if S::HAS_CACHE { json!({"cache": folder.path().join("cache")}) } else { json!({}) };
    let config = builder::<S>(with(store.direct(), cached.clone())).load().unwrap();
    assert_eq!(config.get_string("db.host").unwrap(), "remote");

    let error = unavailable::<S>(with(store.spec(Access { port: store.port(), is_impostor: true }), cached));
    assert!(error.details().contains("the server answered"), "{error}");
    assert!(!format!("{error} {error:?}").contains(Access::WRONG_SECRET), "{error:?}");
}

/// The server's own authority is accepted, as a file or as text. The system's and any other are not.
pub fn verifies_a_private_authority<S: Store>() {
    let (mut store, folder) = (S::start(Mode::Locked), TempDir::new().unwrap());
    let cached = if S::HAS_CACHE { json!({"cache": folder.path().join("cache")}) } else { json!({}) };
    let spec = with(store.direct(), cached);
    let trusting = |authority| {
        let mut spec = spec.clone();
        spec["tls"].as_object_mut().unwrap().remove("ca_file");
        spec["tls"] = with(spec["tls"].take(), authority);
        spec
    };
    let pem = std::fs::read_to_string(&store.ca().unwrap().file).unwrap();
    let config = builder::<S>(trusting(json!({"ca_pem": pem}))).load().unwrap();
    store.put("db.host", "remote");
    becomes(&config, "db.host", "remote");

    let stranger = Ca::generate();
    for authority in [json!({}), json!({"ca_file": stranger.file})] {
        let error = unavailable::<S>(trusting(authority));
        assert!(error.details().contains("certificate"), "{error}");
    }
}
