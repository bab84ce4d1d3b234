//! A YAML or JSON document with `flags`, and with the `attributes` to evaluate each of them for.

#![no_main]

use dagstack_config::{FlagReason, FlagSnapshot, Map, Value};
use dagstack_values::{
    Format,
    flags::FlagSet,
    parse::{Options, parse},
    tree::Node,
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let document = parse(text, Options { format: Format::Yaml, defer_tags: false }).ok().and_then(|parsed| parsed.root);
    let Some(document) = document.as_ref().and_then(|root| root.value.as_map()) else { return };
    let section = document.get("flags").cloned().unwrap_or_default();
    let attributes = document.get("attributes").and_then(Value::as_map).cloned().unwrap_or_default();

    let compiled = FlagSnapshot::from_tree(&section, 1);
    assert_eq!(compiled.is_ok(), FlagSet::faults(&Node::from(section.clone()), &[]).is_empty());
    let (Ok(flags), Some(written)) = (compiled, section.as_map()) else { return };

    let with_each = |change: &dyn Fn(Value) -> Value| {
        let listed = flags.list().map(|(key, definition)| (key, change(definition.into())));
        let section: Map = written.iter().map(|(key, value)| (key, value.clone())).chain(listed).collect();
        FlagSnapshot::from_tree(&section.into(), 1).expect("what `list` gives compiles")
    };
    let relisted = with_each(&|flag| flag);
    let killed = with_each(&|flag| dagstack_config::deep_merge(&flag, &Map::from_iter([("killed", true)]).into()));
    // The clock may tick between two evaluations.
    let is_steady = !text.contains("$now") && !text.contains("$flagd") && !text.contains("var");
    for (key, id) in flags.keys().flat_map(|key| [(key, ""), (key, "c-1")]) {
        let answer = flags.explain(key, id, &attributes).expect("no attribute makes a flag fail").answer;
        let again = relisted.evaluate_with(key, id, &attributes).unwrap();
        assert!(!is_steady || (&again.value, again.rule) == (&answer.value, answer.rule));
        let killed = killed.evaluate_with(key, id, &attributes).unwrap();
        assert!(killed.reason == FlagReason::KillSwitch && killed.value != Some(true.into()));
    }
});
