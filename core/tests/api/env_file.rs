//! `.env` files: seeded properties of their syntax, and what only a Rust program can see.

use dagstack_config::{Config, InMemorySource, Reason, audit::Code};
use dagstack_values::{
    layer::Origin,
    local::env_file::{EnvFile, EnvFiles},
    parse::dotenv::quote,
};
use fastrand::Rng;
use serde_json::json;

const FRAGMENTS: &[&str] = &[
    "canary", "A", "=", " ", "\t", "\n", "\r\n", "\r", "#", " #", "'", "\"", "`", "\\", "\\n", "$", "$$", "${", "}",
    "${A}", "{", ":", "export ", "é", "\u{a0}", "\u{feff}",
];

fn text(rng: &mut Rng, longest: usize) -> String {
    (0..rng.usize(..longest)).map(|_| FRAGMENTS[rng.usize(..FRAGMENTS.len())]).collect()
}

fn parse(text: &str) -> EnvFile {
    EnvFile::parse(&Origin::named(".env"), text, &EnvFiles::default(), &[("A", "process")])
}

#[test]
fn any_value_comes_back_from_its_quoted_form_and_touches_no_other_line() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..2000 {
        let values = [(); 3].map(|()| text(&mut rng, 8));
        let line = |(name, value): (&&str, &String)| {
            let [lead, equals, tail] =
                [["", "export "], ["=", " = "], ["\n", " # it's \"so\"\r\n\n"]].map(|forms| forms[rng.usize(..2)]);
            format!("{lead}{name}{equals}{}{tail}", quote(value))
        };
        let written: String = ["X", "Y", "Z"].iter().zip(&values).map(line).collect();
        let file = parse(&written);
        assert_eq!(file.error, None, "{written:?}");
        let expected: Vec<_> = ["X", "Y", "Z"].into_iter().zip(values.iter().map(String::as_str)).collect();
        assert_eq!(EnvFiles(vec![file.into()]).variables(), expected, "{written:?}");
    }
}

#[test]
fn an_error_or_a_warning_has_a_line_and_quotes_no_value() {
    let mut rng = Rng::with_seed(2);
    let mut errors = 0;
    for _ in 0..4000 {
        let written = format!("X={}", text(&mut rng, 10));
        // What is in braces before any colon, or before an equals sign, is the name of a variable, which messages give.
        let is_a_name = |rest: &str| rest.split([':', '}']).next().is_some_and(|name| name.contains("canary"));
        let may_be_named = written.split("${").skip(1).any(is_a_name);
        if let Some(error) = parse(&written).error {
            errors += 1;
            assert!(error.line().is_some(), "{written:?}: {error}");
            assert!(may_be_named || !format!("{error:?}").contains("canary"), "{written:?}: {error}");
        }
        for doubt in EnvFile::doubts(&Origin::named(".env"), &written) {
            assert!(doubt.help.is_some() && !doubt.message.contains("canary"), "{written:?}: {doubt}");
        }
    }
    assert!(errors > 1000, "{errors}");
}

#[test]
fn the_process_keeps_its_own_variables() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(".env");
    std::fs::write(&path, "ONLY_IN_THE_ENV_FILE=1\n").unwrap();
    let source = InMemorySource::new(json!({"a": "${ONLY_IN_THE_ENV_FILE}"})).interpolate(true);
    let config = Config::builder().env_file(path).source(source).load().unwrap();
    assert_eq!(config.get_int("a").unwrap(), 1);
    assert_eq!(std::env::var_os("ONLY_IN_THE_ENV_FILE"), None);
}

#[test]
fn an_audit_sees_the_variables_and_warns_of_lines_that_readers_differ_on() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(".env");
    let audit = |text: &str| {
        std::fs::write(&path, text).unwrap();
        let source = InMemorySource::new(json!({"a": "${A}"})).interpolate(true);
        let audit = Config::builder().env([("UNUSED", "")]).env_file(&path).source(source).audit();
        audit.findings().iter().map(|it| (it.code, it.place.as_ref().and_then(|at| at.line))).collect::<Vec<_>>()
    };
    assert_eq!(audit("A=1 # c\nB=\"x\\n#\"\nC='a#b $x'\nD=${A}\nE=C:\\dir\nF=5$\n"), []);
    for value in ["a#b", "pa$WORD1", "a$$b", "\"a\\tb\"", "'${A}'", "'a\\\\b'", "`x`", "“x”", "x\u{a0}"] {
        let found = audit(&format!("A=1\nB={value}\n"));
        assert_eq!(
            found.iter().map(|(code, line)| (code.as_str(), *line)).collect::<Vec<_>>(),
            [("ambiguous_env_line", Some(2))],
            "{value}"
        );
    }
    assert_eq!(audit("A=1\nB: 2\n"), [(Code::Error(Reason::ParseError), Some(2))]);
}
