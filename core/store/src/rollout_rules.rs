//! What each write does to a rollout.
//!
//! Every step is a revision of the entry, whose own value stays the old one until the promotion. So a step is as atomic
//! as any write, and a release that knows nothing of rollouts reads a `set` that changed nothing.

use dagstack_values::{Value, path::format_path};

use crate::{
    EntrySchema, Result, StoreAction, StoreError, StoreErrorCode, admission,
    entry::ENTRY_BYTES,
    error::unfit,
    fleet::Fleet,
    kills::NewKills,
    restart,
    rollout::{Audience, Rollout, RolloutControl, RolloutPlan, RolloutStage, RolloutState, RolloutStep},
    rollout_verdict,
    size_limits::check_json,
    spelling::are_alike,
    storage::{Content, Current, Record, Write},
};

/// The record in force and its rollout, if that is under way.
pub(super) fn under_way(current: &Current) -> Option<(&Record, &Rollout)> {
    let record = current.live()?;
    Some((record, record.rollout.as_ref().filter(|rollout| rollout.is_under_way())?))
}

fn conflict(message: String) -> StoreError {
    StoreError::new(StoreErrorCode::Conflict, message)
}

fn abort_first(id: &str) -> StoreError {
    conflict(format!(
        "a rollout of '{id}' is under way; abort it first. Only a write that just kills flags may pass it"
    ))
}

/// Turns `plain`, the write that would store a value at once, into the first step of its rollout.
pub(super) fn start(
    id: &str,
    current: &Current,
    plain: Option<Write>,
    plan: &RolloutPlan,
    fleet: &Fleet,
) -> Result<Write> {
    let stages = plan.stages(id)?;
    if under_way(current).is_some() {
        return Err(abort_first(id));
    }
    let unchanged = || unfit(id, "would have the same value on both sides; a kill needs no rollout");
    let (old, mut write) = current.live().map(|record| &record.content).zip(plain).ok_or_else(unchanged)?;
    let staged = write.record.content.value.clone();
    if old.value == Value::Null || staged == Value::Null {
        return Err(unfit(id, "needs a value on both sides of a rollout"));
    }
    let revived = NewKills::between(id, &old.metadata, &staged, &old.value);
    if !revived.is_empty() {
        return Err(conflict(format!("a rollout cannot undo the kill of {}; use a plain write", revived.flags())));
    }
    let kills = NewKills::between(id, &old.metadata, &old.value, &staged);
    write.record.content.value = old.value.clone();
    if !kills.is_empty() {
        let check = |content: &Content| admission::check(id, content, current.live_schema(), current);
        write.record.content = kills.added_to(write.record.content, check)?;
    }
    if are_alike(&write.record.content.value, &staged) {
        return Err(unchanged());
    }
    check_sides(id, &write.record.content, &staged, current.live_schema())?;
    let planned = Rollout {
        began: write.record.revision,
        by: write.record.by.clone(),
        state: RolloutState::Running,
        stages,
        stage: 0,
        bake_seconds: plan.bake_seconds,
        step: RolloutStep::Started,
        cause: String::new(),
        audience: Audience { by_seat: rollout_verdict::has_own_seats(fleet), ..Audience::default() },
    };
    let mut rollout = rollout_verdict::widened(planned, fleet, write.record.revision);
    match &rollout.stages[0] {
        _ if rollout.audience.size > 0 => {}
        RolloutStage::Label(label) => return Err(conflict(format!("no instance of '{id}' has the label {label}"))),
        RolloutStage::Percent(_) => {
            return Err(conflict(format!(
                "no instance follows '{id}', so none could try the value; use a plain write"
            )));
        }
    }
    rollout.cause = rollout_verdict::describe_reach(&rollout);
    (write.record.rollout, write.record.staged_value) = (Some(rollout), staged);
    Ok(write)
}

/// What a staged value must pass beside the rules for any value.
fn check_sides(id: &str, old: &Content, staged: &Value, schema: Option<&EntrySchema>) -> Result<()> {
    // Both are in one record, which etcd takes in one request.
    let schema_bytes = schema.map_or(0, |schema| schema.text().len());
    if check_json(id, &old.value)? + check_json(id, staged)? + schema_bytes > ENTRY_BYTES {
        return Err(unfit(id, "is larger, with its schema and its staged value, than the limit of 1 MiB"));
    }
    // A running instance would accept it without trying it, and one that restarts would keep it after a rollback.
    match schema.and_then(|schema| restart::changed_paths(schema.value(), &old.value, staged).pop()) {
        Some(path) => {
            Err(unfit(id, &format!("cannot roll out a change to '{}', which waits for a restart", format_path(&path))))
        }
        None => Ok(()),
    }
}

/// The revision that records `next`, a later state of the rollout in `record`.
pub(super) fn step(current: &Current, record: &Record, next: Rollout, by: &str) -> Write {
    let value = if next.state == RolloutState::Promoted { &record.staged_value } else { &record.content.value };
    let write = current.then(StoreAction::Set, by, Content { value: value.clone(), ..record.content.clone() });
    with_rollout(write, next, record.staged_value.clone())
}

fn with_rollout(mut write: Write, rollout: Rollout, staged: Value) -> Write {
    write.record.staged_value = if rollout.is_under_way() { staged } else { Value::Null };
    write.record.rollout = Some(rollout);
    write
}

/// An operator's step. With `began`, it is for that rollout alone.
pub(super) fn control(
    id: &str,
    current: &Current,
    control: RolloutControl,
    began: Option<u64>,
    by: &str,
) -> Result<Option<Write>> {
    current.live().ok_or_else(|| StoreError::not_found(id))?;
    let (record, rollout) = under_way(current).ok_or_else(|| conflict(format!("no rollout of '{id}' is under way")))?;
    if let Some(began) = began.filter(|began| *began != rollout.began) {
        return Err(conflict(format!("the rollout of '{id}' began at revision {}, not {began}", rollout.began)));
    }
    let (kind, done) = match (control, rollout.state) {
        (RolloutControl::Pause, RolloutState::Paused) | (RolloutControl::Resume, RolloutState::Running) => {
            return Ok(None);
        }
        (RolloutControl::Pause, _) => (RolloutStep::Paused, "paused"),
        (RolloutControl::Resume, _) => (RolloutStep::Resumed, "resumed"),
        (RolloutControl::Promote, _) => (RolloutStep::Promoted, "promoted"),
        (RolloutControl::Abort, _) => (RolloutStep::Aborted, "aborted"),
    };
    let cause = format!("{by} {done} it at {}", rollout.describe_stage());
    Ok(Some(step(current, record, rollout.after(kind, cause), by)))
}

/// Lets a `set` or a `rollback` pass a rollout only if all that it does is to kill flags, on either side's value.
pub(super) fn admit(id: &str, current: &Current, plain: Option<Write>) -> Result<Option<Write>> {
    let Some((record, _)) = under_way(current) else { return Ok(plain) };
    let mut write = plain.ok_or_else(|| abort_first(id))?;
    let written = write.record.content.value.clone();
    let kills = NewKills::between(id, &record.content.metadata, &record.content.value, &written);
    let is_made_from = |side: &Value| kills.applied_to(side).contains(&written);
    if kills.is_empty() || !(is_made_from(&record.content.value) || is_made_from(&record.staged_value)) {
        return Err(abort_first(id));
    }
    write.record.content.value = record.content.value.clone();
    let check = |content: &Content| admission::check(id, content, current.live_schema(), current);
    write.record.content = kills.added_to(write.record.content, check)?;
    Ok(Some(carry(id, current, write)))
}

/// Takes the rollout along with a write that cannot be refused for its sake: a registration, an edit by hand, a kill
/// or a deletion. The rollout ends unless the write leaves the value as it is, or only kills flags.
pub(super) fn carry(id: &str, current: &Current, write: Write) -> Write {
    let Some((record, rollout)) = under_way(current) else { return write };
    let (old, new) = (&record.content, &write.record.content);
    let kills = NewKills::between(id, &old.metadata, &old.value, &new.value);
    if write.record.action.removes() || !kills.applied_to(&old.value).contains(&new.value) {
        let cause = overtaken(write.record.action, &write.record.by);
        return with_rollout(write, rollout.after(RolloutStep::Aborted, cause), Value::Null);
    }
    let schema = write.schema.as_ref().or(current.live_schema());
    let staged = kills.added_to(Content { value: record.staged_value.clone(), ..new.clone() }, |staged| {
        admission::check(id, staged, schema, current).and_then(|()| check_sides(id, new, &staged.value, schema))
    });
    let next = match &staged {
        Err(error) => rollout.after(RolloutStep::RolledBack, format!("it can no longer be staged: {}", error.message)),
        Ok(_) if kills.is_empty() => rollout.after(RolloutStep::Registered, "the entry changed, but not its value"),
        Ok(_) => rollout.after(RolloutStep::Killed, format!("the kill of {} reached both sides", kills.flags())),
    };
    with_rollout(write, next, staged.map(|staged| staged.value).unwrap_or_default())
}

/// Why a rollout ended with a write that was no step of it.
pub(super) fn overtaken(action: StoreAction, by: &str) -> String {
    match action {
        StoreAction::Edit => "the entry's file was edited by hand".into(),
        StoreAction::Register => format!("{by} registered the entry anew"),
        StoreAction::Set | StoreAction::Rollback => format!("{by} wrote the entry with a release that has no rollouts"),
        StoreAction::Delete => format!("{by} deleted the entry"),
        StoreAction::Expire => "the entry expired".into(),
    }
}
