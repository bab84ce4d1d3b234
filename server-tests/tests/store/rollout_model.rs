//! A seeded mix of rollouts, their controls, plain writes, kills and restarts, against a model of both sides.

use std::time::Duration;

use dagstack_config::store::{RolloutPlan, RolloutState, Store, StoreErrorCode};
use serde_json::{Value as Json, json};
use server_tests::eventually;

use crate::{
    rollouts::{BAD_PORT, Instance, LONG, await_end, await_instances, fleet},
    site::*,
};

on_every_backend!(rollouts_keep_to_the_model);

const INSTANCES: usize = 4;

#[derive(Clone, Copy, Debug)]
enum Step {
    /// Starts a rollout that stays at this share.
    Stage(u64),
    RollOutGood,
    RollOutBad,
    Write,
    Kill,
    PauseAndResume,
    Promote,
    Abort,
    RestartInstance,
}

struct Model {
    site: Site,
    operator: Store,
    instances: Vec<Instance>,
    /// Each port that the entry itself has had.
    ports: Vec<i64>,
    /// The staged port, and the port that each instance has.
    staged: Option<(i64, Vec<i64>)>,
    killed: usize,
    last_port: i64,
}

impl Model {
    fn value(&self, port: i64) -> Json {
        let flags = (0..self.killed).map(|number| (format!("f{number}"), json!({"killed": true})));
        json!({"port": port, "flags": flags.collect::<Json>()})
    }

    fn port(&self) -> i64 {
        *self.ports.last().unwrap()
    }

    fn start(&self, port: i64, percents: &[u64], bake: Duration) -> bool {
        let plan = RolloutPlan::new(percents.iter().copied()).bake(bake);
        self.unless_staged(self.operator.start_rollout("http", self.value(port), &plan))
    }

    /// Checks that a write was refused just if a rollout is under way, and gives whether it was made.
    fn unless_staged(&self, written: dagstack_config::store::Result<u64>) -> bool {
        let expected = self.staged.as_ref().map(|_| StoreErrorCode::Conflict);
        assert_eq!(written.as_ref().err().map(|error| error.code), expected, "{written:?}");
        written.is_ok()
    }

    fn take(&mut self, step: Step, chosen: usize) {
        self.last_port += 1;
        let (port, is_staged) = (self.last_port, self.staged.is_some());
        match step {
            Step::Stage(percent) if self.start(port, &[percent], LONG) => {
                let side = |instance: &Instance| get(&instance.store, "http")["port"].as_i64().unwrap();
                let sides: Vec<_> = self.instances.iter().map(side).collect();
                let reached = sides.iter().filter(|side| **side == port).count();
                assert_eq!(reached, (INSTANCES * percent as usize / 100).max(1));
                self.staged = Some((port, sides));
            }
            Step::RollOutGood if self.start(port, &[25, 100], Duration::ZERO) => {
                await_end(&self.operator, "http", RolloutState::Promoted);
                self.ports.push(port);
            }
            Step::RollOutBad if self.start(BAD_PORT, &[25, 100], Duration::ZERO) => {
                assert_eq!(await_end(&self.operator, "http", RolloutState::RolledBack).stage, 0);
            }
            Step::Write if self.unless_staged(self.operator.set("http", self.value(port))) => self.ports.push(port),
            Step::Stage(_) | Step::RollOutGood | Step::RollOutBad | Step::Write => {}
            Step::Kill => {
                self.killed += 1;
                self.operator.set("http", self.value(self.port())).unwrap();
            }
            Step::PauseAndResume => {
                assert_eq!(self.operator.pause_rollout("http").is_ok(), is_staged);
                assert_eq!(self.operator.resume_rollout("http").is_ok(), is_staged);
            }
            Step::Promote => {
                assert_eq!(self.operator.promote_rollout("http").is_ok(), is_staged);
                self.ports.extend(self.staged.take().map(|(port, _)| port));
            }
            Step::Abort => {
                assert_eq!(self.operator.abort_rollout("http").is_ok(), is_staged);
                self.staged = None;
            }
            Step::RestartInstance => {
                // The new run starts first, so that the stage is never without an instance, however slow the machine.
                let restarted = Instance::start(&self.site, json!({"instance_name": format!("web-{chosen}")}));
                await_instances(&self.operator, "http", INSTANCES + 1);
                std::mem::replace(&mut self.instances[chosen], restarted).store.close();
                await_instances(&self.operator, "http", INSTANCES);
            }
        }
    }

    fn check(&self, step: Step) {
        assert_eq!(get(&self.operator, "http"), self.value(self.port()), "after {step:?}");
        for (at, instance) in self.instances.iter().enumerate() {
            let expected = self.value(self.staged.as_ref().map_or(self.port(), |(_, sides)| sides[at]));
            eventually(&format!("web-{at} after {step:?}"), || {
                plain(&instance.config.get("http").unwrap()) == expected
            });
        }
    }
}

/// `MODEL_SEED` chooses another order of the steps.
fn rollouts_keep_to_the_model(backend: Backend) {
    let seed = std::env::var("MODEL_SEED").map_or(1, |seed| seed.parse().expect("MODEL_SEED is a number"));
    let mut random = fastrand::Rng::with_seed(seed);
    use Step::*;
    let each = [Stage(10), Stage(50), Stage(100), RollOutGood, RollOutBad, Write, Kill, PauseAndResume, Promote, Abort];
    let mut steps = [&each[..], &[RestartInstance, Abort]].concat().repeat(5);
    random.shuffle(&mut steps);

    let (site, operator, instances) = fleet(backend, INSTANCES);
    let mut model = Model { site, operator, instances, ports: vec![81], staged: None, killed: 0, last_port: 81 };
    model.operator.set("http", model.value(81)).unwrap();
    for step in steps {
        model.take(step, random.usize(..INSTANCES));
        model.check(step);
    }
    // A reader that knows nothing of rollouts sees the values of the history, and those were never staged ones.
    let history = model.operator.history("http", true).unwrap();
    let mut ports: Vec<_> = history[1..].iter().map(|past| plain(&past.value)["port"].as_i64().unwrap()).collect();
    ports.dedup();
    assert_eq!(ports, model.ports);
}
