use dagstack_config::{
    Config, InMemorySource, YamlFileSource,
    audit::{Audit, VariableKind},
    inspect::Secrets,
};

fn audit(layers: &[&str]) -> Audit {
    let folder = tempfile::tempdir().unwrap();
    let mut builder = Config::builder().env([("WORD", "word")]);
    for (at, text) in layers.iter().enumerate() {
        let path = folder.path().join(format!("{at}.yaml"));
        std::fs::write(&path, text).unwrap();
        builder = builder.source(YamlFileSource::new(path));
    }
    builder.audit()
}

fn found(layers: &[&str]) -> Vec<String> {
    audit(layers).findings().iter().map(|finding| format!("{} {}", finding.code.as_str(), finding.path)).collect()
}

fn resembles(known: &str, new: &str) -> bool {
    !found(&[&format!("{known}: 1"), &format!("{new}: 1")]).is_empty()
}

#[test]
fn no_fault_hides_another() {
    let layers = ["a: ${A:b}\nb: !!int ${WORD}\nc: ${UNSET}\nd: ${}", "a: [", "e: &e ${UNSET}\nf: *e"];
    let expected =
        ["parse_error a", "parse_error b", "env_unresolved c", "parse_error d", "parse_error ", "env_unresolved e"];
    assert_eq!(found(&layers), expected);
    assert!(audit(&layers).reader().is_none());
}

#[test]
fn a_reference_stands_in_for_an_unknown_value() {
    let reader = audit(&["a: $$${UNSET:?why}/${WORD}/${B:-b}\nb: ${secret:vault:a/b:-hunter2}"]).reader().unwrap();
    assert_eq!(reader.get_string("a").unwrap(), "$${UNSET}/word/b");
    assert_eq!(reader.get_string("b").unwrap(), "${secret:vault:a/b}");
}

#[test]
fn a_tree_in_memory_has_secret_references_and_no_variables() {
    let tree = serde_json::json!({"a": "${UNSET} $$", "b": "${secret:vault:a/b:-hunter2}"});
    let audit = Config::builder().source(InMemorySource::new(tree)).env([]).audit();
    assert_eq!((audit.findings().len(), audit.variables(Secrets::Masked).len()), (0, 1));
    let expected = serde_json::json!({"a": "${UNSET} $$", "b": "${secret:vault:a/b}"});
    assert_eq!(audit.reader().unwrap().get("").unwrap(), expected.into());
}

#[test]
fn slips_resemble_the_key_and_new_keys_do_not() {
    let slips = "pool_size pool_sise, pool_size poolSize, pool_size pol_sise, port prot, host hst, host Host, \
        database databse, connection_timeout conection_timout, timeout timeouts, max_size mix_size";
    let new = "port host, host post, min_size max_size, replica1 replica2, us-east-1 us-west-1, http https, \
        github gitlab, ingress egress, client_id client_ip, url uri, enabled disabled, http_port https_port";
    for (pairs, expected) in [(slips, true), (new, false)] {
        for (known, key) in pairs.split(", ").map(|pair| pair.split_once(' ').unwrap()) {
            assert_eq!(resembles(known, key), expected, "{known} and {key}");
        }
    }
}

#[test]
fn a_slip_is_found_in_a_wide_map_at_either_end_of_the_key() {
    let mut rng = fastrand::Rng::with_seed(1);
    let wide: String = (0..5000).map(|_| (0..12).map(|_| rng.lowercase()).collect::<String>() + ": 1\n").collect();
    let found = found(&[&(wide + "pool_size: 1"), "bool_size: 1\npool_sizr: 1"]);
    assert_eq!(found, ["misspelt_key bool_size", "misspelt_key pool_sizr"]);
}

#[test]
fn a_dotted_key_is_a_mistake_only_if_it_spells_a_path() {
    let layers = ["db: {port: 1}\nlabels: {app: a}", "db.port: 2\nlabels: {app.kubernetes.io/name: a}"];
    assert_eq!(found(&layers), ["validation_failed db\\.port"]);
    assert_eq!(found(&["db: {port: 1}\ndb.port: 2"]), ["dotted_key db\\.port"]);
}

#[test]
fn a_map_may_be_removed_but_not_replaced() {
    let base = "a: {x: 1}\nb: {x: 1}\nc: {x: 1}\nd: {x: 1}\ne: {}";
    let found = found(&[base, "a: off\nb: null\nc:\nd: !!map ${UNSET}\ne: 1"]);
    assert_eq!(found, ["map_replaced a", "env_unresolved d"]);
}

#[test]
fn only_a_likely_secret_is_a_literal_one() {
    let harmless = "credentials: true\ntlsKey: /etc/tls.pem\nsecretName: db\npassword_min_length: 8\n\
        partition_key: id\ntoken: ''\napi_key: ${WORD}\npw:\nexistingSecretKey: url\ntoken_ttl: 30";
    assert_eq!(found(&[harmless]), [""; 0]);
    let found = found(&["password: 1234\nclientSecret: /aB3x\napi_keys: [abc]"]);
    assert_eq!(found, ["literal_secret password", "literal_secret clientSecret", "literal_secret api_keys[0]"]);
}

#[test]
fn a_literal_secret_is_found_by_whatever_names_it() {
    let found = found(&["db_pass: a\njwt: {key: b}\nenv: [{name: DB_PASSWORD, value: c}]\nargs: [--token, d]"]);
    assert_eq!(found, ["db_pass", "jwt.key", "env[0].value", "args[1]"].map(|path| format!("literal_secret {path}")));
}

#[test]
fn a_reference_in_a_default_is_text() {
    assert_eq!(found(&["a: ${A:-${B}}\nb: ${A:-$1}"]), ["nested_reference a"]);
}

#[test]
fn variables_are_listed_with_their_secret_defaults_masked() {
    let audit = audit(&["a: ${WORD}\npassword: ${P:-one}\nb: ${API_TOKEN:-two}\nc: db://u:${Q:-three}@${H:-host}\n\
        d: ${URL:-db://u:four@h}\ne: ${secret:vault:a::-b#c:-five}\nf: ${P:-one}"]);
    let defaults = |secrets| -> Vec<String> {
        let uses = audit.variables(secrets).into_iter().flat_map(|variable| variable.uses);
        uses.filter_map(|used| used.default).collect()
    };
    let hidden = "[MASKED]";
    assert_eq!(defaults(Secrets::Masked), [hidden, hidden, hidden, hidden, "host", hidden, hidden]);
    assert_eq!(defaults(Secrets::Revealed), ["one", "one", "two", "three", "host", "db://u:four@h", "five"]);

    let variables = audit.variables(Secrets::Masked);
    assert_eq!(variables[0].kind, VariableKind::Environment { is_set: true });
    assert_eq!((variables[6].name.as_str(), variables[6].kind), ("secret:vault:a:-b#c", VariableKind::Secret));
}
