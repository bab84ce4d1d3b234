//! Each work prepares itself, and gives a function that takes a number of steps.

use std::{fs, hint::black_box, os::unix::fs::FileExt, sync::mpsc, thread};

use dagstack_config::Config;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::libraries::Library;

type Files = &'static [String];
pub type Answer = Box<dyn Fn() -> Value>;
pub type Run = Box<dyn FnMut(u64) -> Answer>;

const CHANGED_PATH: &str = "server.workers";
const FIRST_REVISION: i64 = 1_000_001;

#[derive(Deserialize, Serialize)]
struct Database {
    host: String,
    port: u16,
    name: String,
    user: String,
    region: String,
    pool_size: u32,
    max_overflow: u32,
    retries: u32,
    timeout: f64,
    tls: bool,
}

pub fn common<L: Library>(work: &str, files: Files) -> Run {
    if work == "load" {
        return repeat(|| L::load(files), L::tree);
    }
    let mut config = L::load(files);
    match work {
        "read" => repeat(move || read_constants(&config), as_json),
        "read-parallel" => Box::new(move |steps| {
            let run = || last_of(steps, || read_constants(&config));
            let total = thread::scope(|scope| {
                scope.spawn(run);
                run()
            });
            Box::new(move || json!(total))
        }),
        "read-varied" => {
            let paths = paths();
            repeat(move || paths.iter().map(|path| config.read(path)).sum::<i64>(), as_json)
        }
        "read-joined" => {
            let halves: Vec<_> = paths().leak().iter().map(|path| path.rsplit_once('.').unwrap()).collect();
            let step = move || halves.iter().map(|&(parent, key)| config.read(&[parent, key].join("."))).sum::<i64>();
            repeat(step, as_json)
        }
        "section" => repeat(move || config.section::<Database>("database"), as_json),
        "reload" => {
            let offset = before_revision(files).len() as u64;
            each_revision(move |revision| {
                let layer = fs::File::options().write(true).open(files.last().unwrap()).unwrap();
                layer.write_all_at(revision.to_string().as_bytes(), offset).unwrap();
                drop(layer);
                config.reload(files);
                config.read(CHANGED_PATH) == revision
            })
        }
        _ => panic!("no work is named {work}"),
    }
}

pub fn ours(work: &str, files: Files) -> Run {
    match work {
        "view" => {
            let config = <Config as Library>::load(files);
            let step = move || {
                (0..3).for_each(|_| drop(black_box(config.view())));
                config.view()
            };
            repeat(step, |view| json!(view.get_int("database.pool_size").unwrap()))
        }
        "read-string" => {
            let config = <Config as Library>::load(files);
            repeat(move || config.get_string("database.user").unwrap(), as_json)
        }
        "notify" => saving(Library::load(files), files),
        "read-watched" => {
            let config = <Config as Library>::load(files);
            let mut save = saving(config.clone(), files);
            drop(save(1));
            let step = move || {
                let _subscribed = &save;
                read_constants(&config)
            };
            repeat(step, as_json)
        }
        _ => common::<Config>(work, files),
    }
}

/// The least that a load can do with this parser.
pub fn events(files: Files) -> Run {
    let count = |file| {
        let text = fs::read_to_string(file).unwrap();
        granit_parser::Parser::new_from_str(&text).fold(0, |count, event| {
            assert!(black_box(&event).is_ok());
            count + 1
        })
    };
    repeat(move || files.iter().map(count).sum::<u64>(), as_json)
}

fn repeat<T: 'static>(mut step: impl FnMut() -> T + 'static, show: fn(&T) -> Value) -> Run {
    Box::new(move |steps| {
        let last = last_of(steps, &mut step);
        Box::new(move || show(&last))
    })
}

fn last_of<T>(steps: u64, mut step: impl FnMut() -> T) -> T {
    (1..steps).for_each(|_| drop(black_box(step())));
    step()
}

fn as_json(value: &impl Serialize) -> Value {
    json!(value)
}

fn read_constants(config: &impl Library) -> i64 {
    config.read("database.port")
        + config.read("database.pool_size")
        + config.read("server.http.port")
        + config.read("server.http.limits.connections")
}

fn paths() -> Vec<String> {
    fs::read_to_string("paths.txt").unwrap().lines().map(String::from).collect()
}

fn before_revision(files: Files) -> String {
    let text = fs::read_to_string(files.last().unwrap()).unwrap();
    text.trim_end().trim_end_matches(|digit: char| digit.is_ascii_digit()).into()
}

/// `change` writes a revision, and says whether it was then seen.
fn each_revision(mut change: impl FnMut(i64) -> bool + 'static) -> Run {
    let (mut revisions, mut seen) = (FIRST_REVISION.., true);
    let step = move || {
        seen &= change(revisions.next().unwrap());
        seen
    };
    repeat(step, as_json)
}

fn saving(config: Config, files: Files) -> Run {
    let (tell, heard) = mpsc::channel();
    let subscription = config.on_change(CHANGED_PATH, move |event| drop(tell.send(event.new_value.clone()))).unwrap();
    let head = before_revision(files);
    each_revision(move |revision| {
        let _subscribed = &subscription;
        fs::write(files.last().unwrap(), format!("{head}{revision}\n")).unwrap();
        heard.recv().unwrap() == Some(revision.into()) && config.read(CHANGED_PATH) == revision
    })
}
