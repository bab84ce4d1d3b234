//! A program in one language that has a `login` section, played by its conformance driver.

use conformance::driver::{Driver, Language};
use serde_json::{Value, json};

use crate::eventually;

/// Declares one test for each language, which calls the given function with its [`Language`].
#[macro_export]
macro_rules! in_each_language {
    ($test:ident) => {
        mod $test {
            $crate::in_each_language!($test: rust Rust, python Python, node Node, go Go);
        }
    };
    ($test:ident: $($name:ident $language:ident),+) => {
        $(#[test]
        fn $name() {
            super::$test(conformance::driver::Language::$language);
        })+
    };
}

/// It is subscribed to the section `db`.
pub struct Service(Driver);

impl Service {
    /// Loads a layer in which `db.password` is `password`, with `above` over it. Gives the reason if that fails.
    pub fn load(language: Language, password: &str, above: &[Value], secrets: Value) -> Result<Service, String> {
        let tree = json!({"map": [["db", {"map": [["user", "nobody"], ["password", password]]}]]});
        let sources = [&[json!({"kind": "memory", "id": "base", "tree": tree})], above].concat();
        let load = json!({"op": "load", "sources": sources, "secret_sources": [secrets], "eager_secrets": true});
        let mut service = Service(Driver::of(language).expect("the driver is built"));
        service.0.call(&load).expect("the driver answers").map_err(|error| error.reason)?;
        service.ask(json!({"op": "on_section_change", "name": "db", "path": "db", "schema": "login"}));
        Ok(service)
    }

    /// Makes a request that must succeed.
    #[track_caller]
    pub fn ask(&mut self, request: Value) -> Value {
        self.0.call(&request).expect("the driver answers").expect("the call succeeds")
    }

    /// Waits for as many changes as `expected` has, which gives the new user and password of every one so far.
    #[track_caller]
    pub fn has_heard(&mut self, expected: &[[&str; 2]]) {
        let mut events = Vec::new();
        eventually("the changes", || {
            events = self.ask(json!({"op": "events", "name": "db"})).as_array().expect("a list").clone();
            events.len() >= expected.len()
        });
        let field = |event: &Value, name: &str| {
            let fields = event["new"]["map"].as_array().expect("a record");
            fields.iter().find(|field| field[0] == name).expect("the schema has it")[1].clone()
        };
        let heard: Value = events.iter().map(|event| json!([field(event, "user"), field(event, "password")])).collect();
        assert_eq!(heard, json!(expected));
    }

    /// Asserts that no printed form, snapshot or warning has any of these.
    #[track_caller]
    pub fn hides(&mut self, secrets: &[&str]) {
        let shown = ["printed", "snapshot", "warnings"].map(|op| self.ask(json!({"op": op})).to_string()).concat();
        assert!(!secrets.iter().any(|secret| shown.contains(secret)), "{shown}");
    }
}
