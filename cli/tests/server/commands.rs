//! The `store` commands, on a directory and through a server.

use std::{io::Write, process::Stdio};

use serde_json::json;

use crate::{
    rig::Server,
    support::{Folder, Run, finish},
};

const SCHEMA: &str = "properties: {port: {type: integer}, hosts: {type: array}}\n";
const SEED: &str = "port: ${PORT:80}\npassword: hunter2\nheader: Bearer ${API_TOKEN}\nhosts: [a]\n";

struct Shell {
    folder: Folder,
    variables: Vec<(&'static str, String)>,
}

impl Shell {
    fn run(&self, arguments: &str) -> Run {
        finish(self.folder.command(&format!("store {arguments}")).envs(self.variables.clone()))
    }

    fn out(&self, arguments: &str) -> String {
        let run = self.run(arguments);
        assert_eq!(run.status, 0, "{arguments}: {run:?}");
        run.out
    }

    fn fails(&self, arguments: &str, status: i32, message: &str) {
        let run = self.run(arguments);
        assert!(run.status == status && run.err.contains(message) && run.out.is_empty(), "{arguments}: {run:?}");
    }

    fn piped(&self, arguments: &str, text: &str) -> i32 {
        let mut command = self.folder.command(&format!("store {arguments}"));
        command.envs(self.variables.clone()).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        child.wait().unwrap().code().unwrap()
    }
}

fn on_each_location(test: impl Fn(&Shell)) {
    for is_served in [false, true] {
        let folder = Folder::with(&[("schema.yaml", SCHEMA), ("seed.yaml", SEED)]);
        let server = is_served.then(|| Server::start(&folder, "--store served"));
        let mut variables = vec![("USER", "admin".into()), ("PORT", "81".into()), ("API_TOKEN", "hunter3".into())];
        if let Some(Server { url, admin, .. }) = &server {
            variables.extend([("DAGSTACK_STORE", url.clone()), ("DAGSTACK_STORE_TOKEN", admin.clone())]);
        }
        let shell = Shell { folder, variables };
        assert_eq!(shell.out("register a --schema schema.yaml --seed seed.yaml --name A"), "'a' is at revision 1\n");
        test(&shell);
        assert_eq!(shell.folder.path().join("config").exists(), !is_served);
    }
}

#[test]
fn get_prints_templates_as_stored_and_masks_secrets() {
    on_each_location(|shell| {
        assert_eq!(shell.out("get a port"), "${PORT:80}\n");
        shell.fails("get a --expand", 1, "EXPAND_FAILED");
        assert_eq!(shell.out("get a port --expand --variables PORT,API_* --json"), "81\n");
        for arguments in ["get a", "get a --json", "get a --expand --variables *", "history a", "history a --json"] {
            assert!(!shell.out(arguments).contains("hunter"), "{arguments}");
            assert!(shell.out(&format!("{arguments} --reveal")).contains("hunter2"), "{arguments}");
        }
        shell.fails("get a password", 1, "--reveal");
        shell.fails("get a header --expand --variables *", 1, "--reveal");
        shell.fails("get a absent", 1, "NOT_FOUND");
        shell.fails("get b", 1, "NOT_FOUND");

        shell.folder.write("note", "hunter4\n");
        shell.out("set a --path note --string ${secret:file:note}");
        let expand = "get a note --expand --variables * --secrets-dir .";
        shell.fails(expand, 1, "EXPAND_FAILED");
        shell.fails(&format!("{expand} --secrets"), 1, "--reveal");
        assert_eq!(shell.out(&format!("{expand} --secrets --reveal")), "hunter4\n");
    });
}

#[test]
fn a_customer_id_is_set_as_it_is_written() {
    on_each_location(|shell| {
        shell.out("set a --path pool.f.allow [007,8]");
        shell.out("set a --path pool.f.allow[2] 1.10");
        shell.out("set a --path pool.f.allow[3] 9");
        assert_eq!(shell.run("get a pool.f.allow --json").json(), json!(["007", 8, "1.10", 9]));
    });
}

#[test]
fn set_takes_an_argument_a_file_or_a_pipe() {
    on_each_location(|shell| {
        shell.fails("set a --path port eighty", 1, "port: ");
        shell.fails("set a --path port 1 --if-revision 2", 1, "CONFLICT");
        shell.fails("set a --path hosts[2] c", 1, "no place for 'hosts[2]'");
        shell.fails("set a {port:", 1, "argument:");
        assert_eq!(shell.piped("set a", ""), 2);
        assert_eq!(shell.piped("set a", &shell.out("get a")), 1);
        shell.fails("set a --path password [MASKED] --string --reveal", 1, "password: it holds [MASKED]");
        assert_eq!(shell.piped("set a", &shell.out("get a --reveal")), 0);

        assert_eq!(shell.run("set a --path port -1 --if-revision 1 --json").json(), json!({"id": "a", "revision": 2}));
        shell.out("set a --path hosts[1] --string 007");
        assert_eq!(shell.piped("set a --path pool.note --string", "a: b\n"), 0);
        let value = shell.run("get a --json --reveal").json();
        assert_eq!(
            [&value["port"], &value["hosts"], &value["pool"], &value["password"]],
            [&json!(-1), &json!(["a", "007"]), &json!({"note": "a: b"}), &json!("hunter2")]
        );
        shell.out("set a --file seed.yaml");
        assert_eq!(shell.out("get a port"), "${PORT:80}\n");
    });
}

#[test]
fn writers_of_different_paths_lose_nothing() {
    on_each_location(|shell| {
        std::thread::scope(|scope| {
            (0..6).for_each(|at| drop(scope.spawn(move || shell.out(&format!("set a --path many.k{at} {at}")))));
        });
        assert_eq!(shell.run("get a many --json").json().as_object().unwrap().len(), 6);
    });
}

#[test]
fn a_change_is_recorded_and_can_be_undone() {
    on_each_location(|shell| {
        shell.out("set a --path password hunter5");
        let history = shell.out("history a");
        assert!(history.contains("revision 2: set by admin") && history.contains("+ password: "), "{history}");
        assert!(!history.contains("hunter"));
        shell.fails("rollback a 1 --if-revision 1", 1, "CONFLICT");
        assert_eq!(shell.out("rollback a 1 --if-revision 2"), "'a' is at revision 3\n");
        assert_eq!(shell.out("get a password --reveal"), "hunter2\n");
        shell.fails("rollback a 9", 1, "NOT_FOUND");

        assert_eq!(shell.out("register a --schema schema.yaml"), "'a' is at revision 3\n");
        assert_eq!(shell.run("list --json").json()[0]["name"], "A");
        assert_eq!(shell.run("schema a").json()["properties"]["port"], json!({"type": "integer"}));
        assert_eq!(shell.out("delete a"), "'a' was deleted in revision 4\n");
        assert_eq!(shell.out("list").lines().count(), 1);
        shell.fails("list --store misspelt", 1, "there is no store");
    });
}

#[test]
fn a_typed_number_replaces_an_equal_one() {
    on_each_location(|shell| {
        shell.folder.write("numbers.yaml", "{python: 3.10, other: 1.20}");
        shell.out("register e --schema schema.yaml --seed numbers.yaml");
        shell.out("set e --path python 3.1");
        assert_eq!(shell.out("get e"), "python: 3.1\nother: 1.20\n");
    });
}
