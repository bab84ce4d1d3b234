//! Cases about flags that are too long to write down. The answers come from a hash of the runner's own.

use std::iter;

use serde_json::{Value as Json, json};

use crate::case::{Case, Expected, Step};
use crate::datum::{Datum, Keys};

const TOPIC: &str = "flag-rollout";
const CUSTOMERS: usize = 100_000;

pub fn cases(seed: u64) -> Vec<Case> {
    vec![listed_customers(), unicode_customers(seed), snapshot_across_a_kill()]
}

fn listed_customers() -> Case {
    let ids: Vec<String> = (0..CUSTOMERS).map(|number| format!("c-{number:07}")).collect();
    assert_eq!(ids.iter().filter(|id| bucket("f", id) < 5000).count(), 49_958, "the runner's own hash is wrong");
    case("half of the listed customers", "flags: {f: {percentage: 50}}", vec![each_enabled("f", 5000, &ids)])
}

fn unicode_customers(seed: u64) -> Case {
    // Multiplied by 100 as floats, the first two fall short of their hundredths and the third passes them.
    const FLAGS: [(&str, u32); 4] = [("f", 29), ("новый.ui", 5801), ("🚩", 7), ("almost", 9999)];
    // UTF-8 of each length, with control characters, combining marks and UTF-16's pairs.
    const LAST_CHARACTERS: [char; 5] = ['\x7f', 'ÿ', '\u{7ff}', '\u{ffff}', char::MAX];
    let mut random = fastrand::Rng::with_seed(seed);
    let mut id = || {
        let (last, length) = (LAST_CHARACTERS[random.usize(..LAST_CHARACTERS.len())], random.usize(1..40));
        iter::repeat_with(|| random.char(..=last)).take(length).collect::<String>()
    };
    let ids: Vec<String> = iter::repeat_with(&mut id).take(CUSTOMERS).collect();
    let lines = FLAGS.map(|(key, share)| format!("  {key}: {{percentage: {}.{:02}}}\n", share / 100, share % 100));
    let steps = FLAGS.map(|(key, hundredths)| each_enabled(key, hundredths, &ids));
    case("Unicode ids at fractional percentages", &format!("flags:\n{}", lines.concat()), steps.into())
}

fn snapshot_across_a_kill() -> Case {
    let evaluate = |from: &str, value, reason, version| {
        let fields = [("value", Datum::Bool(value)), ("reason", Datum::text(reason)), ("version", Datum::Int(version))];
        let request = json!({"op": "evaluate", "from": from, "key": "f", "customer_id": "c-0000000"});
        Step::new(request, Expected::Value(Datum::map(fields), Keys::Subset))
    };
    let snapshot = |name: &str| command(json!({"op": "flag_snapshot", "name": name, "from": "flags"}));
    let mut steps = vec![snapshot("before"), command(json!({"op": "kill", "from": "flags", "key": "f"}))];
    steps.extend(iter::repeat_n(evaluate("before", true, "percentage", 1), 100));
    steps.extend([snapshot("after"), evaluate("after", false, "kill_switch", 2)]);
    case("a snapshot answers alike 100 times after a kill", "flags: {f: {percentage: 50}}", steps)
}

fn case(name: &str, yaml: &str, steps: Vec<Step>) -> Case {
    let load = Step::new(json!({"op": "load", "path": "app-config.yaml", "watch": false}), Expected::LOADS);
    let opening = [load, command(json!({"op": "flags", "name": "flags"}))];
    Case::new(TOPIC, name, opening.into_iter().chain(steps).collect()).with_file("app-config.yaml", yaml)
}

fn command(request: Json) -> Step {
    Step::new(request, Expected::value(Datum::Null))
}

fn each_enabled(key: &str, hundredths: u32, ids: &[String]) -> Step {
    let digits: String = ids.iter().map(|id| if bucket(key, id) < hundredths { '1' } else { '0' }).collect();
    let request = json!({"op": "enabled_each", "from": "flags", "key": key, "customer_ids": ids});
    Step::new(request, Expected::value(Datum::Text(digits)))
}

fn bucket(key: &str, id: &str) -> u32 {
    let mut hash: u64 = 2_166_136_261;
    for byte in format!("{key}\0{id}").bytes() {
        hash = (hash ^ u64::from(byte)) * 16_777_619 % (1 << 32);
    }
    (hash % 10_000) as u32
}
