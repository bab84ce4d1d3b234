//! `dagstack.toml`, the pre-commit hook, and annotations for GitHub.

mod support;

use dagstack_config::Config;
use support::{Folder, finish};

const PROJECT: &str = r#"
files = "config/app.yaml"
env_prefix = "APP_"
schema = "config/schema.json"
secrets_dir = "secrets"
mask = ["motto"]

[check]
all_envs = true
strict = true
allow_unset = true
"#;

fn project() -> Folder {
    Folder::with(&[
        ("dagstack.toml", PROJECT),
        ("config/app.yaml", "port: 80\nmotto: ${MOTTO:-hush}\nkey: ${secret:file:key}\n"),
        ("config/app.prod.yaml", "port: ${PORT}\n"),
        ("config/schema.json", r#"{"properties": {"port": {"type": "integer"}, "motto": {}, "key": {}}}"#),
        ("secrets/key", "k"),
        ("src/deep/file", ""),
    ])
}

#[test]
fn commands_need_no_arguments_anywhere_in_the_project() {
    let folder = project();
    for place in ["", "src/deep"] {
        let run =
            |arguments| finish(folder.command(arguments).current_dir(folder.path().join(place)).env("APP_PORT", "81"));
        assert_eq!(run("check").out, "ok: no problems in 1 environment (prod)\n");
        assert_eq!(run("dump --json").out, "{\"key\":\"[MASKED]\",\"motto\":\"[MASKED]\",\"port\":81}\n");
        assert_eq!(run("exec /usr/bin/printenv KEY").out, "k\n");
    }
    folder.write("config/app.prod.yaml", "port: eighty\n");
    let run = finish(folder.command("check").current_dir(folder.path().join("src")));
    assert!(run.status == 1 && run.out.starts_with("../config/app.prod.yaml:1:7: error: port"), "{run:?}");
    let elsewhere = Folder::with(&[]);
    assert_eq!(finish(elsewhere.command("get port --project").arg(folder.path().join("dagstack.toml"))).out, "80\n");
}

#[test]
fn an_option_replaces_its_key() {
    let folder = project();
    folder.write("other.yaml", "port: 1\n");
    assert_eq!(folder.run("get port -c other.yaml").out, "1\n");
    assert_eq!(
        finish(folder.command("get port --env-prefix X_").envs([("APP_PORT", "2"), ("X_PORT", "3")])).out,
        "3\n"
    );
    assert_eq!(folder.run("check --env prod").status, 0);
    assert!(folder.run("check --env prod --no-allow-unset").out.contains("[env_unresolved]"));
    assert!(folder.run("get port --no-project").err.contains("app-config.yaml"));
    assert_eq!(folder.run("store list --store src").status, 0);
}

#[test]
fn the_search_ends_at_a_repository_a_configuration_or_a_folder_open_to_all() {
    use std::os::unix::fs::PermissionsExt;
    let folder = project();
    let port = |place: &str| finish(folder.command("get port").current_dir(folder.path().join(place))).out;
    folder.write("own/app-config.yaml", "port: 1");
    folder.write("repository/.git", "");
    assert_eq!([port("src"), port("own"), port("repository")], ["80\n", "1\n", ""]);
    std::fs::set_permissions(folder.path(), PermissionsExt::from_mode(0o1777)).unwrap();
    assert_eq!([port(""), port("src")], ["80\n", ""]);
}

#[test]
fn listed_environments_take_the_place_of_their_parts() {
    let folder = Folder::with(&[
        ("dagstack.toml", "[check]\nall_envs = true\nenvironments = ['prod,east']\nsections = {db = 'db.json'}"),
        ("db.json", r#"{"required": ["host", "zone"]}"#),
        ("app-config.yaml", "db: {}"),
        ("app-config.prod.yaml", "db: {host: h}"),
        ("app-config.east.yaml", "db: {zone: z}"),
    ]);
    assert_eq!(folder.run("check").out, "ok: no problems in 1 environment (prod,east)\n");
    folder.write("app-config.new.yaml", "");
    assert_eq!(folder.run("check").status, 1);
}

#[test]
fn a_fault_in_the_project_file_has_its_place() {
    for (text, words) in [
        ("\nschem = 'a.json'", "dagstack.toml:2:"),
        ("files = 5", "expected a path, or a list of paths"),
        ("files = [", "dagstack.toml:1:"),
        ("[check]\nallow = ['everything']", "check.allow"),
    ] {
        let run = Folder::with(&[("dagstack.toml", text), ("app-config.yaml", "")]).run("check");
        assert!(run.status == 2 && run.err.contains(words), "{text}: {run:?}");
    }
}

#[test]
fn the_hook_checks_every_environment() {
    let hooks = include_str!("../../.pre-commit-hooks.yaml");
    let manifest = Folder::with(&[("hooks.yaml", &format!("hooks:\n{hooks}"))]);
    let entry = Config::load(manifest.path().join("hooks.yaml")).unwrap().get_string("hooks[0].entry").unwrap();
    let arguments = entry.strip_prefix("dagstack-config ").unwrap();
    let folder = Folder::with(&[("app-config.yaml", "pool_size: ${SIZE}"), ("app-config.prod.yaml", "pool_size: 1")]);
    assert_eq!(folder.run(arguments).status, 0);
    folder.write("app-config.prod.yaml", "pool_sise: 1");
    assert_eq!(folder.run(arguments).status, 1);
    folder.write("dagstack.toml", "files = ['app-config.yaml', 'app-config.prod.yaml']");
    assert_eq!(folder.run(arguments).status, 1);
}

#[test]
fn in_annotations_the_text_of_a_file_stays_text() {
    let key = r"k%0A\n::stop-commands::x\r##[error]";
    let folder = Folder::with(&[
        ("a,b::c/app-config.yaml", &format!("\"{key}\": ${{A:1}}\npassword: hunter2\n")),
        ("a,b::c/app-config.##[group].yaml", ""),
    ]);
    let mut check = folder.command("check --all-envs --format github");
    let run = finish(check.current_dir(folder.path().join("a,b::c")).env("GITHUB_WORKSPACE", folder.path()));
    let [error, warning, summary] = run.out.lines().collect::<Vec<_>>()[..] else { panic!("{run:?}") };
    assert!(error.starts_with("::error title=parse_error,file=a%2Cb%3A%3Ac/app-config.yaml,line=1,col="), "{error}");
    assert!(error.contains("k%250A") && !error.contains('\r'), "{error}");
    assert!(warning.starts_with("::warning title=literal_secret,") && !warning.contains("hunter2"), "{warning}");
    assert_eq!((summary, run.status), ("failed: 1 error and 1 warning", 1));
}
