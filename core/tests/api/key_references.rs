use dagstack_config::{Config, InMemorySource, Result, Value, YamlFileSource, audit::Audit, deep_merge};
use fastrand::Rng;
use serde_json::{Value as Json, json};

/// Wide enough for the top to be kept as edits.
const KEYS: usize = 24;

/// A value for the key with this number. It refers only to lower numbers, so there is no cycle.
fn written(random: &mut Rng, number: usize) -> Json {
    let lower = random.usize(..number.max(1));
    let mut scalar = || match (number, random.usize(..4)) {
        (0, _) | (_, 0) => json!(random.u8(..)),
        (_, 1) => json!(format!("${{ref:k{}.a}}", random.usize(..number))),
        (_, 2) => json!(format!("${{ref:k{}.inner.b}}", random.usize(..number))),
        _ => json!(format!("<${{ref:k{}.a|url}}>", random.usize(..number))),
    };
    match number % 3 {
        2 => json!(format!("${{ref:k{lower}}}")),
        _ => json!({"a": scalar(), "password": scalar(), "inner": {"b": scalar()}}),
    }
}

fn edit(random: &mut Rng) -> (String, Json, Value) {
    let (key, value) = (format!("k{}", random.usize(..KEYS)), json!(random.u8(..)));
    let (path, inside) = match random.usize(..4) {
        0 => ("a", json!({"a": value})),
        1 => ("new", json!({"new": value})),
        2 => ("inner.new", json!({"inner": {"new": value}})),
        _ => ("inner.b", json!({"inner": {"b": value}})),
    };
    (format!("{key}.{path}"), value, json!({key: inside}).into())
}

fn load(layers: &[Value]) -> Result<Config> {
    let sources = layers.iter().map(|tree| InMemorySource::new(tree.clone()).interpolate(true));
    sources.fold(Config::builder(), |builder, source| builder.source(source)).load()
}

fn merged<'a>(edits: impl Iterator<Item = &'a (String, Json, Value)>) -> Value {
    edits.fold(json!({}).into(), |lower, (.., upper)| deep_merge(&lower, upper))
}

#[test]
fn edits_give_what_a_fresh_load_of_the_same_values_does() {
    for seed in 0..20 {
        let mut random = Rng::with_seed(seed);
        let base: Value = (0..KEYS).map(|at| (format!("k{at}"), written(&mut random, at))).collect::<Json>().into();
        let upper: Vec<_> = (0..4).map(|_| edit(&mut random)).collect();
        let upper = merged(upper.iter());
        let live = load(&[base.clone(), upper.clone()]).unwrap();
        let mut edits: Vec<(String, Json, Value)> = Vec::new();
        for step in 0..30 {
            if random.usize(..3) == 0 && !edits.is_empty() {
                let path = edits[random.usize(..edits.len())].0.clone();
                live.reset(&path).unwrap();
                edits.retain(|(edited, ..)| *edited != path);
            } else {
                let next = edit(&mut random);
                live.set(&next.0, next.1.clone()).unwrap();
                edits.push(next);
            }
            let fresh = load(&[base.clone(), upper.clone(), merged(edits.iter())]).unwrap();
            assert_eq!(live.get("").unwrap(), fresh.get("").unwrap(), "{seed}/{step}");
            assert_eq!(live.snapshot().unwrap(), fresh.snapshot().unwrap(), "{seed}/{step}");
        }
    }
}

fn audit(text: &str) -> Audit {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("app.yaml");
    std::fs::write(&path, text).unwrap();
    Config::builder().env([]).source(YamlFileSource::new(path)).audit()
}

#[test]
fn an_audit_finds_broken_references_beside_unset_variables_and_secrets() {
    let audit = audit(
        "db: {host: '${UNSET}', login: '${secret:vault:a/b}'}\nlabels: !!map ${LABELS}\n\
         url: ${ref:db.login|url}@${ref:db.host}/${NAME}/${ref:db.nmae}\nzone: ${ref:labels.zone}\n\
         port: !!int ${ref:db.host}\na: ${ref:b}\nb: ${ref:a}\ncopy: ${ref:db}\ntypo: ${ref:copy.hots}\n",
    );
    let mut errors = audit.findings().iter().filter(|finding| finding.code.as_str() != "env_unresolved");
    let found: Vec<_> = errors.clone().map(|finding| format!("{} {}", finding.code.as_str(), finding.path)).collect();
    assert_eq!(found, ["missing url", "validation_failed a", "missing typo"]);
    let last = errors.next_back().unwrap();
    assert_eq!(last.help.as_deref(), Some("the nearest is 'copy.host'"));
    assert!(last.place.as_ref().is_some_and(|place| !place.label.starts_with("yaml:") && place.line == Some(9)));
    assert_eq!(audit.reader().unwrap().get_string("port").unwrap(), "${UNSET}");
}

#[test]
fn an_audit_judges_a_referred_value_unless_it_is_unknown() {
    let mut audit = audit("a: ${UNSET}\nb: word\nflags: {a: {default: '${ref:a}'}, b: {default: '${ref:b}'}}");
    audit.check_flags("flags");
    let paths: Vec<_> = audit.findings().iter().map(|finding| finding.path.as_str()).collect();
    assert_eq!(paths, ["a", "flags.b.default"]);
}
