//! One seeded test for every source. It mixes writes, invalid writes, kills, reloads, outages and pauses.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicI64, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use dagstack_config::{Config, Flags, InMemorySource};
use serde_json::{Value, json};

use crate::{Access, Mode, Proxy, Store, eventually, with};

const FLAGS: usize = 12;
/// Times are counted in sleeps of this length, which stretch on a busy machine as the readers' work does.
const TICK: Duration = Duration::from_millis(20);
const TICKS_FOR_A_KILL: u32 = 50;
/// The longest that a source takes to notice silence, with a timeout of 2 s: 15 s for a store's server, and a retry.
const TICKS_BEHIND: u32 = 1000;
/// No source can read it as a percentage or a size, and yet a store takes it.
const INVALID: &str = "${NOPE}";

#[derive(Clone, Copy, Debug)]
enum Step {
    Write,
    Spoil(&'static str),
    Repair,
    Kill,
    Restart,
    Pause,
}

struct Reader {
    config: Config,
    flags: Flags,
    /// Each value that the counter has had.
    history: Arc<Mutex<Vec<i64>>>,
}

impl Reader {
    fn open<S: Store>(spec: Value) -> Reader {
        let alive = (0..FLAGS).map(|at| (format!("f{at}"), json!({"default": true, "killed": false})));
        let flags = with(alive.collect(), json!({"other": {"percentage": 0}}));
        let base = InMemorySource::new(json!({"counter": {"n": 0}, "db": {"pool_size": 5}, "flags": flags}));
        let config = Config::builder().source(base).source(S::source(spec)).load().unwrap();
        let history = Arc::<Mutex<Vec<i64>>>::default();
        let heard = history.clone();
        config.on_section_change("counter.n", move |_: i64, new: i64| heard.lock().unwrap().push(new)).unwrap();
        config.on_section_change("db.pool_size", |_: u32, _: u32| {}).unwrap();
        Reader { flags: config.flags("flags").unwrap(), config, history }
    }

    fn counter(&self) -> i64 {
        self.config.get_int("counter.n").unwrap()
    }

    fn is_healthy(&self) -> bool {
        self.config.status().iter().all(|status| status.healthy)
    }

    fn has_killed(&self, count: usize) -> bool {
        (0..count).all(|at| !self.flags.enabled(&format!("f{at}"), "").unwrap())
    }
}

struct Model<'a, S> {
    store: S,
    proxy: Option<Proxy>,
    readers: &'a [Reader],
    written: &'a AtomicI64,
    killed: &'a AtomicI64,
    late_kills: usize,
}

impl<S: Store> Model<'_, S> {
    fn take(&mut self, step: Step) {
        match step {
            Step::Write => self.write(),
            Step::Spoil(key) => {
                self.store.put(key, INVALID);
                self.all("to be unhealthy", |reader| !reader.is_healthy());
            }
            Step::Repair => self.repair(),
            Step::Kill => self.kill(),
            Step::Restart => {
                self.repair();
                self.store.stop();
                self.all("to notice the outage", |reader| !reader.is_healthy());
                self.store.resume();
                self.write();
                self.catch_up();
            }
            Step::Pause if self.proxy.is_some() => {
                self.repair();
                self.proxy.iter().for_each(Proxy::go_silent);
                self.write();
                self.all("to notice the silence", |reader| !reader.is_healthy());
                self.proxy.iter().for_each(Proxy::forward);
                self.catch_up();
            }
            Step::Pause => {}
        }
    }

    fn write(&mut self) {
        self.store.put("counter.n", &(self.written.load(SeqCst) + 1).to_string());
        self.written.fetch_add(1, SeqCst);
    }

    fn repair(&mut self) {
        self.store.put("db.pool_size", "6");
        self.store.put("flags.other.percentage", "1");
        self.catch_up();
    }

    fn kill(&mut self) {
        let count = self.killed.load(SeqCst) as usize + 1;
        self.store.put(&format!("flags.f{}.killed", count - 1), "true");
        let has_landed = || self.readers.iter().all(|reader| reader.has_killed(count));
        let is_in_time = (0..TICKS_FOR_A_KILL).any(|_| has_landed() || (thread::sleep(TICK), false).1);
        self.late_kills += usize::from(!is_in_time);
        eventually("the kill", has_landed);
        self.killed.fetch_add(1, SeqCst);
    }

    /// A reload may do for one write, so a second shows that the readers follow again.
    fn catch_up(&mut self) {
        for _ in 0..2 {
            self.write();
            let newest = self.written.load(SeqCst);
            self.all("to catch up", |reader| reader.counter() == newest && reader.is_healthy());
        }
    }

    fn all(&self, what: &str, holds: impl Fn(&Reader) -> bool) {
        self.readers.iter().for_each(|reader| eventually(&format!("a reader {what}"), || holds(reader)));
    }
}

/// Gives the most ticks in a row for which the reader was healthy and yet stuck behind.
fn observe(reader: &Reader, written: &AtomicI64, killed: &AtomicI64, is_over: &AtomicBool) -> u32 {
    let (mut longest, mut behind, mut last) = (0, 0, 0);
    while !is_over.load(SeqCst) {
        assert!(reader.has_killed(killed.load(SeqCst) as usize), "a killed flag came back");
        let (newest, counter) = (written.load(SeqCst), reader.counter());
        behind = if counter < newest && counter == last && reader.is_healthy() { behind + 1 } else { 0 };
        (longest, last) = (longest.max(behind), counter);
        thread::sleep(TICK);
    }
    longest
}

struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

/// No reader goes back or misses a kill, none is healthy while it is stuck, and all end on the final state.
/// `MODEL_SEED` chooses another order of the steps.
pub fn keeps_to_the_model<S: Store>() {
    let seed = std::env::var("MODEL_SEED").map_or(1, |seed| seed.parse().expect("MODEL_SEED is a number"));
    let mut steps = [
        vec![Step::Write; 60],
        vec![Step::Kill; FLAGS],
        vec![Step::Spoil("db.pool_size"); 3],
        vec![Step::Spoil("flags.other.percentage"); 3],
        vec![Step::Repair; 6],
        vec![Step::Restart, Step::Pause],
    ]
    .concat();
    fastrand::Rng::with_seed(seed).shuffle(&mut steps);

    let store = S::start(Mode::Open);
    let proxy = (store.port() != 0).then(|| Proxy::before(store.port()));
    let spec = store.spec(Access::at(proxy.as_ref().map_or(0, |proxy| proxy.port)));
    let readers = [(); 2].map(|()| Reader::open::<S>(with(spec.clone(), json!({"timeout": 2}))));
    let (written, killed, is_over) = (&AtomicI64::new(0), &AtomicI64::new(0), &AtomicBool::new(false));
    let mut model = Model { store, proxy, readers: &readers, written, killed, late_kills: 0 };
    thread::scope(|scope| {
        let end = SetOnDrop(is_over);
        let observers = readers.each_ref().map(|reader| scope.spawn(move || observe(reader, written, killed, is_over)));
        for reloader in 0..2 {
            let (mut random, config) = (fastrand::Rng::with_seed(seed + reloader), &readers[1].config);
            scope.spawn(move || {
                while !is_over.load(SeqCst) {
                    // It fails in an outage, and beside invalid content.
                    let _ = config.reload();
                    thread::sleep(Duration::from_millis(random.u64(..60)));
                }
            });
        }
        steps.iter().for_each(|step| model.take(*step));
        model.repair();
        drop(end);
        for observer in observers {
            assert!(observer.join().unwrap() < TICKS_BEHIND, "a reader stayed healthy while it was behind");
        }
    });
    // One stall of a shared machine must not fail the test.
    assert!(model.late_kills <= 1, "{} kills took more than a second", model.late_kills);
    for reader in &readers {
        let history = reader.history.lock().unwrap();
        assert!(history.len() > 1 && history.is_sorted(), "a reader went back: {history:?}");
        assert!(reader.has_killed(FLAGS));
    }
}
