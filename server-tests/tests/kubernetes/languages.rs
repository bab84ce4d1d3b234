use serde_json::json;
use server_tests::{
    Language, Program, in_each_language,
    kubernetes::NAME,
    service::{Service, load_request},
    with,
};

use crate::namespace;

in_each_language!(a_config_map_and_a_secret_load_and_change);

fn a_config_map_and_a_secret_load_and_change(language: Language) {
    let (namespace, file) = (namespace(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, &namespace.token).unwrap();
    namespace.put_secret(&[("password", b"first-password")]);
    let secrets = with(namespace.spec(), json!({"poll_interval": 1}));
    let mut layer = with(namespace.spec(), json!({"name": NAME, "token_file": file.path()}));
    layer.as_object_mut().unwrap().remove("token");
    let load = |layer| load_request("${secret:k8ssecret:app#password}", &[layer], secrets.clone());
    let mut program = Program::start(language);
    assert_eq!(program.refused(load(layer.clone())).0, "source_unavailable");
    program.call(load(with(layer.clone(), json!({"optional": true}))));

    namespace.put_config_map(json!({"db.user": "first-user"}));
    let mut service = Service::start(program, load(layer), ["first-user", "first-password"]);
    namespace.put_secret(&[("password", b"second-password")]);
    service.has_heard(&[["first-user", "second-password"]]);
    namespace.put_config_map(json!({"db.user": "second-user"}));
    service.has_heard(&[["first-user", "second-password"], ["second-user", "second-password"]]);
    service.hides(&["second-password", &namespace.token]);
}
