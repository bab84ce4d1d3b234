//! The bootstrap file.

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf};

use dagstack_config::store::{Store, StoreErrorCode};
use serde_json::json;
use server_tests::{Language, with};

use crate::site::*;

on_every_backend!(only_the_stored_block_changes);

const BEFORE: &str = "# Workers, démarrés in order.
region:   ${REGION:-eu}   # not a worker

workers:
  - name: 'idle'
    config: {token: \"${TOKEN}\"}

  - name: http   # public
    # About the block.
    ";
const BLOCK: &str = "config:   # goes
      # So does this.
      port: ${HTTP_PORT:3111}
      hosts: [é, ${HOST:a}]
      banner: |
        one

        two
      tail:
      - a  # and this";
const AFTER: &str = "

    # About the image.
    image: web:1
  - {name: bare}
# No line break follows.";

fn bootstrap(site: &Site, text: &str) -> PathBuf {
    let path = site.home.path().join("boot.yaml");
    fs::write(&path, text).unwrap();
    path
}

fn start(site: &Site) -> Store {
    site.open_with(json!({"bootstrap": site.home.path().join("boot.yaml")}))
}

fn only_the_stored_block_changes(backend: Backend) {
    let site = Site::start(backend);
    for (id, mark, newline) in [("http", "", "\n"), ("web", "\u{FEFF}", "\r\n")] {
        let text = |block: &str| [mark, &BEFORE.replace("http", id), block, AFTER].concat().replace('\n', newline);
        let path = bootstrap(&site, &text(BLOCK));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
        let mut value = json!({"port": 3111, "hosts": ["é", "a"], "banner": "one\n\ntwo\n", "tail": ["a"]});

        // It is killed between storing the block and the start that rewrites the file.
        let mut first = server_tests::Program::start(Language::Rust);
        first.call(request("open", with(site.options.clone(), json!({"bootstrap": path}))));
        let schema = encode(&plain(&http().schema));
        first.call(request("register", json!({"id": id, "name": id, "description": "", "schema": schema})));
        drop(first);
        assert_eq!(fs::read_to_string(&path).unwrap(), text(BLOCK));

        let second = start(&site);
        assert_eq!(get(&second, id), value);
        let place = format!("'{id}' of the store at {}", second.location());
        let rewritten = text(&format!("# config: now the entry {place}; it may read the variables HTTP_PORT, HOST"));
        assert_eq!(fs::read_to_string(&path).unwrap(), rewritten);
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o640);
        assert_eq!(second.warnings().unwrap().take(), None);

        value["port"] = json!(8080);
        assert_eq!(get(&start(&site).with_environment([("HTTP_PORT", "8080")]), id), value);
        assert_eq!(fs::read_to_string(&path).unwrap(), rewritten);
        refused(site.open().get(id), StoreErrorCode::ExpandFailed);
    }
}
