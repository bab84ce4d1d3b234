//! Properties of a rollout.

use std::{
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    thread,
};

use dagstack_config::{
    Config, FlagDefinition, FlagSnapshot, Flags, InMemorySource, Map, Value, check_rollback, flag_bucket,
};
use serde_json::json;

fn no_flags() -> Flags {
    Config::builder().source(InMemorySource::new(json!({}))).load().unwrap().flags("flags").unwrap()
}

fn share(hundredths: u32) -> FlagDefinition {
    FlagDefinition { percentage: f64::from(hundredths) / 100.0, ..FlagDefinition::default() }
}

#[test]
fn raising_a_percentage_never_drops_a_customer() {
    let (mut random, flags) = (fastrand::Rng::with_seed(8), no_flags());
    for _ in 0..20 {
        let mut text = || (0..random.usize(1..12)).map(|_| random.char(..)).collect::<String>();
        let (key, ids) = (text(), (0..500).map(|_| text()).collect::<Vec<_>>());
        let mut shares: Vec<u32> = (0..30).map(|_| random.u32(..10_000)).chain([0, 10_000]).collect();
        shares.sort_unstable();
        let mut enabled = vec![false; ids.len()];
        for hundredths in shares {
            flags.set(&key, share(hundredths)).unwrap();
            for (id, was_enabled) in ids.iter().zip(&mut enabled) {
                let is_enabled = flags.enabled(&key, id).unwrap();
                assert!(is_enabled || !*was_enabled, "{key:?} drops {id:?} at {hundredths}");
                *was_enabled = is_enabled;
            }
        }
        assert!(enabled.iter().all(|is_enabled| *is_enabled));
    }
}

#[test]
fn every_percentage_with_two_decimals_takes_in_exactly_its_buckets() {
    let mut in_bucket = vec![String::new(); 10_000];
    (0..300_000).map(|n| format!("c{n}")).for_each(|id| in_bucket[flag_bucket("f", &id) as usize].clone_from(&id));
    let flags = no_flags();
    for hundredths in 1..10_000 {
        flags.set("f", share(hundredths)).unwrap();
        let edge = [hundredths - 1, hundredths].map(|bucket| flags.enabled("f", &in_bucket[bucket as usize]).unwrap());
        assert_eq!(edge, [true, false], "at {hundredths}");
    }
}

#[test]
fn a_value_and_its_version_belong_together_while_a_flag_flips() {
    let (flags, is_done) = (no_flags(), AtomicBool::new(false));
    flags.set("f", share(10_000)).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            (0..2000).for_each(|n| flags.kill("f", n % 2 == 0).unwrap());
            is_done.store(true, SeqCst);
        });
        while !is_done.load(SeqCst) {
            let evaluation = flags.evaluate("f", "c").unwrap();
            assert_eq!(evaluation.value, evaluation.version.is_multiple_of(2));
        }
    });
}

#[test]
fn the_rollback_check_streams() {
    let old_reader = |n: &u64| if n % 1000 == 999 { Err("unreadable") } else { Ok(()) };
    let found = check_rollback(0.., old_reader, |n| Some(format!("r{n}"))).nth(1).unwrap();
    assert_eq!((found.index, found.id.as_deref(), found.detail.as_str()), (1999, Some("r1999"), "unreadable"));
}

#[test]
fn a_changed_path_is_named_by_its_flag_and_a_segment_by_those_that_may_use_it() {
    let tree = serde_json::json!({"flags": {"$segments": {"eu": []}, "plain": {}, "ruled": {"rules": []}}});
    let config = Config::builder().source(InMemorySource::new(Value::from(tree))).load().unwrap();
    for (section, path, key) in [
        ("flags", "flags.new_ui.percentage", "new_ui"),
        ("flags", r"flags.new\.ui", "new.ui"),
        ("", "new_ui.killed", "new_ui"),
        ("flags", "flags", "flags"),
        ("flags", "flags[0]", "flags[0]"),
        ("flags", "flagship.name", "flagship.name"),
        ("flags", "flags.$segments.eu", "ruled"),
        ("flags", "$evaluators.staff.var", "ruled"),
    ] {
        assert_eq!(dagstack_config::host::changed_keys(&config.view(), section, vec![path.into()]), [key]);
    }
}

#[test]
fn an_explanation_says_why_each_earlier_rule_did_not_match() {
    let rules = serde_json::json!([
        {"when": {"plan": "pro"}, "serve": true},
        {"when": {"$segment": "eu"}, "serve": true},
        {"when": {"seats": {"gt": 5}}, "serve": true},
        {"split": {"on": 100}, "by": "team"},
        {"split": {"on": 100}, "by": "plan"},
    ]);
    let section = serde_json::json!({"$segments": {"eu": [{"country": "DE"}]}, "f": {"rules": rules}});
    let flags = FlagSnapshot::from_tree(&section.into(), 1).unwrap();
    let explained = flags.explain("f", "c", &Map::from_iter([("plan", "free"), ("seats", "9")])).unwrap();
    let skipped = [
        "'plan' does not match",
        "in the segment 'eu', 'country' is missing",
        "'seats' is a string that the test cannot read",
        "the split needs 'team' as a string or an integer",
    ];
    assert_eq!(explained.skipped_rules, skipped);
    assert_eq!(explained.missing_attributes, ["country", "team"]);
    assert_eq!((explained.answer.rule, explained.bucket), (Some(4), Some(flag_bucket("f", "free"))));
}

#[test]
fn a_variant_whose_share_alone_grows_keeps_its_customers() {
    let mut random = fastrand::Rng::with_seed(7);
    let split = |[a, b, c]: [u32; 3]| {
        let rules = serde_json::json!([{"split": {"c": c, "a": a, "b": b}}]);
        let flag = serde_json::json!({"f": {"variants": {"a": 0, "b": 1, "c": 2}, "default": "a", "rules": rules}});
        FlagSnapshot::from_tree(&flag.into(), 1).unwrap()
    };
    for grown in (0..3).cycle().take(30) {
        let (a, b) = (random.u32(..=50), random.u32(..=50));
        let before = [a, b, 100 - a - b];
        let mut after = before.map(|share| random.u32(..=share));
        after[grown] += 100 - after.iter().sum::<u32>();
        let (before, after) = (split(before), split(after));
        for id in (0..200).map(|number| format!("c-{number}")) {
            let has = |flags: &FlagSnapshot| flags.value::<i64>("f", &id, &Map::default()).unwrap() == grown as i64;
            assert!(has(&after) || !has(&before), "{id}");
        }
    }
}
