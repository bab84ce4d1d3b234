//! How the end of a program is reported, in every language. None of these programs closes its store.

use std::{
    io::{BufRead, BufReader, Write},
    os::unix::process::ExitStatusExt,
    process::{Child, Command, Stdio},
};

use dagstack_store::admin::AdminStore;
use serde_json::{Value as Json, json};
use server_tests::{Language, eventually, output};

use crate::site::*;

on_every_backend!(a_program_that_is_stopped_has_not_crashed);

/// A driver that follows the entry `http` under its default name.
struct Follower(Child);

impl Follower {
    fn start(site: &Site, language: Language) -> Follower {
        let words = language.default_command().unwrap();
        let mut command = Command::new(&words[0]);
        let mut child = command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut replies = BufReader::new(child.stdout.as_mut().unwrap()).lines();
        for request in
            [request("open", site.options.clone()), request("subscribe", json!({"name": "it", "id": "http"}))]
        {
            writeln!(child.stdin.as_mut().unwrap(), "{request}").unwrap();
            assert!(!replies.next().unwrap().unwrap().contains("error"));
        }
        let follower = Follower(child);
        eventually("its report", || follower.among(site, "instances").is_some());
        follower
    }

    fn among(&self, site: &Site, list: &str) -> Option<Json> {
        let fleet = json!(AdminStore::from(site.open()).fleet("http").unwrap());
        let is_own = |it: &&Json| it["name"] == format!("{}:{}", it["seat"].as_str().unwrap(), self.0.id());
        fleet[list].as_array().unwrap().iter().find(is_own).cloned()
    }

    fn ending(&self, site: &Site) -> Json {
        eventually("its end", || self.among(site, "ended").is_some());
        self.among(site, "ended").unwrap()["ended"].take()
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn registered(backend: Backend) -> Site {
    let site = Site::start(backend);
    site.open().register("http", http().seed(port(80))).unwrap();
    site
}

fn a_program_that_is_stopped_has_not_crashed(backend: Backend) {
    let site = registered(backend);
    let followers = Language::ALL.map(|language| {
        let mut follower = Follower::start(&site, language);
        // The end of its input would end it too.
        let _input = follower.0.stdin.take();
        output(Command::new("sh").args(["-c", &format!("kill -TERM {}", follower.0.id())]));
        assert_eq!(follower.0.wait().unwrap().signal(), Some(15), "{language:?}");
        (language, follower)
    });
    for (language, follower) in followers {
        assert_eq!(follower.ending(&site), "exited", "{language:?}");
    }
}

#[test]
fn a_program_that_ends_has_not_crashed_unless_its_language_cannot_tell() {
    let site = registered(Backend::Directory);
    for language in Language::ALL {
        let mut follower = Follower::start(&site, language);
        assert!(follower.0.wait().unwrap().success());
        assert_eq!(follower.ending(&site), if language == Language::Go { "crashed" } else { "exited" }, "{language:?}");
    }
}
