//! The protocol as a binding uses it: commands by name, on an event loop that never blocks.

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    sync::mpsc,
    time::Duration,
};

use dagstack_config::{
    Environment, Reason, SourceStatus, Value,
    host::{
        Argument, CallError, Command, Delivery, Handle, HostTask, HostedConfig, Job, Progress, Reply, SourceIndex,
        TaskRunner, TreeBuilder,
    },
};
use serde_json::json;

const VARIABLES: [(&str, &str); 2] = [("PRICE", "${OTHER}"), ("OTHER", "leaked")];

#[derive(Default)]
struct EventLoop {
    /// What the user's source gives.
    tree: RefCell<Value>,
    loads: Cell<usize>,
    started: RefCell<VecDeque<Job>>,
    idle: RefCell<Vec<Job>>,
    delivered: RefCell<Vec<Delivery>>,
    callback_failure: RefCell<Option<String>>,
    /// What the user's source, its watch, their secret source and the source's close throw.
    load_failure: Cell<Option<&'static str>>,
    watch_failure: Cell<Option<&'static str>>,
    secret_failure: Cell<Option<&'static str>>,
    close_failure: Cell<Option<&'static str>>,
    log: RefCell<Vec<String>>,
    closed: Cell<usize>,
}

impl TaskRunner for EventLoop {
    fn environment(&self, _: Option<SourceIndex>) -> &dyn Environment {
        &VARIABLES
    }

    fn can_block(&self) -> bool {
        false
    }

    fn run(&self, task: HostTask) -> Argument {
        match task {
            HostTask::Start(job, _) => self.started.borrow_mut().push_back(job),
            HostTask::Log(_, message) => self.log.borrow_mut().push(message),
            HostTask::Published => {}
            HostTask::ValidateConverted(..) => return data(json!([])),
            _ => panic!("a task that may take time was given in the middle of a call"),
        }
        Argument::NOTHING
    }
}

impl EventLoop {
    fn call(&self, name: &str, arguments: Vec<Argument>) -> Result<Reply, CallError> {
        let result = self.drive(Command::call(name, arguments, self));
        while let Some(job) = { self.started.borrow_mut().pop_front() } {
            self.drive(job.resume(Vec::new(), self)).unwrap();
        }
        result
    }

    fn drive(&self, mut progress: Progress) -> Result<Reply, CallError> {
        loop {
            progress = match progress {
                Progress::Done(result) => return result,
                Progress::Tasks(tasks, job) => {
                    job.resume(tasks.into_iter().map(|task| self.perform(task)).collect(), self)
                }
                Progress::Block(job) => job.resume_off_loop(&VARIABLES),
                Progress::Wait(job) => {
                    self.idle.borrow_mut().push(job);
                    Progress::Done(Ok(Reply::Nothing))
                }
            }
        }
    }

    fn perform(&self, task: HostTask) -> Argument {
        let failure = match task {
            HostTask::LoadSource(_) => self.load_failure.get(),
            HostTask::WatchSource(_) => self.watch_failure.get(),
            HostTask::ResolveSecret(_) => self.secret_failure.get(),
            HostTask::CloseSource(_) => self.close_failure.get(),
            _ => None,
        };
        if let Some(message) = failure {
            return Argument::Thrown(message.into());
        }
        match task {
            HostTask::LoadSource(_) => {
                self.loads.set(self.loads.get() + 1);
                return self.tree.borrow().clone().into();
            }
            HostTask::ResolveSecret(request) => {
                return data(json!([format!("secret-of-{}", request.path), null, null]));
            }
            HostTask::Deliver(_, delivery) => {
                self.delivered.borrow_mut().push(delivery);
                return self.callback_failure.take().map_or(Argument::NOTHING, Argument::Thrown);
            }
            HostTask::CloseSource(_) | HostTask::CloseSecretSource(_) => self.closed.set(self.closed.get() + 1),
            HostTask::WatchSource(_) | HostTask::UnwatchSource(_) => {}
            immediate => return self.run(immediate),
        }
        Argument::NOTHING
    }

    fn load(&self, tree: serde_json::Value) -> Handle {
        self.tree.replace(tree.into());
        let source = data(json!({"kind": "own", "id": "own", "interpolate": true, "watchable": true}));
        let secrets = data(json!({"kind": "own_secrets", "scheme": "ring", "id": "ring"}));
        let config = handle(self.call("load", vec![Argument::NOTHING, secrets, source]).unwrap());
        self.call("start", vec![config.clone().into()]).unwrap();
        config
    }
}

fn data(json: serde_json::Value) -> Argument {
    Value::from(json).into()
}

fn handle(reply: Reply) -> Handle {
    match reply {
        Reply::Handle(handle) => handle,
        Reply::Record(record) => handle(record.values[0].clone()),
        _ => panic!("the reply is no handle"),
    }
}

fn get(config: &Handle, path: &str) -> Value {
    config.hosted::<HostedConfig>().unwrap().reader().get(path).unwrap()
}

fn status(config: &Handle) -> Vec<SourceStatus> {
    config.hosted::<HostedConfig>().unwrap().status()
}

#[test]
fn a_reload_loads_the_users_source_and_fetches_its_new_secret() {
    let host = EventLoop::default();
    let config = host.load(json!({"key": "${secret:ring:a}"}));
    assert_eq!(get(&config, "key"), "secret-of-a".into());
    host.tree.replace(json!({"key": "${secret:ring:b}"}).into());
    host.call("reload", vec![config.clone().into()]).unwrap();
    assert_eq!(get(&config, "key"), "secret-of-b".into());
    for _ in 0..2 {
        host.call("close", vec![config.clone().into(), data(json!(true))]).unwrap();
    }
    assert_eq!(host.closed.get(), 2);
}

#[test]
fn reports_that_come_during_a_load_share_the_next_one() {
    let host = EventLoop::default();
    let config = host.load(json!({"n": 1}));
    let report = || Command::call("source_changed", vec![config.clone().into(), data(json!(0))], &host);
    let slow = report();
    assert!((0..10).all(|_| matches!(report(), Progress::Done(Ok(_)))));
    host.tree.replace(json!({"n": 2}).into());
    host.drive(slow).unwrap();
    assert_eq!((host.loads.get(), get(&config, "n")), (3, 2.into()));
}

#[test]
fn a_slow_load_cannot_undo_a_later_report() {
    let host = EventLoop::default();
    let config = host.load(json!({"n": 1}));
    let slow = Command::call("source_changed", vec![config.clone().into(), data(json!(0))], &host);
    host.call("source_changed", vec![config.clone().into(), data(json!(0)), data(json!({"n": 2}))]).unwrap();
    host.drive(slow).unwrap();
    assert_eq!(get(&config, "n"), 2.into());
}

#[test]
fn a_callbacks_failure_is_logged_without_secrets_and_stops_nothing() {
    let host = EventLoop::default();
    let config = host.load(json!({"key": "${secret:ring:a}"}));
    host.call("on_change", vec![config.clone().into(), data(json!(1)), data(json!("n"))]).unwrap();
    host.callback_failure.replace(Some("secret-of-a is wrong".into()));
    host.call("set", vec![config.into(), data(json!("n")), data(json!({"a": 1, "b": 2}))]).unwrap();
    assert_eq!(host.delivered.borrow().len(), 2);
    assert_eq!(*host.log.borrow(), ["the callback for 'n' failed: [MASKED] is wrong"]);
}

#[test]
fn a_callbacks_failure_shows_no_end_of_a_secret_that_starts_like_the_last() {
    let host = EventLoop::default();
    let config = host.load(json!({"key": "${secret:ring:a}"}));
    host.call("on_change", vec![config.clone().into(), data(json!(1)), data(json!("n"))]).unwrap();
    host.call("set", vec![config.clone().into(), data(json!("n.password")), data(json!("secret-of-b"))]).unwrap();
    host.callback_failure.replace(Some("refused: secret-of-a".into()));
    host.call("set", vec![config.into(), data(json!("n.password")), data(json!("secret-of-c"))]).unwrap();
    assert_eq!(*host.log.borrow(), ["the callback for 'n' failed: refused: [MASKED]"]);
}

#[test]
fn a_sources_failure_is_reported_without_the_secrets_in_use() {
    let host = EventLoop::default();
    let config = host.load(json!({"key": "${secret:ring:a}"}));
    host.load_failure.set(Some("secret-of-a is wrong"));
    host.secret_failure.set(Some("secret-of-a is wrong"));
    let failures = ["reload", "refresh_secrets"].map(|name| match host.call(name, vec![config.clone().into()]) {
        Err(CallError::Config(error)) => error,
        _ => panic!("it was not rejected"),
    });
    let reported = status(&config).into_iter().map(|status| status.last_error.unwrap());
    for error in reported.chain(failures) {
        assert!(error.to_string().contains("failed: [MASKED] is wrong"), "{error}");
    }
}

#[test]
fn a_failed_close_is_logged_without_the_secrets_in_use() {
    let host = EventLoop { close_failure: Some("secret-of-a is wrong").into(), ..EventLoop::default() };
    let config = host.load(json!({"key": "${secret:ring:a}"}));
    host.call("close", vec![config.into()]).unwrap();
    assert_eq!(*host.log.borrow(), ["the source 'own' could not be closed: [MASKED] is wrong"]);
}

#[test]
fn a_source_whose_watch_failed_is_not_reported_as_watched() {
    for failure in [None, Some("no watch")] {
        let host = EventLoop { watch_failure: failure.into(), ..EventLoop::default() };
        let config = host.load(json!({"n": 1}));
        host.call("on_change", vec![config.clone().into(), data(json!(1)), data(json!("n"))]).unwrap();
        host.call("reload", vec![config.clone().into()]).unwrap();
        assert_eq!(status(&config)[0].watched, failure.is_none());
    }
}

#[test]
fn a_provider_hears_once_of_each_change() {
    let host = EventLoop::default();
    let config = host.load(json!({"flags": {"a": {"default": false}}, "port": 1}));
    let flags = handle(host.call("flags", vec![config.clone().into(), data(json!("flags"))]).unwrap());
    host.call("on_flags_change", vec![config.clone().into(), data(json!(1)), flags.into()]).unwrap();
    let change = json!({"flags": {"a": {"default": true, "percentage": 5}}, "port": 2});
    host.call("source_changed", vec![config.into(), data(json!(0)), data(change)]).unwrap();
    assert!(matches!(&host.delivered.borrow()[..], [Delivery::FlagKeys(keys)] if *keys == ["a", "port"]));
}

#[test]
fn substituted_text_that_is_given_back_stays_as_it_is() {
    let host = EventLoop::default();
    host.tree.replace(json!({"price": "${PRICE}"}).into());
    let source = data(json!({"kind": "own", "id": "own", "interpolate": true}));
    let Reply::Map(entries) = host.call("load_tree", vec![data(json!(true)), source]).unwrap() else {
        panic!("no marks")
    };
    let [(key, Reply::Literal(text))] = &entries[..] else { panic!("the text is not marked") };
    let mut builder = TreeBuilder::new();
    builder.open_map().and(builder.key(key)).and(builder.literal(text)).and(builder.close()).unwrap();
    let config = host.load(json!({}));
    host.call("source_changed", vec![config.clone().into(), data(json!(0)), Argument::built(Ok(builder))]).unwrap();
    assert_eq!(get(&config, "price"), "${OTHER}".into());
}

#[test]
fn a_wrong_argument_is_named_and_never_quoted() {
    let host = EventLoop::default();
    let refusal = |name, arguments| match host.call(name, arguments) {
        Err(CallError::Argument(message)) => message,
        _ => panic!("it was not refused"),
    };
    assert_eq!(refusal("parse_path", vec![data(json!(7))]), "path must be a string, not an integer");
    assert_eq!(
        refusal("load", vec![data(json!({"frozen": [], "watch": "hunter2"}))]),
        "options: watch: expected a boolean"
    );
    assert!(refusal("load", vec![data(json!({"wach": true}))]).starts_with("options: unknown field `wach`"));
}

#[test]
fn only_a_source_can_hold_a_secret_reference() {
    let host = EventLoop::default();
    let mut builder = TreeBuilder::new();
    builder.open_list().and(builder.secret_reference("ring", "a", None)).and(builder.close()).unwrap();
    let arguments = vec![host.load(json!({})).into(), data(json!("keys")), Argument::built(Ok(builder))];
    let Err(CallError::Config(error)) = host.call("set", arguments) else { panic!("it was not refused") };
    assert_eq!((error.reason(), error.path()), (Reason::TypeMismatch, "keys[0]"));
}

#[cfg(feature = "store")]
#[test]
fn a_stores_event_wakes_its_subscriber() {
    let (host, directory) = (EventLoop::default(), tempfile::tempdir().unwrap());
    let variables = Handle::Variables(std::sync::Arc::new(VARIABLES));
    let store =
        handle(host.call("store_open", vec![data(json!({"location": directory.path()})), variables.into()]).unwrap());
    let call = |name, rest: &[serde_json::Value]| {
        host.call(name, [store.clone().into()].into_iter().chain(rest.iter().cloned().map(data)).collect()).unwrap()
    };
    call("store_register", &[json!("http"), json!({}), json!("HTTP"), json!("")]);
    call("store_subscribe", &[json!(1), json!("http"), json!([])]);
    call("store_set", &[json!("http"), json!({"port": 80})]);
    let (wake, woken) = mpsc::channel();
    let subscriber = host.idle.borrow_mut().remove(0);
    subscriber.set_waker(move || wake.send(()).unwrap_or_default());
    woken.recv_timeout(Duration::from_secs(60)).unwrap();
    host.drive(subscriber.resume(Vec::new(), &host)).unwrap();
    let port = Value::from(json!({"port": 80}));
    assert!(matches!(&host.delivered.borrow()[..], [Delivery::Store(event)] if event.new_value == port));
}

#[test]
#[cfg(feature = "store")]
fn an_unchanged_entry_is_read_without_leaving_the_loop() {
    dagstack_config::host::link_store();
    let (host, directory) = (EventLoop::default(), tempfile::tempdir().unwrap());
    let variables = Handle::Variables(std::sync::Arc::new(VARIABLES));
    let options = data(json!({"location": directory.path(), "variables": ["OTHER"]}));
    let store = handle(host.call("store_open", vec![options, variables.into()]).unwrap());
    let arguments = |rest: &[serde_json::Value]| -> Vec<Argument> {
        [store.clone().into(), data(json!("http"))].into_iter().chain(rest.iter().cloned().map(data)).collect()
    };
    host.call("store_register", arguments(&[json!({}), json!("HTTP"), json!("")])).unwrap();
    for (stored, read) in [("${OTHER}", "leaked"), ("plain", "plain")] {
        host.call("store_set", arguments(&[json!(stored)])).unwrap();
        // An entry is remembered once its files have been still for a moment, and every answer until then is new too.
        let deadline = std::time::Instant::now() + Duration::from_secs(60);
        loop {
            let progress = Command::call("store_get", arguments(&[]), &host);
            let is_at_once = matches!(progress, Progress::Done(_));
            assert!(matches!(host.drive(progress), Ok(Reply::Value(value)) if value == Value::from(read)));
            if is_at_once {
                break;
            }
            assert!(std::time::Instant::now() < deadline, "every read left the loop");
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}
