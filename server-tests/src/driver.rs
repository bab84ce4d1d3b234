//! A program in any of the four languages, which is one of the conformance suite's drivers.

use conformance::driver::Driver;
pub use conformance::driver::Language;
use serde_json::{Value, json};

use crate::{eventually, with};

/// A process that holds one configuration. `conformance/README.md` lists its requests.
pub struct Program(Driver);

impl Program {
    /// Starts the process, and waits until it answers.
    pub fn start(language: Language) -> Program {
        let mut program = Program(Driver::of(language).expect("the driver has a command"));
        program.call(json!({"op": "set_env", "vars": {}}));
        program
    }

    /// A request that must succeed.
    #[track_caller]
    pub fn call(&mut self, request: Value) -> Value {
        match self.0.call(&request) {
            Ok(Ok(result)) => result,
            failed => panic!("{:?}: {request}: {failed:?}", self.0.language),
        }
    }

    /// A request that must fail. It gives the reason, and every printed form of the error.
    #[track_caller]
    pub fn refused(&mut self, request: Value) -> (String, String) {
        match self.0.call(&request) {
            Ok(Err(error)) => (error.reason, error.printed),
            other => panic!("{:?}: {request}: {other:?}", self.0.language),
        }
    }

    /// Loads with these fields, and gives the warnings.
    #[track_caller]
    pub fn load(&mut self, fields: Value) -> Value {
        self.call(with(json!({"op": "load"}), fields))["warnings"].take()
    }

    /// The string at `path`, or the empty string.
    #[track_caller]
    pub fn string(&mut self, path: &str) -> String {
        self.call(json!({"op": "get_string", "path": path, "default": ""})).as_str().expect("a string").into()
    }

    /// Waits until the subscription `name` has heard `count` events, and gives all that it has.
    #[track_caller]
    pub fn events(&mut self, name: &str, count: usize) -> Vec<Value> {
        let mut events = Vec::new();
        eventually(&format!("{count} events in {:?}", self.0.language), || {
            events = serde_json::from_value(self.call(json!({"op": "events", "name": name}))).expect("a list");
            events.len() >= count
        });
        events
    }
}
