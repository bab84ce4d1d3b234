//! Seeded sequences of edits and reloads, against a model that replays the edits on plain JSON.

use std::{collections::BTreeMap, fs::File, io::Write, path::Path, sync::mpsc::channel, time::SystemTime};

use dagstack_config::{Config, InMemorySource, Reason, Value};
use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::support::live::DEADLINE;

const KEYS: [&str; 3] = ["a", "b", "c"];

/// The file looks old, so that a reload need not wait to see whether it is finished.
fn write(path: &Path, text: &str) {
    let mut file = File::create(path).unwrap();
    file.write_all(text.as_bytes()).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
}

/// What the overlay says at one path.
#[derive(Clone, Default)]
struct Entry {
    hides: bool,
    value: Option<Json>,
}

/// Sorted, so that a path comes before those under it.
#[derive(Clone, Default)]
struct Overlay(BTreeMap<Vec<String>, Entry>);

impl Overlay {
    fn reset(&mut self, path: &[String]) {
        self.0.retain(|at, _| !at.starts_with(path));
    }

    fn unset(&mut self, path: &[String]) {
        self.reset(path);
        self.0.insert(path.to_vec(), Entry { hides: true, value: None });
    }

    fn set(&mut self, path: &[String], value: &Json) {
        let hides = self.0.get(path).is_some_and(|entry| entry.hides);
        self.reset(path);
        let own = if value.is_object() { json!({}) } else { value.clone() };
        self.0.insert(path.to_vec(), Entry { hides, value: Some(own) });
        for (key, child) in value.as_object().into_iter().flatten() {
            self.set(&[path, std::slice::from_ref(key)].concat(), child);
        }
    }

    fn over(&self, mut tree: Json) -> Json {
        for (path, entry) in &self.0 {
            let (last, parents) = path.split_last().unwrap();
            let parent = parents.iter().try_fold(&mut tree, |node, key| node.get_mut(key));
            if let Some(map) = parent.and_then(Json::as_object_mut).filter(|_| entry.hides) {
                map.remove(last);
            }
            if let Some(value) = &entry.value {
                merge(&mut tree, &path.iter().rev().fold(value.clone(), |inner, key| json!({key: inner})));
            }
        }
        tree
    }
}

fn merge(lower: &mut Json, upper: &Json) {
    match (lower.as_object_mut(), upper.as_object()) {
        (Some(lower), Some(upper)) => {
            upper.iter().for_each(|(key, value)| merge(lower.entry(key).or_insert(Json::Null), value));
        }
        _ => *lower = upper.clone(),
    }
}

/// Everything but maps, by path.
fn leaves(prefix: &str, tree: &Json) -> BTreeMap<String, Json> {
    match tree.as_object() {
        Some(map) => {
            map.iter().flat_map(|(key, child)| leaves(format!("{prefix}.{key}").trim_matches('.'), child)).collect()
        }
        None => [(prefix.to_owned(), tree.clone())].into(),
    }
}

fn random_map(rng: &mut Rng, depth: u32) -> Json {
    let keys: Vec<&str> = KEYS.into_iter().filter(|_| rng.bool()).collect();
    keys.into_iter().map(|key| (key, random_value(rng, depth))).collect()
}

fn random_value(rng: &mut Rng, depth: u32) -> Json {
    match rng.u8(..if depth == 0 { 3 } else { 7 }) {
        0 | 1 => json!(rng.u8(..3)),
        2 => json!([rng.u8(..2)]),
        _ => random_map(rng, depth - 1),
    }
}

fn plain(value: &Value) -> Json {
    serde_json::to_value(value).unwrap()
}

fn run(seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let folder = tempfile::tempdir().unwrap();
    let files = ["base.json", "upper.json"].map(|name| folder.path().join(name));
    let mut layers = [random_map(rng, 2), random_map(rng, 2)];
    files.iter().zip(&layers).for_each(|(file, layer)| write(file, &layer.to_string()));
    let config = Config::builder().watch(false).paths(&files).load().unwrap();
    let (sender, heard) = channel();
    config.on_change("", move |event| sender.send(event.clone()).unwrap()).unwrap();

    let expected = |layers: &[Json; 2], overlay: &Overlay| {
        let mut tree = layers[0].clone();
        merge(&mut tree, &layers[1]);
        overlay.over(tree)
    };
    let mut overlay = Overlay::default();
    let mut history = vec![(config.view(), expected(&layers, &overlay))];
    let mut advance = |tree: Json| {
        assert_eq!(plain(&config.get("").unwrap()), tree, "seed {seed}");
        if tree != history.last().unwrap().1 {
            history.push((config.view(), tree));
        }
        assert_eq!(config.version(), history.len() as u64, "seed {seed}");
    };
    for _ in 0..40 {
        let path: Vec<String> = (0..rng.usize(1..=3)).map(|_| KEYS[rng.usize(..KEYS.len())].into()).collect();
        let text = path.join(".");
        let (value, at) = (random_value(rng, 2), rng.usize(..2));
        match rng.u8(..8) {
            0 | 1 => match config.set(&text, value.clone()) {
                Ok(()) => overlay.set(&path, &value),
                Err(error) => {
                    let tree = expected(&layers, &overlay);
                    let is_list =
                        |length| tree.pointer(&format!("/{}", path[..length].join("/"))).is_some_and(Json::is_array);
                    assert!((1..path.len()).any(is_list), "seed {seed}: {error}");
                }
            },
            2 => {
                config.unset(&text).unwrap();
                overlay.unset(&path);
            }
            3 | 4 => {
                config.reset(&text).unwrap();
                overlay.reset(&path);
            }
            5 => {
                let _held = config.override_with([(path[0].clone(), value.clone())]).unwrap();
                let mut scoped = overlay.clone();
                scoped.set(&path[..1], &value);
                advance(expected(&layers, &scoped));
            }
            6 => {
                layers[at] = random_map(rng, 2);
                write(&files[at], &layers[at].to_string());
                config.reload().unwrap();
            }
            _ => {
                write(&files[at], "{");
                assert_eq!(config.reload().unwrap_err().reason(), Reason::ReloadRejected);
                write(&files[at], &layers[at].to_string());
            }
        }
        advance(expected(&layers, &overlay));
    }

    // The events alone must lead from the first tree to the last, and every view must have stayed as it was.
    config.set("end", true).unwrap();
    let mut replayed = leaves("", &history[0].1);
    for event in
        std::iter::repeat_with(|| heard.recv_timeout(DEADLINE).unwrap()).take_while(|event| event.path != "end")
    {
        let [old, new] = [event.old_value, event.new_value]
            .map(|value| value.as_ref().map(plain).filter(|value| !value.is_object()));
        assert_eq!(replayed.remove(&event.path), old, "seed {seed}");
        replayed.extend(new.map(|new| (event.path, new)));
    }
    assert_eq!(replayed, leaves("", &history.last().unwrap().1), "seed {seed}");
    history.iter().for_each(|(view, tree)| assert_eq!(&plain(&view.get("").unwrap()), tree, "seed {seed}"));
}

#[test]
fn edits_and_reloads_agree_with_the_model() {
    (0..100).for_each(run);
}

#[test]
fn overrides_that_end_in_any_order_leave_the_others_in_force() {
    for seed in 0..100 {
        let rng = &mut Rng::with_seed(seed);
        let config = Config::builder().source(InMemorySource::new(json!({}))).load().unwrap();
        let mut held = Vec::new();
        for step in 0..40 {
            if held.is_empty() || rng.u8(..5) < 3 {
                let mut edit = |_| {
                    let path: Vec<String> = (0..rng.usize(1..=3)).map(|_| KEYS[rng.usize(..2)].into()).collect();
                    (path, if rng.bool() { json!(step) } else { json!({KEYS[rng.usize(..3)]: step}) })
                };
                let edits: Vec<_> = (0..1 + step % 2).map(&mut edit).collect();
                let values = edits.iter().map(|(path, value)| (path.join("."), value.clone()));
                held.push((config.override_with(values).unwrap(), edits));
            } else {
                drop(held.remove(rng.usize(..held.len())));
            }
            let mut overlay = Overlay::default();
            held.iter().flat_map(|(_, edits)| edits).for_each(|(path, value)| overlay.set(path, value));
            assert_eq!(plain(&config.get("").unwrap()), overlay.over(json!({})), "seed {seed}");
        }
    }
}
