//! PgBouncer gives one SQLSTATE to refusals and outages alike. Only an outage may load the cache.

use std::net::TcpStream;

use serde_json::{Value, json};
use server_tests::{
    Access, Mode, Store, eventually,
    pgbouncer::{PgBouncer, Pooled},
    postgres::Postgres,
    suite,
    suite::{builder, unavailable},
    with,
};
use tempfile::TempDir;

suite!(Pooled);
suite!(Pooled: starts_from_its_cache, substitutes_on_request, reads_keys_as_paths_and_documents);

/// A source behind the pooler, whose cache has been written.
fn cached(postgres: &mut Postgres, pooler: &PgBouncer, folder: &TempDir) -> Value {
    postgres.put("name", "cached");
    let options = json!({"cache": folder.path().join("cache"), "timeout": 60});
    let spec = with(postgres.spec(Access::at(pooler.port.number)), options);
    builder::<Postgres>(spec.clone()).watch(false).load().unwrap();
    spec
}

/// Why the source is unhealthy, if the load took the cache.
fn outage(spec: &Value) -> Option<String> {
    let config = builder::<Postgres>(spec.clone()).watch(false).load().unwrap();
    assert_eq!(config.get_string("name").unwrap(), "cached");
    config.status().into_iter().find_map(|status| Some(status.last_error?.to_string()))
}

#[test]
fn a_refused_login_does_not_load_the_cache() {
    let mut postgres = Postgres::start(Mode::Open);
    for method in ["scram-sha-256", "md5", "plain"] {
        let (pooler, folder) =
            (PgBouncer::before(&postgres, &format!("auth_type = {method}")), TempDir::new().unwrap());
        let spec = cached(&mut postgres, &pooler, &folder);
        let error = unavailable::<Postgres>(with(spec.clone(), json!({"password": Access::WRONG_SECRET})));
        assert!(error.details().contains("authentication failed"), "{error}");
        let stranger = spec["url"].as_str().unwrap().replacen("reader", "stranger", 1);
        unavailable::<Postgres>(with(spec, json!({"url": stranger})));
    }
}

#[test]
fn a_missing_database_is_no_outage() {
    let (mut postgres, folder) = (Postgres::start(Mode::Open), TempDir::new().unwrap());
    let pooler = PgBouncer::before(&postgres, "");
    let spec = cached(&mut postgres, &pooler, &folder);
    let url = format!("{}_timeout", spec["url"].as_str().unwrap());
    let error = unavailable::<Postgres>(with(spec, json!({"url": url})));
    assert!(error.details().contains("no such database") && !error.details().contains("cache"), "{error}");
}

#[test]
fn a_stopped_server_behind_the_pooler_loads_the_cache() {
    let (mut postgres, folder) = (Postgres::start(Mode::Open), TempDir::new().unwrap());
    let pooler = PgBouncer::before(&postgres, "query_wait_timeout = 3");
    let spec = cached(&mut postgres, &pooler, &folder);
    postgres.stop();
    // The pooler words its first answer and its later ones differently.
    for _ in 0..2 {
        let cause = outage(&spec).expect("the source is unhealthy");
        assert!(cause.contains("the server answered"), "{cause}");
    }
}

#[test]
fn a_full_pooler_loads_the_cache() {
    let (mut postgres, folder) = (Postgres::start(Mode::Open), TempDir::new().unwrap());
    let pooler = PgBouncer::before(&postgres, "max_client_conn = 3");
    let spec = cached(&mut postgres, &pooler, &folder);
    let mut others = Vec::new();
    eventually("the pooler to be full", || {
        others.push(TcpStream::connect(("127.0.0.1", pooler.port.number)).unwrap());
        outage(&spec).is_some_and(|cause| cause.contains("no more connections"))
    });
}
