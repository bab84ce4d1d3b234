//! Four times the changes may cost five times as much. Allocations are counted, since time depends on the machine.

#[path = "support/allocations.rs"]
mod allocations;

use std::{cell::Cell, sync::mpsc::channel, time::Duration};

use allocations::allocated_by;
use dagstack_config::{
    Environment, FileSecretSource, Map, ProcessEnvironment, Reader, Result, SecretBackend, SecretSpec, SecretValue,
    Value,
    host::{Edit, Engine, Event, Host, Interest, Loader, Notice, Options, Restore, SecretHost, SecretRequest},
};

/// A host that does everything on the calling thread. Its secret source answers with the path.
struct Program {
    engine: Engine,
    events: Cell<usize>,
}

impl Program {
    fn with(options: Options, tree: Map) -> Program {
        let mut loader = Loader::with_options(options);
        loader.add_own_secret_source("mine", "mine").unwrap();
        // A built-in secret source is something to watch.
        loader
            .add_secret_source(&SecretBackend::new(SecretSpec::File(FileSecretSource::new("unused"))).unwrap())
            .unwrap();
        loader.add_memory("tree", tree.into(), true, &ProcessEnvironment).unwrap();
        Program { engine: loader.finish().unwrap().engine, events: Cell::new(0) }
    }

    /// It has a secret beside the map `wide`, and a subscription to everything.
    fn subscribed(options: Options, wide: Map) -> Program {
        let options = Options { lazy_secrets: true, ..options };
        let program = Program::with(options, Map::from_iter([("wide", Value::from(wide)), ("key", secret(0))]));
        program.engine.subscribe(0, "", Interest::Leaves, &program).unwrap();
        program
    }

    fn edit(&self, edit: Edit) -> Restore {
        self.engine.edit(&[edit], self).unwrap()
    }

    fn set(&self, path: String) -> Restore {
        self.edit(Edit::Set(path, true.into()))
    }

    fn read(&self, path: &str) -> String {
        let reader = self.engine.reader();
        assert!(reader.get_string(path).unwrap_err().waits_for_secret());
        self.engine.resolve_for_read(&reader, path, self).unwrap().get_string(path).unwrap()
    }
}

impl Host for Program {
    fn environment(&self, _: usize) -> &dyn Environment {
        &ProcessEnvironment
    }

    fn validate(&self, _: u64, _: &Reader) -> Result<()> {
        Ok(())
    }

    fn notify(&self, notice: Notice) {
        if let Notice::Deliver(id) = notice {
            let events = std::iter::from_fn(|| self.engine.next_event(id));
            self.events.set(self.events.get() + events.filter(|event| matches!(event, Event::Leaf(_))).count());
        }
    }

    fn secrets(&self) -> &dyn SecretHost {
        self
    }
}

impl SecretHost for Program {
    fn environment(&self) -> &dyn Environment {
        &ProcessEnvironment
    }

    fn resolve(&self, requests: &[SecretRequest]) -> Vec<Result<SecretValue>> {
        requests.iter().map(|request| Ok(SecretValue::new(request.path.as_str()))).collect()
    }
}

fn secret(at: usize) -> Value {
    format!("${{secret:mine:s{at}}}").into()
}

fn keys(count: usize, value: impl Fn(usize) -> Value) -> Map {
    (0..count).map(|at| (format!("k{at}"), value(at))).collect()
}

#[track_caller]
fn assert_linear(cost: impl Fn(usize) -> usize) {
    let (small, large) = (cost(400), cost(1600));
    println!("{small} bytes, then {large}");
    assert!(large <= 5 * small);
}

/// Makes one change for each number, to a map that starts with `wide`. Each change must be heard of.
#[track_caller]
fn assert_changes_linear(options: Options, wide: fn(usize) -> Map, change: fn(&Program, usize)) {
    assert_linear(|count| {
        let program = Program::subscribed(options.clone(), wide(count));
        let cost = allocated_by(|| (0..count).for_each(|at| change(&program, at)));
        assert_eq!(program.engine.reader().version(), 1 + count as u64);
        assert!(program.events.get() >= count);
        cost
    });
}

fn numbers(count: usize) -> Map {
    keys(count, |_| 0.into())
}

fn flags(count: usize) -> Map {
    keys(count, |_| Map::from_iter([("default", true)]).into())
}

#[test]
fn setting_new_keys() {
    assert_changes_linear(Options::default(), numbers, |program, at| drop(program.set(format!("new{at}"))));
}

#[test]
fn setting_new_keys_under_new_parents() {
    assert_changes_linear(Options::default(), numbers, |program, at| drop(program.set(format!("a.b{}.c{at}", at % 3))));
}

#[test]
fn setting_new_keys_by_loose_names() {
    let options = Options { loose_keys: true, ..Options::default() };
    assert_changes_linear(options, numbers, |program, at| drop(program.set(format!("WIDE.new{at}"))));
}

#[test]
fn setting_the_keys_of_a_source() {
    assert_changes_linear(Options::default(), numbers, |program, at| drop(program.set(format!("wide.k{at}"))));
}

#[test]
fn setting_keys_that_others_refer_to() {
    fn pairs(count: usize) -> Map {
        let pair =
            |at| [(format!("k{at}"), Value::from(0)), (format!("r{at}"), format!("<${{ref:wide.k{at}}}>").into())];
        (0..count).flat_map(pair).collect()
    }
    assert_changes_linear(Options::default(), pairs, |program, at| {
        program.set(format!("wide.k{at}"));
        assert_eq!(program.engine.reader().get_string(&format!("wide.r{at}")).unwrap(), "<true>");
    });
}

#[test]
fn unsetting_the_keys_of_a_source() {
    assert_changes_linear(Options::default(), numbers, |program, at| {
        program.edit(Edit::Unset(format!("wide.k{at}")));
    });
}

#[test]
fn restoring_overrides_in_either_order_of_one_key_or_many() {
    for (is_reversed, is_one_key) in [(false, false), (true, false), (false, true), (true, true)] {
        assert_linear(|count| {
            let program = Program::subscribed(Options::default(), numbers(count));
            let before = program.engine.reader().get("").unwrap();
            let cost = allocated_by(|| {
                let path = |at| format!("wide.k{}", if is_one_key { 0 } else { at });
                let mut held: Vec<Restore> = (0..count).map(|at| program.set(path(at))).collect();
                if is_reversed {
                    held.reverse();
                }
                held.into_iter().for_each(|restore| drop(program.edit(Edit::Restore(restore))));
            });
            assert_eq!(program.engine.reader().get("").unwrap(), before);
            cost
        });
    }
}

#[test]
fn killing_flags() {
    assert_changes_linear(Options::default(), flags, |program, at| {
        let (flags, key) = (program.engine.flags("wide", program).unwrap(), format!("k{at}"));
        assert!(flags.enabled(&key, "").unwrap());
        program.engine.kill_flag(&flags, &key, true, program).unwrap();
        assert!(!flags.enabled(&key, "").unwrap() && !flags.enabled("k0", "").unwrap());
    });
}

#[test]
fn defining_flags() {
    assert_changes_linear(Options::default(), flags, |program, at| {
        let (flags, key) = (program.engine.flags("wide", program).unwrap(), format!("new{at}"));
        program.engine.set_flag(&flags, &key, Map::from_iter([("default", true)]).into(), program).unwrap();
        assert!(flags.enabled(&key, "").unwrap());
    });
}

#[test]
fn reading_lazy_secrets_one_by_one_watched_or_not() {
    for watch in [false, true] {
        assert_linear(|count| {
            let options = Options { lazy_secrets: true, watch: Some(watch), ..Options::default() };
            let program = Program::with(options, keys(count, secret));
            program.engine.start(&program);
            allocated_by(|| (0..count).for_each(|at| assert_eq!(program.read(&format!("k{at}")), format!("s{at}"))))
        });
    }
}

#[test]
fn one_secret_among_many_is_followed_soon_after_it_is_read() {
    let options = Options { lazy_secrets: true, watch: Some(true), ..Options::default() };
    let program = Program::with(options, keys(100, secret));
    program.engine.start(&program);
    program.read("k7");
    let (sender, woken) = channel();
    program.engine.set_waker(move || _ = sender.send(()));
    woken.recv_timeout(Duration::from_secs(30)).unwrap();
    program.engine.apply_watched(&program);
    assert!(program.engine.status().iter().any(|status| status.source_id == "mine"));
}
