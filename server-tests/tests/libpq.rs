//! With the same URL, variables and files, the source and `psql` reach the same server as the same user, or both fail.

use std::{collections::BTreeMap, fs, os::unix::fs::PermissionsExt};

use dagstack_config::{AnySource, Config, SqlSource, source_from_url};
use server_tests::{Mode, Store, command, postgres::Postgres};
use tempfile::TempDir;

const PASSWORD: &str = "reader-pa55word";

/// A server with a view `whoami`, which says who reads it and where.
fn started(mode: Mode) -> Postgres {
    let postgres = Postgres::start(mode);
    postgres.run("CREATE USER other; CREATE SCHEMA app; GRANT USAGE ON SCHEMA app TO PUBLIC");
    postgres.run("CREATE DATABASE second");
    let view = |schema| {
        format!(
            "CREATE VIEW {schema}.whoami (key, value) AS SELECT 'who', concat_ws(' ', current_user, current_database(),
             '{schema}', current_setting('port')); GRANT SELECT ON {schema}.whoami TO PUBLIC;"
        )
    };
    postgres.run(&(view("public") + &view("app")));
    server_tests::output(postgres.psql().args(["-d", "second", "-c", &view("public")]));
    postgres
}

struct User(TempDir);

impl User {
    fn new() -> User {
        User(TempDir::new().unwrap())
    }

    fn write(&self, name: &str, text: &str, mode: u32) -> String {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, text)).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        path.display().to_string()
    }

    /// What the view says, or our error, once `psql` and both ways to make the source have agreed.
    #[track_caller]
    fn connects(&self, url: &str, variables: &[(&str, &str)]) -> Result<String, String> {
        let home = [("HOME", self.0.path().to_str().unwrap())];
        let variables: BTreeMap<String, String> =
            variables.iter().chain(&home).map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let mut psql = command("psql", self.0.path());
        let printed = psql.envs(&variables).args(["-XAtw", "-c", "SELECT value FROM whoami", url]).output().unwrap();
        let theirs = printed.status.success().then(|| String::from_utf8_lossy(&printed.stdout).trim().to_owned());
        let load = |source: AnySource| {
            Config::builder().source(source).env(variables.clone()).watch(false).load()?.get_string("who")
        };
        let by_url = source_from_url(&format!("{url}#table=whoami"), &variables).and_then(|source| load(source.into()));
        let in_code = load(SqlSource::new(url, "whoami").into());
        for ours in [&by_url, &in_code] {
            let said = String::from_utf8_lossy(&printed.stderr);
            assert_eq!(ours.as_ref().ok(), theirs.as_ref(), "{url} {variables:?}: {ours:?}; psql said: {said}");
            assert!(!format!("{ours:?}").contains("canary"), "{ours:?}");
        }
        in_code.map_err(|error| error.to_string())
    }
}

#[test]
fn variables_and_services_give_what_the_url_leaves_out() {
    let (first, second, user) = (started(Mode::Open), started(Mode::Open), User::new());
    let [one, two] = [&first, &second].map(|postgres| postgres.port().to_string());
    let service = format!(
        "# Shop\n[other]\nuser=nobody\n\n[shop]\nhost=127.0.0.1\nport={two}\nuser=reader\n[last]\ndbname=none\n"
    );
    user.write(".pg_service.conf", &service, 0o644);
    let all = [("PGHOST", "127.0.0.1"), ("PGPORT", &one), ("PGUSER", "other"), ("PGDATABASE", "second")];
    let socket = second.socket_folder().to_str().unwrap();
    for (url, more, expected) in [
        ("postgresql://".into(), ("PGAPPNAME", "a"), format!("other second public {one}")),
        ("postgresql://127.0.0.1/postgres".into(), ("PGAPPNAME", "a"), format!("other postgres public {one}")),
        (format!("postgresql://reader@:{two}"), ("PGAPPNAME", "a"), format!("reader second public {two}")),
        (format!("postgresql://:{two}"), ("PGHOST", socket), format!("other second public {two}")),
        ("postgresql://a.invalid".into(), ("PGHOSTADDR", "127.0.0.1"), format!("other second public {one}")),
        (
            format!("postgresql://a.invalid:{one}?host=127.0.0.1&port={two}"),
            ("PGUSER", "reader"),
            format!("reader second public {two}"),
        ),
        ("postgresql:///postgres".into(), ("PGOPTIONS", "-c search_path=app"), format!("other postgres app {one}")),
        ("postgresql://".into(), ("PGSERVICE", "shop"), format!("reader second public {two}")),
        ("postgresql://other@?service=shop".into(), ("PGSERVICE", "last"), format!("other second public {two}")),
    ] {
        let url: String = url;
        assert_eq!(user.connects(&url, &[&all[..], &[more]].concat()).unwrap(), expected);
    }
    assert!(user.connects("postgresql://?service=absent", &all).unwrap_err().contains("'absent'"));
}

#[test]
fn the_password_file_is_read_as_libpq_reads_it() {
    let (postgres, user) = (started(Mode::Locked), User::new());
    user.write(".postgresql/root.crt", &fs::read_to_string(&postgres.ca().unwrap().file).unwrap(), 0o644);
    let (port, escaped) = (postgres.port(), r"a\:b\\c");
    postgres.run(r"ALTER USER reader PASSWORD 'a:b\c'");
    let url = format!("postgresql://reader@127.0.0.1:{port}/postgres");
    for (lines, connects) in [
        (format!("127.0.0.1:{port}:postgres:reader:{escaped}"), true),
        (format!("#*:*:*:*:canary\r\n*:1:*:*:canary\r\n*:*:second:*:canary\r\n*:*:*:*:{escaped}:more\r\n"), true),
        (format!("*:*:*:*:canary\n*:*:*:*:{escaped}\n"), false),
        (format!("localhost:*:*:*:{escaped}\n\\*:*:*:*:{escaped}\n*:*:*:other:{escaped}\n*:*\n"), false),
    ] {
        user.write(".pgpass", &lines, 0o600);
        assert_eq!(user.connects(&url, &[]).is_ok(), connects, "{lines}");
    }
    let line = format!("*:*:*:*:{escaped}\n");
    user.write(".pgpass", &line, 0o644);
    assert!(user.connects(&url, &[]).unwrap_err().contains("mode 0600"));
    let path = user.write("passwords", &line, 0o600);
    user.connects(&url, &[("PGPASSFILE", &path)]).unwrap();
    user.connects(&format!("{url}?passfile={path}"), &[]).unwrap();
    user.connects(&url, &[("PGPASSFILE", &path), ("PGPASSWORD", "canary")]).unwrap_err();
}

#[test]
fn verify_ca_checks_the_authority_and_not_the_name() {
    let (postgres, user, stranger) = (started(Mode::Locked), User::new(), server_tests::Ca::generate());
    let url = format!("postgresql://reader:{PASSWORD}@db.invalid:{}/postgres?hostaddr=127.0.0.1", postgres.port());
    let [own, other] = [postgres.ca().unwrap(), &stranger].map(|ca| ca.file.to_str().unwrap());
    user.connects(&format!("{url}&sslmode=verify-ca&sslrootcert={own}"), &[]).unwrap();
    user.connects(&url, &[("PGSSLMODE", "verify-ca"), ("PGSSLROOTCERT", own)]).unwrap();
    user.connects(&format!("{url}&sslmode=verify-ca&sslrootcert={other}"), &[]).unwrap_err();
    user.connects(&format!("{url}&sslmode=verify-ca"), &[]).unwrap_err();
    let by_name = format!("{url}&sslmode=verify-full&sslrootcert={own}");
    assert!(user.connects(&by_name, &[]).unwrap_err().contains("not valid for name"));

    // This is how PostgreSQL's manual names a server.
    let common = postgres.ca().unwrap().issue_to("common", "/CN=db.invalid", "");
    for (from, name) in [(common.cert_file, "server.crt"), (common.key_file, "server.key")] {
        fs::write(postgres.socket_folder().join("data").join(name), fs::read(from).unwrap()).unwrap();
    }
    let mut postgres = postgres;
    postgres.stop();
    postgres.resume();
    user.connects(&by_name, &[]).unwrap();
    user.connects(&by_name.replace("db.invalid", "other.invalid"), &[]).unwrap_err();
}

#[test]
fn a_primary_or_a_standby_is_chosen() {
    let (primary, mut standby, user) = (started(Mode::Open), started(Mode::Open), User::new());
    standby.stop();
    fs::write(standby.socket_folder().join("data/standby.signal"), "").unwrap();
    standby.resume();
    let (primary, standby) = (primary.port(), standby.port());
    let reached = |ports: &[u16], wanted: &str| {
        let hosts: Vec<_> = ports.iter().map(|port| format!("127.0.0.1:{port}")).collect();
        let url = format!("postgresql://reader@{}/postgres?target_session_attrs={wanted}", hosts.join(","));
        user.connects(&url, &[]).ok().map(|who| who.rsplit(' ').next().unwrap().parse::<u16>().unwrap())
    };
    assert_eq!(reached(&[standby, primary], "primary"), Some(primary));
    assert_eq!(reached(&[standby, primary], "read-write"), Some(primary));
    assert_eq!(reached(&[primary, standby], "standby"), Some(standby));
    assert_eq!(reached(&[primary, standby], "prefer-standby"), Some(standby));
    assert_eq!(reached(&[primary], "prefer-standby"), Some(primary));
    assert_eq!([reached(&[standby], "primary"), reached(&[primary], "standby")], [None, None]);
}

#[test]
fn parameters_that_change_nothing_here_are_accepted() {
    let (postgres, user) = (started(Mode::Open), User::new());
    let url = format!("postgresql://reader@127.0.0.1:{}/postgres", postgres.port());
    for query in [
        "gssencmode=disable&client_encoding=LATIN1&keepalives_count=3&keepalives_idle=30",
        "fallback_application_name=shop&sslcompression=0&ssl_min_protocol_version=TLSv1.2",
    ] {
        user.connects(&format!("{url}?{query}"), &[]).unwrap();
    }
    for query in ["keepalives_count=many", "target_session_attrs=best", "ssl=true", "colour=blue"] {
        user.connects(&format!("{url}?{query}"), &[]).unwrap_err();
    }
}
