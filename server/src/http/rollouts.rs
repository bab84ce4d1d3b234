//! The calls for staged rollouts.

use std::sync::Arc;

use axum::{
    extract::State,
    routing::{MethodRouter, post},
};
use dagstack_config::{Value, store::RolloutPlan};
use dagstack_store::admin::RolloutControl;

use super::{
    App, Shared,
    access::{EntryReader, EntryWriter},
    blocking,
    entries::{NEW_VALUE, NewValue, new_value, write},
    reply::{self, Reply},
    request::{Kind, NUMBER, Received, TEXT, whole_number},
};

const PERCENTS: Kind<Vec<u64>> =
    Kind("a list of whole numbers", |value| value.as_list()?.iter().map(whole_number).collect());
const SECONDS: Kind<f64> = Kind("a number", |value| match value {
    Value::Int(number) => Some(*number as f64),
    Value::Float(number) => Some(*number),
    _ => None,
});

pub async fn progress(State(app): Shared, EntryReader { id, .. }: EntryReader) -> Reply {
    blocking(&app, move |app| Ok(reply::json(&app.store.rollout_progress(&id)?))).await
}

pub async fn start(State(app): Shared, writer: EntryWriter, body: Received) -> Reply {
    write(&app, writer, move |store, id| {
        let body = body.fields(&[&NEW_VALUE[..], &["percents", "first_to", "bake_seconds"]].concat())?;
        let plan = RolloutPlan::new(body.optional("percents", PERCENTS)?.unwrap_or_default());
        let plan = body.optional("first_to", TEXT)?.into_iter().fold(plan, RolloutPlan::first_to);
        let plan = body.optional("bake_seconds", SECONDS)?.into_iter().fold(plan, RolloutPlan::bake_seconds);
        let NewValue { value, if_revision, is_as_written, .. } = new_value(store, id, &body)?;
        Ok(if is_as_written {
            store.stage_as_written(id, value, &plan, if_revision)
        } else {
            store.start_rollout_if(id, value, &plan, if_revision)
        }?)
    })
    .await
}

pub fn control(control: RolloutControl) -> MethodRouter<Arc<App>> {
    post(async move |State(app): Shared, writer: EntryWriter, body: Received| {
        write(&app, writer, move |store, id| {
            Ok(store.control_rollout(id, control, body.fields(&["began"])?.optional("began", NUMBER)?)?)
        })
        .await
    })
}
