use conformance::driver::Language;
use serde_json::json;
use server_tests::{in_each_language, kubernetes::NAME, service::Service, with};

use crate::namespace;

in_each_language!(a_config_map_and_a_secret_load_and_change);

fn a_config_map_and_a_secret_load_and_change(language: Language) {
    let (namespace, file) = (namespace(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, &namespace.token).unwrap();
    namespace.put_secret(&[("password", b"first-password")]);
    let secrets = with(namespace.spec(), json!({"poll_interval": 1}));
    let mut layer = with(namespace.spec(), json!({"name": NAME, "token_file": file.path()}));
    layer.as_object_mut().unwrap().remove("token");
    let load = |layer| Service::load(language, "${secret:k8ssecret:app#password}", &[layer], secrets.clone());
    assert_eq!(load(layer.clone()).err().unwrap(), "source_unavailable");
    load(with(layer.clone(), json!({"optional": true}))).unwrap();

    namespace.put_config_map(json!({"db.user": "first-user"}));
    let mut service = load(layer).unwrap();
    assert_eq!(service.ask(json!({"op": "get_string", "path": "db.password"})), "first-password");
    assert_eq!(service.ask(json!({"op": "get_string", "path": "db.user"})), "first-user");
    namespace.put_secret(&[("password", b"second-password")]);
    service.has_heard(&[["first-user", "second-password"]]);
    namespace.put_config_map(json!({"db.user": "second-user"}));
    service.has_heard(&[["first-user", "second-password"], ["second-user", "second-password"]]);
    service.hides(&["second-password", &namespace.token]);
}
