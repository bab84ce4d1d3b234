//! `dagstack-config exec` in front of real programs.

use std::{fs, process::Command};

use server_tests::{Mode, Store, postgres::Postgres, program};
use tempfile::TempDir;

#[test]
fn psql_logs_in_with_a_password_from_a_secret_reference() {
    let password = "it's \"$HOME\" `id` \\ #1";
    let (postgres, folder) = (Postgres::start(Mode::Locked), TempDir::new().unwrap());
    postgres.run(&format!("ALTER USER reader PASSWORD '{}'", password.replace('\'', "''")));
    let port = postgres.port();
    let file = format!(
        "database:\n  host: 127.0.0.1\n  port: {port}\n  user: reader\n  database: postgres\n  sslmode: require\n  \
         password: ${{secret:file:db_password}}\n"
    );
    fs::write(folder.path().join("app-config.yaml"), file).unwrap();

    let psql = |password: &str| {
        fs::write(folder.path().join("db_password"), format!("{password}\n")).unwrap();
        let mut exec =
            Command::new(std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("dagstack-config"));
        exec.args("exec --secrets-dir . --path database --prefix PG --".split(' ')).arg(program("psql"));
        exec.args(["-XAtwc", "SELECT current_user"]).env_clear().current_dir(folder.path()).output().unwrap()
    };
    let accepted = psql(password);
    assert_eq!(accepted.stdout, b"reader\n", "{accepted:?}");
    let refused = psql("wrong");
    assert_eq!(refused.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&refused.stderr).contains("password authentication failed"), "{refused:?}");
}
