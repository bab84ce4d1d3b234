//! The benchmark's Rust worker, as bench/README.md describes.

mod calls;
mod libraries;
mod works;

use std::{env, io, time::Instant};

use serde_json::json;

fn main() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [adapter, work, files @ ..] = &*arguments.leak() else { panic!("expected a library, a work and files") };
    let prepare = |work: &str| match adapter.as_str() {
        "ours" => work.strip_prefix("call:").map_or_else(|| works::ours(work, files), calls::prepare),
        "config" => works::common::<config::Config>(work, files),
        "figment" => works::common::<figment::Figment>(work, files),
        "parser" => works::events(files),
        _ => panic!("no library is named {adapter}"),
    };
    let mut run = prepare(work);
    println!("{{}}");
    let mut answer = None;
    for request in io::stdin().lines().map(Result::unwrap) {
        let reply = match request.split_once(' ') {
            Some(("run", steps)) => {
                let began = Instant::now();
                drop(answer.take());
                answer = Some(run(steps.parse().unwrap()));
                json!({"ns": began.elapsed().as_nanos() as u64})
            }
            Some(("work", work)) => {
                answer = None;
                run = prepare(work);
                json!({})
            }
            _ if request == "answer" => answer.as_ref().expect("a run comes first")(),
            _ => json!({}),
        };
        println!("{reply}");
    }
}
