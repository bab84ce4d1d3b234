//! Twenty real processes in Python, Node and Go, behind a server that is killed and started again.

use std::{
    process::Stdio,
    time::{Duration, Instant},
};

use dagstack_config::store::{RolloutPlan, RolloutState, Store};
use serde_json::json;
use server_tests::{Language, Program, eventually};

use crate::{
    rollouts::{await_end, await_instances},
    site::*,
};

const PROCESSES: usize = 20;

struct Fleet {
    programs: Vec<Program>,
    operator: Store,
    site: Site,
}

impl Fleet {
    fn start() -> Fleet {
        let site = Site::start(Backend::Server);
        let operator = site.open_with(json!({"report": false}));
        operator.register("app", anything().seed(app(80))).unwrap();
        let start = |language| {
            let mut program = site.program(language);
            program.load(json!({"sources": [{"kind": "store", "store": "store", "ids": ["app"]}]}));
            program.call(json!({"op": "on_section_change", "name": "own", "path": "app", "schema": "service"}));
            program.call(request("subscribe", json!({"name": "given", "id": "app"})));
            program
        };
        let languages = [Language::Python, Language::Node, Language::Go];
        let programs = languages.into_iter().cycle().take(PROCESSES).map(start).collect();
        Fleet { programs, operator, site }
    }

    fn restart_server(&mut self) {
        let server = self.site.server.as_mut().unwrap();
        server.process.stop();
        server.process.resume();
        server.wait_until_ready();
    }

    /// For each process that was ever given this port, the revision that gave it, in rising order.
    fn given(&mut self, port: u32) -> Vec<u64> {
        eventually("every process to have the newest revision", || {
            let newest = self.operator.entry("app").map(|entry| entry.summary.revision);
            let revisions = self.operator.instances("app").map(|all| Vec::from_iter(all.iter().map(|it| it.revision)));
            newest.is_ok_and(|newest| revisions == Ok(vec![newest; PROCESSES]))
        });
        let first = |program: &mut Program| {
            let events = program.call(request("events", json!({"name": "given"})));
            events.as_array()?.iter().find(|event| event["new_value"] == encode(&app(port)))?["revision"].as_u64()
        };
        let mut revisions: Vec<_> = self.programs.iter_mut().filter_map(first).collect();
        revisions.sort_unstable();
        revisions
    }

    fn assert_all_run(&mut self, port: u32) {
        for program in &mut self.programs {
            eventually("the port", || {
                program.call(json!({"op": "get_int", "path": "app.port"})) == encode(&json!(port))
            });
        }
    }

    /// The entry's schema takes any port, and each process's own takes none above 65535.
    fn roll_out_bad(&mut self, port: u32, kills_server: bool) {
        await_instances(&self.operator, "app", PROCESSES);
        let began = Instant::now();
        self.operator.start_rollout("app", app(port), &RolloutPlan::new([10, 50, 100]).bake(Duration::ZERO)).unwrap();
        if kills_server {
            self.restart_server();
        }
        let rollout = await_end(&self.operator, "app", RolloutState::RolledBack);
        let restart = if kills_server { ", with the server's restart" } else { "" };
        eprintln!("a bad value was rolled back in {:.2?}{restart}", began.elapsed());
        assert_mentions(&rollout.cause, &["rejected"]);
        assert_eq!(self.given(port), [rollout.began; 2]);
    }

    /// Gives how many processes each stage added.
    fn roll_out_good(&mut self, port: u32, kills_server: bool) -> Vec<usize> {
        await_instances(&self.operator, "app", PROCESSES);
        let (value, before) = (app(port).to_string(), self.operator.entry("app").unwrap().summary.revision);
        let mut command = self.site.command(&["set", "app", &value, "--rollout", "10,50,100", "--bake", "1s"]);
        let mut command = command.stdout(Stdio::piped()).spawn().unwrap();
        // Its first line shows that it has its reply, which a killed server could otherwise lose.
        let mut lines = std::io::BufRead::lines(std::io::BufReader::new(command.stdout.take().unwrap()));
        assert_mentions(&lines.next().unwrap().unwrap(), &["started"]);
        if kills_server {
            self.restart_server();
        }
        assert_mentions(&lines.last().unwrap().unwrap(), &["promoted"]);
        assert!(command.wait().unwrap().success());
        self.assert_all_run(port);
        let given = self.given(port);
        (1..=3).map(|stage| given.iter().filter(|revision| **revision == before + stage).count()).collect()
    }
}

fn app(port: u32) -> serde_json::Value {
    json!({"name": "app", "port": port})
}

#[test]
fn a_bad_value_stops_at_two_processes_and_a_good_one_reaches_twenty() {
    let mut fleet = Fleet::start();
    fleet.roll_out_bad(70001, false);
    fleet.assert_all_run(80);
    assert_eq!(fleet.roll_out_good(81, false), [2, 8, 10]);
    fleet.roll_out_bad(70002, true);
    fleet.assert_all_run(81);
    // The second stage is half of the processes that have reported again by then.
    let stages = fleet.roll_out_good(82, true);
    assert!(stages[0] == 2 && stages[1] <= 8 && stages.iter().sum::<usize>() == PROCESSES, "{stages:?}");
}
