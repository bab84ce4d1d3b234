//! `store rollout`, and the options that make `store set` start one.

use std::{thread, time::Duration};

use clap::{ArgGroup, Args, Subcommand};
use dagstack_config::store::{Result, Rollout, RolloutPlan, RolloutState, StoreError, StoreErrorCode, StoreRevision};
use dagstack_store::admin::{AdminStore, RolloutControl};
use serde_json::json;

use crate::{
    load::Shared,
    outcome::{Outcome, Verdict},
    screen::{STRONG, Screen},
};

const POLL: Duration = Duration::from_millis(100);
const OUTAGE_POLL: Duration = Duration::from_millis(500);
/// A stage waits for a moment at each step, which is not worth a line.
const POLLS_BEFORE_WAITING: u32 = 20;

#[derive(Args)]
#[command(group = ArgGroup::new("staged").multiple(true))]
pub struct Plan {
    /// Give the value to these shares of the instances in turn, such as 10,50,100, and follow that
    #[arg(long, value_name = "PERCENTS", value_delimiter = ',', value_parser = percent, group = "staged")]
    rollout: Vec<u64>,

    /// Give the value first to the instances that have this label
    #[arg(long, value_name = "KEY=VALUE", group = "staged")]
    first_to: Option<String>,

    /// How long each stage must run without a fault [default: 60s]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration, requires = "staged")]
    bake: Option<Duration>,

    /// Start the rollout, and do not follow it
    #[arg(long, requires = "staged")]
    pub detach: bool,
}

fn percent(text: &str) -> Result<u64, &'static str> {
    text.trim().trim_end_matches('%').parse().map_err(|_| "it must be a whole number from 1 to 100")
}

impl Plan {
    /// `None` for a plain write.
    pub fn asked_for(&self) -> Option<RolloutPlan> {
        let plan = self.bake.into_iter().fold(RolloutPlan::new(self.rollout.clone()), RolloutPlan::bake);
        let plan = self.first_to.iter().fold(plan, RolloutPlan::first_to);
        (!self.rollout.is_empty() || self.first_to.is_some()).then_some(plan)
    }
}

#[derive(Subcommand)]
pub enum Action {
    /// Print how far it has come
    Status { id: String },
    /// Print its steps until it ends; exit with 1 unless it is promoted
    Follow { id: String },
    /// Hold it at its stage; a fault still rolls it back
    Pause { id: String },
    /// Let it go on after a pause
    Resume { id: String },
    /// Give its value to every reader now
    Promote { id: String },
    /// Give the old value back to every reader
    Abort { id: String },
}

impl Action {
    pub fn run(self, store: &AdminStore, shared: &Shared, out: &mut Screen) -> Outcome {
        let (id, control) = match self {
            Action::Status { id } => return status(store, &id, shared, out),
            Action::Follow { id } => return follow(store, &id, latest(store, &id)?.began, false, shared, out),
            Action::Pause { id } => (id, RolloutControl::Pause),
            Action::Resume { id } => (id, RolloutControl::Resume),
            Action::Promote { id } => (id, RolloutControl::Promote),
            Action::Abort { id } => (id, RolloutControl::Abort),
        };
        let revision = store.control_rollout(&id, control, None)?;
        for past in store.history_page(&id, revision, revision, false)?.revisions {
            print_step(&id, &past, shared, out);
        }
        Ok(Verdict::Fine)
    }
}

/// The entry's newest rollout, which may have ended before later writes.
fn latest(store: &AdminStore, id: &str) -> Result<Rollout> {
    let none = || StoreError::new(StoreErrorCode::NotFound, format!("the history of '{id}' has no rollout"));
    match store.rollout(id)? {
        Some(rollout) => Ok(rollout),
        None => store.history(id, false)?.into_iter().rev().find_map(|past| past.rollout).ok_or_else(none),
    }
}

fn status(store: &AdminStore, id: &str, shared: &Shared, out: &mut Screen) -> Outcome {
    let progress = store.rollout_progress(id)?;
    if shared.json {
        out.json(&progress);
        return Ok(Verdict::Fine);
    }
    let rollout = progress.rollout.map_or_else(|| latest(store, id), Ok)?;
    out.styled(STRONG, &words(rollout.state));
    if !rollout.is_under_way() {
        out.text(": ").text(&rollout.cause).end_line();
        return Ok(Verdict::Fine);
    }
    let (staged, fleet) = (progress.staged.len(), progress.fleet);
    out.text(&format!(" at {}, which reaches {staged} of {fleet}", rollout.describe_stage()));
    out.text(&format!(" and is accepted by {}", progress.accepted)).end_line();
    if let Some(waiting) = progress.waiting.filter(|_| rollout.state == RolloutState::Running) {
        out.text(&waiting).end_line();
    }
    Ok(Verdict::Fine)
}

/// Prints the steps of the rollout that began at that revision. They come from the history, so none is missed.
pub fn follow(
    store: &AdminStore,
    id: &str,
    began: u64,
    only_start: bool,
    shared: &Shared,
    out: &mut Screen,
) -> Outcome {
    let (mut printed, mut is_cut_off, mut waiting) = (began - 1, false, (None, 0));
    loop {
        // The page starts at a known step, since only that shows how a write that is no step ended the rollout.
        let read = store.history_page(id, printed.max(began), u64::MAX, false).and_then(|page| {
            let goes_on =
                page.revisions.last().and_then(|last| last.rollout.as_ref()).is_some_and(Rollout::is_under_way);
            Ok((goes_on.then(|| store.rollout_progress(id)).transpose()?, page))
        });
        let (progress, page) = match read {
            Ok(read) => read,
            Err(error) if error.code == StoreErrorCode::AdapterError => {
                if !std::mem::replace(&mut is_cut_off, true) {
                    log::warn!("{}; the rollout is kept, and this command tries again", error.message);
                }
                thread::sleep(OUTAGE_POLL);
                continue;
            }
            Err(error) => return Err(error.into()),
        };
        is_cut_off = false;
        let is_own = |past: &StoreRevision| past.rollout.as_ref().is_some_and(|rollout| rollout.began == began);
        if !page.revisions.first().is_some_and(is_own) {
            let message = format!("the history of '{id}' no longer has this rollout, as after a restore from a backup");
            return Err(StoreError::new(StoreErrorCode::NotFound, message).into());
        }
        for past in page.revisions.iter().filter(|past| past.revision > printed) {
            print_step(id, past, shared, out);
            match &past.rollout {
                _ if only_start => return Ok(Verdict::Fine),
                Some(rollout) if rollout.is_under_way() => {}
                Some(rollout) if rollout.state == RolloutState::Promoted => return Ok(Verdict::Fine),
                _ => return Ok(Verdict::AtFault),
            }
        }
        printed = page.revisions.last().map_or(printed, |last| last.revision);
        let now = progress.and_then(|progress| progress.waiting);
        waiting = if now == waiting.0 { (now, waiting.1 + 1) } else { (now, 0) };
        if let (Some(what), POLLS_BEFORE_WAITING) = &waiting {
            log::warn!("{what}");
        }
        out.flush()?;
        thread::sleep(POLL);
    }
}

fn print_step(id: &str, past: &StoreRevision, shared: &Shared, out: &mut Screen) {
    let Some(rollout) = &past.rollout else { return };
    if shared.json {
        let Rollout { state, stage, step, cause, .. } = rollout;
        let revision = past.revision;
        out.json(
            &json!({"id": id, "revision": revision, "step": step, "cause": cause, "state": state, "stage": stage}),
        );
    } else {
        out.styled(STRONG, &words(rollout.step)).text(": ").text(&rollout.cause).end_line();
    }
}

/// `rolled back` for `RolledBack`.
pub fn words(variant: impl serde::Serialize) -> String {
    json!(variant).as_str().unwrap_or_default().replace('_', " ")
}
