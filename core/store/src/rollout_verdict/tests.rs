//! The rules that depend on time, with a clock of the test's own.

use serde_json::{Value as Json, json};

use super::*;
use crate::{
    StoreAction,
    storage::{Content, Current},
};

/// A rollout that began at revision 2, and one observer of it.
struct Scene {
    record: Record,
    rollout: Rollout,
    observation: Observation,
    start: Instant,
}

/// Each instance is its name, its revision, and how it has ended.
fn fleet(instances: &[(&str, u64, Option<Ending>)]) -> Fleet {
    let list = |has_ended: bool| -> Json {
        let describe = |(name, revision, ended): &(&str, u64, Option<Ending>)| {
            let seat = name.split(':').next();
            json!({"key": name, "name": name, "seat": seat, "labels": {}, "started_at": 0, "state": "accepted",
                "revision": revision, "needs_restart": false, "ended": ended})
        };
        instances.iter().filter(|(_, _, ended)| ended.is_some() == has_ended).map(describe).collect()
    };
    let fleet =
        json!({"id": "a", "revision": 2, "accepted": 0, "total": 0, "instances": list(false), "ended": list(true)});
    serde_json::from_value(fleet).unwrap()
}

impl Scene {
    fn new(percents: &[u64], fleet: &Fleet) -> Scene {
        let planned = Rollout {
            began: 2,
            by: "ada".into(),
            state: RolloutState::Running,
            stages: percents.iter().copied().map(RolloutStage::Percent).collect(),
            stage: 0,
            bake_seconds: 30.0,
            step: RolloutStep::Started,
            cause: String::new(),
            audience: Audience { by_seat: has_own_seats(fleet), ..Audience::default() },
        };
        let record = Current::default().then(StoreAction::Set, "ada", Content::default()).record;
        let (record, rollout) = (Record { revision: 2, ..record }, widened(planned, fleet, 2));
        Scene { record, rollout, observation: Observation::default(), start: Instant::now() }
    }

    fn at(&mut self, seconds: u64, instances: &[(&str, u64, Option<Ending>)]) -> String {
        let now = self.start + Duration::from_secs(seconds);
        match self.observation.judge(&self.record, &self.rollout, false, &fleet(instances), now) {
            Verdict::Step(next) => format!("{:?}: {}", next.step, next.cause),
            Verdict::Baking(baked) => format!("baked {}", baked.as_secs()),
            Verdict::Waiting(what) => what,
        }
    }
}

fn scene_of_one() -> Scene {
    Scene::new(&[10], &fleet(&[("a", 1, None)]))
}

#[test]
fn the_bake_counts_from_the_acceptance() {
    let mut scene = scene_of_one();
    assert_eq!(scene.at(0, &[("a", 1, None)]), "waiting for a to accept it");
    assert_eq!(scene.at(50, &[("a", 2, None)]), "baked 0");
    assert_eq!(scene.at(79, &[("a", 2, None)]), "baked 29");
    assert_eq!(scene.at(80, &[("a", 2, None)]), "Promoted: stage 1 of 1 (10%) passed");
}

#[test]
fn an_instance_that_never_answers_rolls_it_back() {
    let mut scene = scene_of_one();
    assert_eq!(scene.at(0, &[("a", 1, None)]), scene.at(59, &[("a", 1, None)]));
    assert_eq!(scene.at(60, &[("a", 1, None)]), "RolledBack: a did not accept it in 60 s");
}

#[test]
fn a_stage_without_instances_never_passes() {
    let mut scene = scene_of_one();
    let gone = ("a", 2, Some(Ending::Exited));
    assert_eq!(scene.at(0, &[("a", 2, None)]), "baked 0");
    for seconds in [1, 100, 10_000] {
        assert_eq!(scene.at(seconds, &[gone]), "waiting for an instance to try the value");
    }
    assert!(scene.at(10_001, &[gone, ("b", 2, None)]).starts_with("Refilled"));
}

#[test]
fn a_lost_server_is_no_crash_and_its_time_is_no_bake() {
    let mut scene = scene_of_one();
    assert_eq!(scene.at(0, &[("a", 2, None)]), "baked 0");
    for seconds in [20, 70] {
        assert_eq!(scene.at(seconds, &[("a", 2, Some(Ending::Lost)), ("b", 2, None)]), "waiting for a to report");
    }
    assert_eq!(scene.at(71, &[("a", 2, None), ("b", 2, None)]), "baked 0");
}

#[test]
fn only_a_crash_on_the_staged_side_counts() {
    let mut scene = scene_of_one();
    assert_eq!(scene.at(0, &[("a", 2, None), ("b", 2, Some(Ending::Crashed))]), "baked 0");
    assert_eq!(scene.at(1, &[("a", 1, Some(Ending::Crashed))]), "RolledBack: a crashed");
}

#[test]
fn a_process_that_has_its_host_to_itself_keeps_its_side_under_a_new_id() {
    let reaches_successor = |names: [&str; 2]| {
        let before = fleet(&names.map(|name| (name, 1, None)));
        let rollout = Scene::new(&[50], &before).rollout;
        let chosen = members(&rollout, &before).next().unwrap();
        rollout.reaches(&format!("{}:9", chosen.seat), &chosen.seat, &chosen.labels)
    };
    assert!(reaches_successor(["a:1", "b:1"]));
    assert!(!reaches_successor(["a:1", "a:2"]));
}

#[test]
fn a_large_fleet_gets_exact_shares_from_a_small_record() {
    let names: Vec<_> = (0..2000).map(|number| format!("web-{number}")).collect();
    let fleet = fleet(&Vec::from_iter(names.iter().map(|name| (name.as_str(), 1, None))));
    let mut rollout = Scene::new(&[1, 10, 50, 100], &fleet).rollout;
    for (stage, size) in (0..).zip([20, 200, 1000, 2000]) {
        let next = widened(Rollout { stage, ..rollout.clone() }, &fleet, 3);
        assert_eq!(next.audience.size, size);
        assert!(members(&rollout, &fleet).all(|member| is_in(&next, member)));
        assert!(serde_json::to_string(&next).unwrap().len() < 1000);
        rollout = next;
    }
}
