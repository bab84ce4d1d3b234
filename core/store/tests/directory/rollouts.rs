//! How a rollout is stored. `fixtures/store-1-rollout` has one that is paused at its first stage; it is never
//! rewritten, and every version must open it and put each instance on the same side.

use std::{path::Path, process::Command};

use dagstack_config::store::{RolloutPlan, RolloutState};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::site::*;

/// All that release 1.0 reads of a record. It passes over any other field, and fails on any other action.
#[derive(Deserialize)]
struct ReleasedRecord {
    revision: u64,
    action: String,
    value: Json,
}

fn paused() -> Site {
    let (site, from) = (Site::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/store-1-rollout"));
    assert!(Command::new("cp").arg("-R").arg(from).arg(site.home.path().join("config")).status().unwrap().success());
    site
}

fn record(site: &Site, revision: u64) -> Json {
    serde_json::from_str(&site.read(&format!(".store/entries/http/{revision}.json"))).unwrap()
}

#[test]
fn a_stored_rollout_opens_with_the_same_sides() {
    let site = paused();
    let reader = |number| site.open_with(json!({"instance_name": format!("web-{number}")}));
    let on_old_side: Vec<u32> = (0..70).filter(|number| get(&reader(*number), "http") == port(80)).collect();
    assert_eq!(on_old_side, [20, 32, 46, 57]);

    let store = site.open();
    assert_eq!(store.rollout("http").unwrap().unwrap().state, RolloutState::Paused);
    store.promote_rollout("http").unwrap();
    assert!(site.read("http.yaml").contains("port: 81"));
}

#[test]
fn to_a_release_without_rollouts_each_step_is_a_set_of_the_old_value() {
    let site = Site::new();
    let store = site.open();
    store.register("http", http().seed(port(80))).unwrap();
    let (_heard, file) = (Heard::of(&store, Some("http"), &[]), site.read("http.yaml"));
    eventually("the instance", || store.instances("http").unwrap().len() == 1);
    store.start_rollout("http", port(81), &RolloutPlan::new([100]).bake(PATIENCE * 60)).unwrap();
    store.pause_rollout("http").unwrap();
    assert_eq!(store.abort_rollout("http"), Ok(4));
    for revision in 2..=4 {
        let released = ReleasedRecord::deserialize(record(&site, revision)).unwrap();
        assert_eq!((released.revision, &*released.action, released.value), (revision, "set", port(80)));
    }
    assert_eq!((site.read("http.yaml"), site.read(".store/format")), (file, "1\n".into()));
}

#[test]
fn a_write_by_a_release_without_rollouts_aborts_it() {
    let site = paused();
    let mut written = record(&site, 1);
    for (field, value) in [("revision", json!(4)), ("action", json!("set")), ("by", json!("old")), ("value", port(82))]
    {
        written[field] = value;
    }
    site.write(".store/entries/http/4.json", &written.to_string());
    site.write("http.yaml", &site.read("http.yaml").replace("80", "82"));

    let store = site.open();
    let ended = store.history("http", false).unwrap().pop().unwrap().rollout.unwrap();
    assert_eq!(ended.state, RolloutState::Aborted);
    assert_mentions(&ended.cause, &["old wrote the entry"]);
    assert_eq!(store.set("http", port(83)), Ok(5));
}
