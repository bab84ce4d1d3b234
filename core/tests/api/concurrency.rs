//! Changes, readers and callbacks on many threads at once.

use std::{
    sync::{
        Arc, Barrier, OnceLock,
        atomic::{AtomicI64, Ordering::SeqCst},
        mpsc::channel,
    },
    thread,
};

use dagstack_config::{Config, InMemorySource, Result, Source, Subscription, Value};
use serde_json::json;

use crate::support::live::{DEADLINE, Watched, eventually};

const CHANGES: i64 = 10_000;

#[derive(serde::Deserialize)]
struct Pair {
    a: i64,
    b: i64,
}

fn config() -> Config {
    Config::builder().source(InMemorySource::new(json!({"pair": {"a": 0, "b": 0}, "n": 0}))).load().unwrap()
}

#[test]
fn no_view_mixes_two_versions_and_no_event_is_lost() {
    let config = config();
    let (sender, heard) = channel();
    config.on_section_change("pair", move |old: Pair, new: Pair| sender.send([old.a, new.a, new.b]).unwrap()).unwrap();
    let read = || {
        let mut last = 0;
        while last < CHANGES {
            let view = config.view();
            let a = view.get_int("pair.a").unwrap();
            thread::yield_now();
            assert_eq!((view.get_int("pair.b").unwrap(), view.version()), (a, a as u64 + 1));
            assert!(a >= last);
            last = a;
        }
    };
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(read);
        }
        (1..=CHANGES).for_each(|n| config.set("pair", json!({"a": n, "b": n})).unwrap());
    });
    (1..=CHANGES).for_each(|n| assert_eq!(heard.recv_timeout(DEADLINE).unwrap(), [n - 1, n, n]));
}

#[test]
fn writers_on_several_threads_lose_nothing() {
    let config = config();
    let (sender, heard) = channel();
    config.on_change("", move |event| sender.send(event.change_id.clone()).unwrap()).unwrap();
    thread::scope(|scope| {
        for key in ["w", "x", "y", "z"] {
            let config = &config;
            scope.spawn(move || {
                for n in 1..=500 {
                    config.set(key, n).unwrap();
                    config.reload().unwrap();
                    assert_eq!(config.get_int(key).unwrap(), n);
                }
            });
        }
    });
    assert_eq!(config.version(), 2001);
    (2..=2001).for_each(|version| assert_eq!(heard.recv_timeout(DEADLINE).unwrap(), version.to_string()));
}

#[test]
fn at_most_one_call_starts_after_unsubscribe() {
    let config = config();
    thread::scope(|scope| {
        let subscriber = scope.spawn(|| {
            for _ in 0..500 {
                let (sender, heard) = channel();
                let subscription = config.on_change("n", move |_| sender.send(()).unwrap());
                heard.recv_timeout(DEADLINE).unwrap();
                subscription.unwrap().unsubscribe();
                heard.try_iter().count();
                // The channel ends when the callback is dropped.
                assert!(heard.iter().count() <= 1);
            }
        });
        for n in (1..).take_while(|_| !subscriber.is_finished()) {
            config.set("n", n).unwrap();
        }
    });
}

#[test]
fn a_blocked_callback_delays_nothing_else() {
    let watched = Watched::file("n: 0");
    let (release, gate) = channel::<()>();
    let (sender, entered) = channel();
    let blocked = watched.config.on_change("n", move |_| {
        sender.send(()).unwrap();
        let _ = gate.recv();
    });
    watched.write("app.yaml", "n: 1");
    entered.recv_timeout(DEADLINE).unwrap();
    watched.write("app.yaml", "n: 2");
    watched.hears(&["2 n: 0 -> 1", "3 n: 1 -> 2"]);
    watched.config.reload().unwrap();
    watched.config.set("n", 3).unwrap();
    watched.hears(&["4 n: 2 -> 3"]);
    blocked.unwrap().unsubscribe();
    watched.config.close();
    drop(release);
    assert!(entered.recv_timeout(DEADLINE).is_err(), "the queued changes must not be delivered");
}

#[test]
fn a_callback_that_is_far_behind_gets_the_latest_changes_as_one() {
    let config = config();
    let ((release, gate), (sender, heard)) = (channel::<()>(), channel());
    let callback = move |old: i64, new: i64| {
        sender.send((old, new)).unwrap();
        let _ = gate.recv();
    };
    config.on_section_change("n", callback).unwrap();
    config.set("n", 1).unwrap();
    assert_eq!(heard.recv_timeout(DEADLINE).unwrap(), (0, 1));
    let last = CHANGES + 500;
    (2..=last).for_each(|n| config.set("n", n).unwrap());
    drop(release);
    let (mut calls, mut reached) = (0, 1);
    while reached < last {
        let (old, new) = heard.recv_timeout(DEADLINE).unwrap();
        assert_eq!(old, reached);
        (calls, reached) = (calls + 1, new);
    }
    assert!(calls <= 10_000, "{calls} changes waited");
}

#[test]
fn a_callback_may_call_anything() {
    let config = config();
    let (sender, heard) = channel();
    let own = Arc::new(OnceLock::<Subscription>::new());
    let (inner, this) = (config.clone(), own.clone());
    let subscription = config.on_change("n", move |_| {
        inner.reload().unwrap();
        let (sender, closer) = (sender.clone(), inner.clone());
        let close = move |_, new: Pair| {
            closer.close();
            sender.send(new.a).unwrap();
        };
        inner.on_section_change("pair", close).unwrap();
        this.wait().unsubscribe();
        inner.set("pair.a", inner.get("n").unwrap()).unwrap();
    });
    own.set(subscription.unwrap()).unwrap();
    config.set("n", 7).unwrap();
    assert_eq!(heard.recv_timeout(DEADLINE).unwrap(), 7);
    assert!(config.reload().is_err());
}

#[test]
fn two_callbacks_may_unsubscribe_each_other() {
    let config = config();
    let both = Arc::new(OnceLock::<[Subscription; 2]>::new());
    let barrier = Arc::new(std::sync::Barrier::new(2));
    let (sender, done) = channel();
    let subscribe = |other: usize| {
        let (both, barrier, sender) = (both.clone(), barrier.clone(), sender.clone());
        let callback = config.on_change("n", move |_| {
            barrier.wait();
            both.wait()[other].unsubscribe();
            sender.send(()).unwrap();
        });
        callback.unwrap()
    };
    both.set([subscribe(1), subscribe(0)]).unwrap();
    config.set("n", 1).unwrap();
    (0..2).for_each(|_| done.recv_timeout(DEADLINE).unwrap());
}

type Changed = Box<dyn Fn() + Send + Sync>;

/// Holds `{key: value}`. A load of the value 1 says that it has begun, and waits until it is let go.
#[derive(Clone)]
struct Uneven {
    key: &'static str,
    value: Arc<AtomicI64>,
    changed: Arc<OnceLock<Changed>>,
    slow_load: Arc<Barrier>,
}

impl Uneven {
    fn new(key: &'static str) -> Uneven {
        Uneven { key, value: Arc::default(), changed: Arc::default(), slow_load: Arc::new(Barrier::new(2)) }
    }

    fn push(&self, value: i64) {
        self.value.store(value, SeqCst);
        self.changed.wait()();
    }
}

impl Source for Uneven {
    fn id(&self) -> String {
        self.key.into()
    }

    fn load(&self) -> Result<Value> {
        let value = self.value.load(SeqCst);
        if value == 1 {
            self.slow_load.wait();
            self.slow_load.wait();
        }
        Ok(json!({self.key: value}).into())
    }

    fn can_watch(&self) -> bool {
        true
    }

    fn watch(&self, changed: Changed) -> Result<()> {
        self.changed.get_or_init(|| changed);
        Ok(())
    }
}

#[test]
fn a_slow_load_does_not_undo_a_later_one() {
    let (source, marker) = (Uneven::new("n"), Uneven::new("marker"));
    let config = Config::builder().source(source.clone()).source(marker.clone()).watch(true).load().unwrap();
    let slow = thread::spawn({
        let source = source.clone();
        move || source.push(1)
    });
    source.slow_load.wait();
    source.push(2);
    eventually("the later value is in force", || config.get_int("n").unwrap() == 2);
    source.slow_load.wait();
    slow.join().unwrap();

    // Once this change is in force, so is any that was offered before it.
    marker.push(2);
    eventually("the marker is in force", || config.get_int("marker").unwrap() == 2);
    assert_eq!(config.get_int("n").unwrap(), 2);
}
