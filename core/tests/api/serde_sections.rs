use std::{collections::BTreeMap, net::SocketAddr, num::NonZeroU8, time::Duration};

use dagstack_config::{Error, Reason};
use serde::Deserialize;

use crate::support::{load, load_named};

fn paths(error: &Error) -> Vec<&str> {
    error.problems().iter().map(|problem| problem.path.as_str()).collect()
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Backend {
    Memory,
    Disk { size: u32 },
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
struct Service {
    listen: SocketAddr,
    workers: NonZeroU8,
    timeout: Duration,
    backends: Vec<Backend>,
    pair: (bool, f32),
    pages: BTreeMap<u16, String>,
}

#[test]
fn strings_convert_at_any_depth() {
    let yaml = "listen: 127.0.0.1:80\nworkers: '4'\ntimeout: 1m\nbackends: [memory, {disk: {size: '9'}}]\n\
                pair: ['yes', '0.5']\npages: {404: gone}\n";
    let expected = Service {
        listen: "127.0.0.1:80".parse().unwrap(),
        workers: NonZeroU8::new(4).unwrap(),
        timeout: Duration::from_secs(60),
        backends: vec![Backend::Memory, Backend::Disk { size: 9 }],
        pair: (true, 0.5),
        pages: [(404, "gone".into())].into(),
    };
    assert_eq!(load(yaml).unwrap().get_section::<Service>("").unwrap(), expected);
}

#[test]
fn every_failing_field_is_listed_even_past_a_type_with_no_placeholder() {
    let yaml = "s:\n  listen: nowhere\n  workers: 0\n  extra: 1\n  backends: [tape, memory, {disk: {size: -1}}]\n  \
                pair: [maybe, x]\n  pages: {x: a, 1: 2}\n";
    let error = load(yaml).unwrap().get_section::<Service>("s").unwrap_err();
    let expected = [
        "s.listen",
        "s.workers",
        "s.extra",
        "s.backends[0]",
        "s.backends[2].disk.size",
        "s.pair[0]",
        "s.pair[1]",
        "s.pages.x",
        "s.pages.1",
    ];
    assert_eq!(paths(&error)[..expected.len()], expected);
    assert_eq!((error.reason(), error.line()), (Reason::ValidationFailed, Some(2)));
}

#[test]
fn every_absent_field_is_listed_and_a_misspelling_is_pointed_out() {
    #[derive(Debug, Deserialize)]
    #[allow(dead_code)]
    struct Pool {
        pool_size: u32,
        host: String,
        backend: Backend,
    }
    let error = load("db: {pool_sise: 1}").unwrap().get_section::<Pool>("db").unwrap_err();
    assert_eq!(paths(&error), ["db.backend", "db.host", "db.pool_size"]);
    assert!(error.details().contains("is 'pool_sise' a misspelling"), "{error}");
}

#[test]
fn a_types_own_message_cannot_show_a_substituted_value() {
    #[derive(Debug, Deserialize)]
    #[serde(try_from = "String")]
    struct Loud;
    impl TryFrom<String> for Loud {
        type Error = String;
        fn try_from(text: String) -> Result<Loud, String> {
            Err(format!("{text:?} and {text} are no good"))
        }
    }
    let config = load_named("app.yaml", "a: ${X}", &[("X", "two\n\"lines\"")]).unwrap();
    let error = config.get_section::<Loud>("a").unwrap_err();
    assert!(error.details().ends_with("\"[MASKED]\" and [MASKED] are no good"), "{error}");
}
