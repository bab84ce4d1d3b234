//! Staged rollouts, with instances in this process unless they must crash.

use std::time::Duration;

use dagstack_config::{
    Config,
    store::{Registration, Rollout, RolloutPlan, RolloutState, RolloutStep, Store, StoreErrorCode},
};
use serde_json::{Value as Json, json};
use server_tests::{Language, eventually, output};

use crate::site::*;

on_every_backend!(
    a_good_value_passes_each_stage_once,
    a_rejection_rolls_back,
    a_complaint_rolls_back_and_keeps_no_secret,
    a_crash_rolls_back_and_a_clean_exit_does_not,
    a_label_goes_first_and_a_restart_keeps_its_side,
    only_a_kill_passes_a_rollout,
    a_schema_that_the_staged_value_fails_rolls_back,
    what_cannot_be_tried_is_refused,
    the_command_follows_to_the_end,
);

/// A bake that no test waits for.
pub const LONG: Duration = Duration::from_secs(3600);
/// It fits the schema, and fails each instance's own validator.
pub const BAD_PORT: i64 = -1;

/// A program whose layer has the entry `http`.
pub struct Instance {
    pub config: Config,
    pub store: Store,
}

impl Instance {
    pub fn start(site: &Site, options: Json) -> Instance {
        let store = site.open_with(options);
        let config = Config::builder().source(store.source(["http"])).load().unwrap();
        config.on_section_change("http.port", |_: u16, _: u16| {}).unwrap();
        Instance { config, store }
    }

    pub fn port(&self) -> i64 {
        self.config.get_int("http.port").unwrap()
    }
}

/// A store whose entry `http` has port 80, and that many instances of it.
pub fn fleet(backend: Backend, count: usize) -> (Site, Store, Vec<Instance>) {
    let site = Site::start(backend);
    let operator = site.open_with(json!({"report": false}));
    operator.register("http", http().seed(port(80))).unwrap();
    let start = |number| Instance::start(&site, json!({"instance_name": format!("web-{number}")}));
    let instances = (0..count).map(start).collect();
    await_instances(&operator, "http", count);
    (site, operator, instances)
}

#[track_caller]
pub fn await_instances(store: &Store, id: &str, count: usize) {
    eventually("the instances", || store.instances(id).is_ok_and(|instances| instances.len() == count));
}

#[track_caller]
pub fn await_end(store: &Store, id: &str, state: RolloutState) -> Rollout {
    eventually("the rollout's end", || store.rollout(id).is_ok_and(|it| !it.unwrap().is_under_way()));
    let rollout = store.rollout(id).unwrap().unwrap();
    assert_eq!(rollout.state, state, "{}", rollout.cause);
    rollout
}

#[track_caller]
fn await_ports(instances: &[Instance], port: i64, count: usize) {
    eventually("the port", || instances.iter().filter(|instance| instance.port() == port).count() == count);
}

fn steps(store: &Store, id: &str) -> Vec<RolloutStep> {
    store.history(id, false).unwrap().into_iter().filter_map(|past| Some(past.rollout?.step)).collect()
}

/// On a directory and on etcd, every instance conducts it, and its starter has gone.
fn a_good_value_passes_each_stage_once(backend: Backend) {
    let (site, operator, instances) = fleet(backend, 4);
    let heard: Vec<_> = instances.iter().map(|instance| Heard::of(&instance.store, Some("http"), &[])).collect();
    let bystander = Heard::of(&operator, Some("http"), &[]);
    let plan = RolloutPlan::new([1, 50, 100]).bake(Duration::ZERO);
    assert_eq!(site.open().start_rollout("http", port(81), &plan), Ok(2));

    assert_eq!(bystander.change(), json!(["updated", "http", 5, port(80), port(81)]));
    let mut revisions: Vec<_> = heard.iter().map(|heard| heard.event().revision).collect();
    revisions.sort_unstable();
    assert_eq!(revisions, [2, 3, 4, 4]);
    use RolloutStep::{Advanced, Promoted, Started};
    assert_eq!(steps(&operator, "http"), [Started, Advanced, Advanced, Promoted]);
    await_ports(&instances, 81, 4);
    assert_eq!(operator.set("http", port(82)), Ok(6));
    assert_eq!(operator.rollout("http"), Ok(None));
}

fn a_rejection_rolls_back(backend: Backend) {
    let (_site, operator, instances) = fleet(backend, 3);
    operator.start_rollout("http", port(BAD_PORT), &RolloutPlan::new([10, 100]).bake(Duration::ZERO)).unwrap();
    let rollout = await_end(&operator, "http", RolloutState::RolledBack);
    assert_mentions(&rollout.cause, &["web-", "rejected"]);
    assert_eq!((rollout.stage, get(&operator, "http")), (0, port(80)));
    for instance in &instances {
        eventually("its health", || instance.config.status().iter().all(|status| status.healthy));
    }
    // That rejection is not held against the next value.
    operator.start_rollout("http", port(81), &RolloutPlan::new([100]).bake(Duration::ZERO)).unwrap();
    await_end(&operator, "http", RolloutState::Promoted);
}

fn a_complaint_rolls_back_and_keeps_no_secret(backend: Backend) {
    let (site, operator, instances) = fleet(backend, 2);
    let value = json!({"port": 81, "password": "hunter2-staged"});
    operator.start_rollout("http", value, &RolloutPlan::new([50]).bake(LONG)).unwrap();
    await_ports(&instances, 81, 1);
    let (staged, old): (Vec<_>, Vec<_>) = instances.iter().partition(|instance| instance.port() == 81);
    old[0].store.report_unhealthy("the disk is full");
    operator.pause_rollout("http").unwrap();
    let mut shown = output(&mut site.command(&["history", "http"]));
    assert_mentions(&shown, &["rollout started", "+ port: 81", "+ password: \"[MASKED]\""]);
    shown += &output(&mut site.command(&["history", "http", "--json"]));
    shown += &output(&mut site.command(&["list", "--json"]));
    shown += &output(&mut site.command(&["rollout", "status", "http", "--json"]));

    eventually("the pause", || operator.instances("http").unwrap().iter().all(|it| it.revision == 3));
    staged[0].store.report_unhealthy("cannot log in with hunter2-staged");
    let rollout = await_end(&operator, "http", RolloutState::RolledBack);
    assert_mentions(&rollout.cause, &["is unhealthy: cannot log in"]);
    assert!(!(shown + &rollout.cause).contains("hunter2"));
    await_ports(&instances, 80, 2);
}

fn a_crash_rolls_back_and_a_clean_exit_does_not(backend: Backend) {
    let (site, operator, _instances) = fleet(backend, 1);
    let start = |name: &str| {
        let mut program = server_tests::Program::start(Language::Rust);
        program.call(request("open", server_tests::with(site.options.clone(), json!({"instance_name": name}))));
        program.call(request("subscribe", json!({"name": "s", "id": "http"})));
        program
    };
    let (mut leaving, crashing) = (start("leaving"), start("crashing"));
    await_instances(&operator, "http", 3);
    operator.start_rollout("http", port(81), &RolloutPlan::new([100]).bake(LONG)).unwrap();
    leaving.call(request("close", json!({})));
    drop(leaving);
    await_instances(&operator, "http", 2);
    drop(crashing);
    assert_eq!(await_end(&operator, "http", RolloutState::RolledBack).cause, "crashing crashed");

    // Nor is that crash held against the next value.
    operator.start_rollout("http", port(82), &RolloutPlan::new([100]).bake(Duration::ZERO)).unwrap();
    await_end(&operator, "http", RolloutState::Promoted);
}

fn a_label_goes_first_and_a_restart_keeps_its_side(backend: Backend) {
    let (site, operator, instances) = fleet(backend, 3);
    let canary = Instance::start(&site, json!({"instance_name": "canary", "labels": {"ring": "0"}}));
    await_instances(&operator, "http", 4);
    operator.start_rollout("http", port(81), &RolloutPlan::new([100]).first_to("ring=0").bake(LONG)).unwrap();
    eventually("the label", || canary.port() == 81);
    assert!(instances.iter().all(|instance| get(&instance.store, "http") == port(80)));
    operator.abort_rollout("http").unwrap();
    eventually("the old value", || canary.port() == 80);

    operator.start_rollout("http", port(82), &RolloutPlan::new([50]).bake(LONG)).unwrap();
    let sides: Vec<_> = instances.iter().map(|instance| get(&instance.store, "http")).collect();
    assert!(sides.contains(&port(80)) && sides.contains(&port(82)));
    for (number, (instance, side)) in instances.into_iter().zip(sides).enumerate() {
        instance.store.close();
        let restarted = Instance::start(&site, json!({"instance_name": format!("web-{number}")}));
        assert_eq!(port(restarted.port()), side);
    }
    assert_eq!(Instance::start(&site, json!({"instance_name": "newcomer"})).port(), 80);
    operator.promote_rollout("http").unwrap();
    eventually("the promotion", || canary.port() == 82);
}

fn only_a_kill_passes_a_rollout(backend: Backend) {
    let site = Site::start(backend);
    let operator = site.open_with(json!({"report": false}));
    let on = json!({"default": true});
    operator.register("flags", anything().seed(json!({"a": on, "b": on, "c": on}))).unwrap();
    let readers = ["one", "two"].map(|name| site.open_with(json!({"instance_name": name})));
    let _heard = readers.each_ref().map(|reader| Heard::of(reader, Some("flags"), &[]));
    await_instances(&operator, "flags", 2);
    let are_killed = |keys: &[&str]| {
        let mut values = readers.iter().chain([&operator]).map(|store| get(store, "flags"));
        values.all(|flags| keys.iter().all(|key| flags[key]["killed"] == true))
    };
    let kill = |key: &str| {
        let mut command = site.tool("flags", &["kill", key]);
        output(&mut command)
    };

    // The staged value kills one flag, removes another, and brings a new one.
    let (staged, plan) = (json!({"a": {"killed": true}, "c": {}, "new": on}), RolloutPlan::new([50]).bake(LONG));
    operator.start_rollout("flags", staged, &plan).unwrap();
    assert!(are_killed(&["a"]));
    for key in ["b", "new", "new"] {
        kill(key);
    }
    assert!(are_killed(&["a", "b", "new"]));
    // A program on the staged side reads, kills and writes back.
    let on_staged = readers.iter().find(|reader| get(reader, "flags")["c"] == json!({})).unwrap();
    let mut flags = get(on_staged, "flags");
    flags["c"]["killed"] = true.into();
    on_staged.set("flags", flags).unwrap();
    assert_eq!(get(&operator, "flags")["c"], json!({"default": true, "killed": true}));

    let in_force = get(&operator, "flags");
    for write in [operator.set("flags", json!({})), operator.set("flags", in_force), operator.rollback("flags", 1)] {
        assert_mentions(&refused(write, StoreErrorCode::Conflict).message, &["abort it first"]);
    }
    operator.abort_rollout("flags").unwrap();
    assert!(are_killed(&["a", "b", "c", "new"]));

    let mut next = get(&operator, "flags");
    let revived = refused(operator.start_rollout("flags", json!({"d": on}), &plan), StoreErrorCode::Conflict);
    assert_mentions(&revived.message, &["undo the kill of 'a'"]);
    next["d"] = on;
    operator.start_rollout("flags", next, &plan).unwrap();
    kill("d");
    operator.promote_rollout("flags").unwrap();
    assert!(are_killed(&["a", "b", "c", "d", "new"]));
}

fn a_schema_that_the_staged_value_fails_rolls_back(backend: Backend) {
    let (_site, operator, instances) = fleet(backend, 1);
    let up_to = |most: u16| Registration::new(json!({"properties": {"port": {"maximum": most}}}), "HTTP", "");
    operator.start_rollout("http", port(8080), &RolloutPlan::new([100]).bake(LONG)).unwrap();
    await_ports(&instances, 8080, 1);
    operator.register("http", http().seed(port(80))).unwrap();
    operator.register("http", up_to(9000)).unwrap();
    assert_eq!(get(&instances[0].store, "http"), port(8080));
    operator.register("http", up_to(1000)).unwrap();
    await_ports(&instances, 80, 1);
    assert_eq!(steps(&operator, "http"), [RolloutStep::Started, RolloutStep::Registered, RolloutStep::RolledBack]);
}

fn what_cannot_be_tried_is_refused(backend: Backend) {
    let (site, operator, _) = fleet(backend, 0);
    let start = |value: Json, plan: RolloutPlan, code, part: &str| {
        assert_mentions(&refused(operator.start_rollout("http", value, &plan), code).message, &[part]);
    };
    let all = || RolloutPlan::new([100]);
    start(port(81), all(), StoreErrorCode::Conflict, "no instance follows");
    let _instance = Instance::start(&site, json!({}));
    await_instances(&operator, "http", 1);
    start(port(81), all().first_to("ring=0"), StoreErrorCode::Conflict, "has the label");
    start(port(80), all(), StoreErrorCode::SchemaInvalid, "same value");
    start(port(70000), all(), StoreErrorCode::SchemaInvalid, "at most 65535");
    start(port(81), RolloutPlan::new([50, 10]), StoreErrorCode::SchemaInvalid, "must rise");
    let needs_restart = json!({"properties": {"port": {"x-restart": true}}});
    operator.register("http", Registration::new(needs_restart, "HTTP", "")).unwrap();
    start(port(81), all(), StoreErrorCode::SchemaInvalid, "waits for a restart");
    refused(operator.start_rollout("other", 1, &all()), StoreErrorCode::NotRegistered);
    refused(operator.abort_rollout("http"), StoreErrorCode::Conflict);
    assert_eq!(operator.entry("http").unwrap().summary.revision, 2);
}

fn the_command_follows_to_the_end(backend: Backend) {
    let (site, operator, _instances) = fleet(backend, 2);
    let run = |line: &str| {
        let ran = site.command(&Vec::from_iter(line.split(' '))).output().unwrap();
        (ran.status.code().unwrap(), String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap())
    };
    let expect = |line: &str, status, parts: &[&str]| {
        let (found, text) = run(line);
        assert_eq!(found, status, "{line}: {text}");
        assert_mentions(&text, parts);
    };
    expect(
        "set http -p port 81 --rollout 50,100 --bake 0s",
        0,
        &["started: stage 1 of 2 (50%) reaches 1 of 2", "promoted"],
    );
    expect("set http -p port -1 --rollout 50,100 --bake 0s", 1, &["rolled back: web-"]);
    expect("set http -p port 82 --rollout 50 --bake 1h --detach", 0, &["started"]);
    expect("set http -p port 83", 1, &["abort it first"]);
    expect("rollout pause http", 0, &["paused"]);
    expect("rollout status http", 0, &["paused at stage 1 of 1 (50%), which reaches 1 of 2"]);
    expect("rollout abort http", 0, &["aborted"]);
    expect("rollout follow http", 1, &["started", "paused", "aborted"]);
    assert_eq!(get(&operator, "http"), port(81));
}

#[test]
fn an_edit_by_hand_aborts_unless_it_only_kills() {
    let (site, operator, instances) = fleet(Backend::Directory, 1);
    let with_flag = |number: u16| json!({"port": number, "beta": {"default": true}});
    operator.set("http", with_flag(80)).unwrap();
    operator.start_rollout("http", with_flag(81), &RolloutPlan::new([100]).bake(LONG)).unwrap();
    assert!(!site.read("http.yaml").contains("81"));
    let save = |port: u16| {
        site.write("saved", &format!("value: {{port: {port}, beta: {{default: true, killed: true}}}}\n"));
        std::fs::rename(site.file("saved"), site.file("http.yaml")).unwrap();
    };
    save(80);
    eventually("the kill", || instances[0].config.has("http.beta.killed"));
    assert_eq!(instances[0].port(), 81);
    save(82);
    assert_mentions(&await_end(&operator, "http", RolloutState::Aborted).cause, &["edited by hand"]);
    await_ports(&instances, 82, 1);
}
