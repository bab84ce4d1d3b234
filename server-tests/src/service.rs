//! A program in one language that has a `login` section, played by its conformance driver.

use serde_json::{Value, json};

use crate::Program;

/// Declares one test for each language, which calls the given function with its `Language`.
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
            super::$test($crate::Language::$language);
        })+
    };
}

/// A request to load a layer in which `db.password` is `password`, with `above` over it.
pub fn load_request(password: &str, above: &[Value], secrets: Value) -> Value {
    let tree = json!({"map": [["db", {"map": [["user", "nobody"], ["password", password]]}]]});
    let sources = [&[json!({"kind": "memory", "id": "base", "tree": tree})], above].concat();
    json!({"op": "load", "sources": sources, "secret_sources": [secrets], "eager_secrets": true})
}

/// It is subscribed to the section `db`.
pub struct Service(Program);

impl Service {
    /// Makes a [`load_request`], after which `db` must have this user and password.
    #[track_caller]
    pub fn start(mut program: Program, load: Value, expected: [&str; 2]) -> Service {
        program.call(load);
        assert_eq!([program.string("db.user"), program.string("db.password")], expected);
        program.call(json!({"op": "on_section_change", "name": "db", "path": "db", "schema": "login"}));
        Service(program)
    }

    /// Waits for as many changes as `expected` has, which gives the new user and password of every one so far.
    #[track_caller]
    pub fn has_heard(&mut self, expected: &[[&str; 2]]) {
        let events = self.0.events("db", expected.len());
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
        let shown = ["printed", "snapshot", "warnings"].map(|op| self.0.call(json!({"op": op})).to_string()).concat();
        assert!(!secrets.iter().any(|secret| shown.contains(secret)), "{shown}");
    }
}
