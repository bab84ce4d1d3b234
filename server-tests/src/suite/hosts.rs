//! What a source does to the process that holds it.

use std::{env, fs, process::Command, thread};

use serde_json::json;

use super::{becomes, builder};
use crate::{Access, Language, Mode, Program, Store, eventually, output, with};

/// Closing ends every thread and closes every descriptor, with a watch open or in an outage.
pub fn leaves_nothing_open<S: Store>() {
    // The counts are a whole process's, so the test runs again in one of its own.
    if env::var_os("IS_ALONE").is_none() {
        let mut alone = Command::new(env::current_exe().unwrap());
        let name = thread::current().name().unwrap().to_owned();
        let printed = output(alone.args(["--exact", &name, "--nocapture"]).env("IS_ALONE", "1"));
        return assert!(printed.contains("1 passed"), "{printed}");
    }
    let counts = || ["task", "fd"].map(|kind| fs::read_dir(format!("/proc/self/{kind}")).unwrap().count());
    let mut store = S::start(Mode::Open);
    // So long that only the close can end a wait.
    let spec = with(store.direct(), json!({"timeout": 3600}));
    let before = counts();
    for (round, is_stopped) in [("one", false), ("two", false), ("three", true)] {
        let config = builder::<S>(spec.clone()).load().unwrap();
        store.put("db.host", round);
        becomes(&config, "db.host", round);
        assert!(counts()[0] > before[0]);
        if is_stopped {
            store.stop();
            super::fails(&config);
        }
        config.close();
        eventually("threads and descriptors to be as before", || {
            let [threads, descriptors] = counts();
            threads <= before[0] && descriptors <= before[1] + S::KEPT_DESCRIPTORS
        });
    }
}

/// Rust, Python, Node and Go each pass on the credentials and certificates, load, and hear a change.
pub fn works_in_each_language<S: Store>() {
    let mut store = S::start(Mode::Locked);
    for language in Language::ALL {
        store.put("fresh", "one");
        let mut program = Program::start(language);
        if store.ca().is_some() {
            let impostor = S::load_request(store.spec(Access { port: store.port(), is_impostor: true }));
            let (reason, printed) = program.refused(with(impostor, json!({"op": "load"})));
            assert_eq!(reason, "source_unavailable", "{language:?}");
            assert!(!printed.contains(Access::WRONG_SECRET), "{printed}");
        }
        assert_eq!(program.load(S::load_request(store.direct())), json!([]), "{language:?}");
        assert_eq!(program.string("fresh"), "one", "{language:?}");
        assert_eq!(program.call(json!({"op": "on_change", "name": "s", "path": "fresh"}))["active"], true);
        store.put("fresh", "two");
        assert_eq!(program.events("s", 1)[0]["new_value"], "two", "{language:?}");
        program.call(json!({"op": "close"}));
    }
}
