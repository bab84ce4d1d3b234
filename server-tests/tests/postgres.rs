use std::{
    io::Write,
    net::{TcpListener, TcpStream},
    process::Stdio,
    time::Duration,
};

use dagstack_config::{Config, Reason, source_from_url};
use serde_json::{Value, json};
use server_tests::{
    Access, Mode, Port, Proxy, Store, eventually,
    postgres::{Postgres, upsert},
    suite,
    suite::{Heard, base, becomes, builder, fails, recovers, unavailable},
    with,
};

suite!(Postgres);
suite!(Postgres: starts_from_its_cache, substitutes_on_request, reads_keys_as_paths_and_documents);

const READERS: &str = "FROM pg_stat_activity WHERE application_name = 'dagstack-config'";

/// It hears of a change only by a notification.
fn unpolled(postgres: &Postgres, table: &str) -> Config {
    builder::<Postgres>(with(postgres.direct(), json!({"poll_interval": 3600, "table": table}))).load().unwrap()
}

#[test]
fn a_notification_brings_a_whole_transaction_or_a_truncate() {
    let postgres = Postgres::start(Mode::Open);
    let config = unpolled(&postgres, "settings");
    let heard = Heard::on(&config);
    postgres.run(&(upsert("db/host", "a") + &upsert("name", "b")));
    heard.expect(&["db.host=a", "name=b"]);
    assert_eq!(config.version(), 2);
    postgres.run("TRUNCATE settings");
    heard.expect(&["db.host=localhost", "name=app"]);
}

#[test]
fn a_change_with_no_notification_is_polled() {
    let mut postgres = Postgres::start(Mode::Open);
    postgres.run("DROP TRIGGER changed ON settings");
    let config = builder::<Postgres>(postgres.direct()).load().unwrap();
    postgres.put("name", "polled");
    becomes(&config, "name", "polled");
}

#[test]
fn a_notification_sent_while_disconnected_is_made_up_for() {
    let mut postgres = Postgres::start(Mode::Open);
    let config = unpolled(&postgres, "settings");
    postgres.run("ALTER USER reader NOLOGIN");
    postgres.run(&format!("SELECT pg_terminate_backend(pid) {READERS}"));
    fails(&config);
    postgres.put("name", "missed");
    postgres.run("ALTER USER reader LOGIN");
    becomes(&config, "name", "missed");
    postgres.put("name", "heard");
    becomes(&config, "name", "heard");
}

#[test]
fn a_name_keeps_its_case_and_schema_and_any_column_type_is_text() {
    let postgres = Postgres::start(Mode::Open);
    postgres.run(
        r#"CREATE SCHEMA app; CREATE TABLE app."Order" (key varchar, value int);
           INSERT INTO app."Order" VALUES ('db/pool_size', 7), ('name', NULL), (NULL, 1);
           GRANT USAGE ON SCHEMA app TO reader; GRANT SELECT ON app."Order" TO reader"#,
    );
    let config = unpolled(&postgres, "app.Order");
    assert_eq!(config.get_string("db.pool_size").unwrap(), "7");
    assert_eq!(config.get_string("name").unwrap(), "app");
    postgres.run(r#"UPDATE app."Order" SET value = 8 WHERE value = 7; SELECT pg_notify('Order', '')"#);
    becomes(&config, "db.pool_size", "8");
}

#[test]
fn a_table_name_cannot_inject_sql() {
    let mut postgres = Postgres::start(Mode::Open);
    postgres.put("name", "kept");
    postgres.run("GRANT ALL ON settings TO reader");
    for table in [r#"settings"; DELETE FROM settings; --"#, "settings; DELETE FROM settings", "a.b.c", "(SELECT 1)", ""]
    {
        let error = builder::<Postgres>(with(postgres.direct(), json!({"table": table}))).load().unwrap_err();
        assert_eq!(error.reason(), Reason::ValidationFailed, "{table}");
    }
    assert!(
        unavailable::<Postgres>(with(postgres.direct(), json!({"table": "settings--"}))).details().contains("exist")
    );
    assert_eq!(postgres.run("SELECT value FROM settings"), "kept");
}

#[test]
fn a_table_that_cannot_be_read_is_not_an_empty_layer() {
    let mut postgres = Postgres::start(Mode::Open);
    postgres.put("name", "kept");
    let config = builder::<Postgres>(postgres.direct()).load().unwrap();
    for (harm, repair, message) in [
        ("REVOKE SELECT ON settings FROM reader", "GRANT SELECT ON settings TO reader", "permission denied"),
        ("ALTER TABLE settings RENAME TO away", "ALTER TABLE away RENAME TO settings", "does not exist"),
    ] {
        postgres.run(harm);
        assert!(fails(&config).details().contains(message));
        postgres.run(repair);
        recovers(&config);
    }
    assert_eq!(config.version(), 1);
}

#[test]
fn reads_of_a_locked_table_do_not_pile_up_on_the_server() {
    let postgres = Postgres::start(Mode::Open);
    let proxy = Proxy::before(postgres.port());
    let spec = with(postgres.spec(Access::at(proxy.port)), json!({"timeout": 2}));
    let config = builder::<Postgres>(spec).load().unwrap();
    let mut locker = postgres.psql().stdin(Stdio::piped()).spawn().unwrap();
    writeln!(locker.stdin.as_ref().unwrap(), "BEGIN; LOCK settings;").unwrap();
    eventually("several tries", || proxy.connections() >= 4);
    config.close();
    eventually("the server's sessions to end", || postgres.run(&format!("SELECT count(*) {READERS}")) == "0");
    locker.wait().unwrap();
}

#[test]
fn rows_past_the_size_limit_are_refused() {
    let postgres = Postgres::start(Mode::Open);
    // The last has no end that a client could wait for.
    for rows in ["'one', repeat('x', 70000000)", "generate_series(1, 1000000000)::text, repeat('x', 100000)"] {
        postgres
            .run(&format!("CREATE OR REPLACE VIEW large (key, value) AS SELECT {rows}; GRANT ALL ON large TO reader"));
        let spec = with(postgres.direct(), json!({"table": "large", "timeout": 60}));
        let error = builder::<Postgres>(spec).load().unwrap_err();
        assert_eq!(error.reason(), Reason::ParseError, "{error}");
    }
}

#[test]
fn a_load_passes_over_hosts_that_refuse_or_do_not_answer() {
    let (postgres, refusing) = (Postgres::start(Mode::Open), Port::free());
    // A listener whose queue is full ignores a connection, as a machine that is down does.
    let full = TcpListener::bind("127.0.0.1:0").unwrap();
    let down = full.local_addr().unwrap();
    while TcpStream::connect_timeout(&down, Duration::from_millis(500)).is_ok() {}
    let url = format!("postgresql://reader@127.0.0.1:{refusing},{down},127.0.0.1:{}/postgres", postgres.port());
    builder::<Postgres>(with(postgres.direct(), json!({"url": url}))).load().unwrap();
}

#[test]
fn a_host_that_accepts_a_connection_and_hangs_is_passed_over() {
    let mut postgres = Postgres::start(Mode::Open);
    let first = Proxy::before(postgres.port());
    let url = format!("postgresql://reader@127.0.0.1:{},127.0.0.1:{}/postgres", first.port, postgres.port());
    let spec = with(postgres.direct(), json!({"url": url}));
    let config = builder::<Postgres>(spec.clone()).load().unwrap();
    assert!(first.sent().contains("SELECT"), "the first host is preferred");
    first.go_silent();
    postgres.put("name", "by the second");
    assert_eq!(builder::<Postgres>(spec).load().unwrap().get_string("name").unwrap(), "by the second");
    becomes(&config, "name", "by the second");
}

#[test]
fn a_host_that_is_down_does_not_hide_a_denial_behind_the_cache() {
    let (postgres, down, folder) = (Postgres::start(Mode::Open), Port::free(), tempfile::TempDir::new().unwrap());
    let url = format!("postgresql://reader@127.0.0.1:{},127.0.0.1:{down}/postgres", postgres.port());
    let spec = with(postgres.direct(), json!({"url": url, "cache": folder.path().join("cache")}));
    builder::<Postgres>(spec.clone()).watch(false).load().unwrap();
    postgres.run("ALTER USER reader NOLOGIN");
    assert!(unavailable::<Postgres>(spec).details().contains("not permitted to log in"));
}

#[test]
fn hostaddr_spares_each_host_its_look_up() {
    let (postgres, down) = (Postgres::start(Mode::Open), Port::free());
    let places = format!("host=a.invalid&host=b.invalid&hostaddr=127.0.0.1,127.0.0.1&port={down},{}", postgres.port());
    let url = format!("postgresql://reader@/postgres?{places}");
    builder::<Postgres>(with(postgres.direct(), json!({"url": url}))).load().unwrap();
}

#[test]
fn asking_for_tls_never_falls_back_to_plain_text() {
    let (postgres, ca) = (Postgres::start(Mode::Open), server_tests::Ca::generate());
    let url = postgres.direct()["url"].as_str().unwrap().to_owned();
    for asked in [json!({"url": format!("{url}?sslmode=verify-full")}), json!({"tls": {"ca_file": ca.file}})] {
        assert!(unavailable::<Postgres>(with(postgres.direct(), asked)).details().contains("TLS"));
    }
    let load =
        |query, variable| base().source(source_from_url(&format!("{url}{query}#table=settings"), &[variable])?).load();
    for variable in [("PGSSLMODE", "require"), ("PGSSLROOTCERT", "system")] {
        assert!(load("", variable).unwrap_err().details().contains("server does not support TLS"));
        load("?sslmode=disable", variable).unwrap();
    }
}

#[test]
fn a_url_takes_libpqs_parameters_and_variables() {
    let mut postgres = Postgres::start(Mode::Locked);
    postgres.put("name", "by url");
    let ca = postgres.ca().unwrap().file.to_str().unwrap();
    let address = format!("postgresql://reader@127.0.0.1:{}/postgres", postgres.port());
    let password = ("PGPASSWORD", "reader-pa55word");
    for source in [
        source_from_url(&format!("{address}?sslmode=verify-full&sslrootcert={ca}#table=settings"), &[password]),
        source_from_url(&format!("{address}?sslnegotiation=direct&sslrootcert={ca}#table=settings"), &[password]),
        source_from_url(&format!("{address}#table=settings"), &[password, ("PGSSLROOTCERT", ca)]),
    ] {
        let config = base().source(source.unwrap()).load().unwrap();
        assert_eq!(config.get_section::<Value>("name").unwrap(), "by url");
    }
}

#[test]
fn json_and_bytes_give_what_they_hold() {
    let postgres = Postgres::start(Mode::Open);
    for kind in ["json", "jsonb"] {
        postgres.run(&format!(
            r#"CREATE TABLE t_{kind} (key text, value {kind}); GRANT SELECT ON t_{kind} TO reader;
               INSERT INTO t_{kind} VALUES ('db/host', '"d\u00e9-1"'), ('db/pool_size', '7'), ('name', 'null'),
                                           ('more.json', '{{"zones": ["a"]}}')"#
        ));
        let config = unpolled(&postgres, &format!("t_{kind}"));
        let values = ["db.host", "db.pool_size", "name", "zones[0]"].map(|path| config.get_string(path).unwrap());
        assert_eq!(values, ["dé-1", "7", "app", "a"]);
    }
    postgres.run(
        "CREATE TABLE bytes (key text, value bytea); GRANT SELECT ON bytes TO reader;
         INSERT INTO bytes VALUES ('db/host', 'dé-1'), ('name', ''); ALTER USER reader SET bytea_output = escape",
    );
    let config = unpolled(&postgres, "bytes");
    assert_eq!(["db.host", "name"].map(|path| config.get_string(path).unwrap()), ["dé-1", ""]);
}

#[test]
fn row_level_security_with_no_policy_is_not_an_empty_layer() {
    let mut postgres = Postgres::start(Mode::Open);
    postgres.put("name", "kept");
    let config = builder::<Postgres>(postgres.direct()).load().unwrap();
    postgres.run(
        "ALTER TABLE settings ENABLE ROW LEVEL SECURITY; CREATE POLICY theirs ON settings TO postgres USING (true)",
    );
    assert!(fails(&config).details().contains("row-level security"));
    assert_eq!(config.version(), 1);
    // A policy may well choose no rows.
    for role in ["reader", "PUBLIC"] {
        postgres.run(&format!(
            "DROP POLICY IF EXISTS ours ON settings; CREATE POLICY ours ON settings TO {role} USING (false)"
        ));
        assert_eq!(unpolled(&postgres, "settings").get_string("name").unwrap(), "app");
    }
}

/// Holds a transaction open after `statements`, until its input is closed.
fn begin(postgres: &Postgres, statements: &str) -> std::process::Child {
    let writer = postgres.psql().stdin(Stdio::piped()).spawn().unwrap();
    writeln!(writer.stdin.as_ref().unwrap(), "BEGIN; {statements}").unwrap();
    let holders =
        "SELECT count(*) FROM pg_locks WHERE relation = 'settings'::regclass AND mode = 'AccessExclusiveLock'";
    eventually("the lock", || postgres.run(holders) == "1");
    writer
}

#[test]
fn a_table_that_is_being_refilled_is_never_seen_empty() {
    let postgres = Postgres::start(Mode::Open);
    postgres.run("ALTER USER reader SET default_transaction_isolation = 'repeatable read'");
    let mut writer = begin(&postgres, &format!("TRUNCATE settings; {}", upsert("name", "refilled")));
    let spec = with(postgres.direct(), json!({"timeout": 60}));
    let loading = std::thread::spawn(|| builder::<Postgres>(spec).watch(false).load().unwrap());
    eventually("the read to wait", || postgres.run(&format!("SELECT wait_event_type {READERS}")) == "Lock");
    writeln!(writer.stdin.as_ref().unwrap(), "COMMIT;").unwrap();
    writer.wait().unwrap();
    assert_eq!(loading.join().unwrap().get_string("name").unwrap(), "refilled");
}

#[test]
fn a_lock_timeout_lets_a_load_use_its_cache() {
    let (mut postgres, folder) = (Postgres::start(Mode::Open), tempfile::TempDir::new().unwrap());
    postgres.put("name", "cached");
    postgres.run("ALTER USER reader SET lock_timeout = 50");
    let spec = with(postgres.direct(), json!({"cache": folder.path().join("cache")}));
    let load = || builder::<Postgres>(spec.clone()).watch(false).load().unwrap();
    load();
    let mut locker = begin(&postgres, "LOCK settings;");
    assert_eq!(load().get_string("name").unwrap(), "cached");
    locker.wait().unwrap();
}

#[test]
fn a_unix_socket_ignores_the_tls_mode() {
    let mut postgres = Postgres::start(Mode::Open);
    postgres.put("name", "by socket");
    let (folder, port) = (postgres.socket_folder().display(), postgres.port());
    for mode in ["allow", "verify-full"] {
        let url = format!("postgresql://reader@/postgres?host={folder}&port={port}#table=settings");
        let config = base().source(source_from_url(&url, &[("PGSSLMODE", mode)]).unwrap()).load().unwrap();
        assert_eq!(config.get_string("name").unwrap(), "by socket");
    }
}
