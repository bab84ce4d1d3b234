//! Subscribing, and taking a subscription's events.

use std::rc::Rc;

use dagstack_config::host::{Event, INACTIVE_REASON, Interest, Section, Shape, SubscriptionId};
use dagstack_config::{ChangeEvent, Reader, Value};
use napi::Env;
use napi::bindgen_prelude::{Object, ToNapiValue, Unknown};
use napi_derive::napi;

use crate::failure::throwing;
use crate::from_js::JsText;
use crate::handles::{self, Handle};
use crate::host::{Hooks, drive};
use crate::to_js::{self, OrUndefined, or_undefined};

pub struct SubscribedSection {
    pub path: String,
    shape: Shape,
}

impl SubscribedSection {
    pub fn read(&self, reader: &Reader) -> dagstack_config::Result<Section> {
        reader.section(&self.path, &self.shape)
    }
}

/// With a `shape`, subscribes to a section. Gives the reason if the subscription is not active.
#[napi(catch_unwind)]
pub fn subscribe<'env>(
    env: &'env Env,
    hooks: Hooks<'env>,
    id: i64,
    path: JsText,
    shape: Option<String>,
) -> napi::Result<OrUndefined<&'static str>> {
    let id = id as SubscriptionId;
    drive(env, hooks, |live, host| {
        let path = path.as_path()?;
        let interest = if shape.is_some() { Interest::Section } else { Interest::Leaves };
        if let Some(shape) = shape {
            let section = SubscribedSection { path: path.into(), shape: Shape::from_json(&shape)? };
            live.sections.borrow_mut().insert(id, Rc::new(section));
        }
        let is_active = live.engine.subscribe(id, path, interest, host)?;
        Ok(or_undefined((!is_active).then_some(INACTIVE_REASON)))
    })
}

#[napi(catch_unwind)]
pub fn unsubscribe(handle: Handle, id: i64) -> napi::Result<()> {
    let (live, id) = (handles::live(handle)?, id as SubscriptionId);
    live.engine.unsubscribe(id);
    live.sections.borrow_mut().remove(&id);
    Ok(())
}

/// A changed leaf, or a section's old and new value as converted; `undefined` when there is no more.
#[napi(catch_unwind)]
pub fn next_event(env: &Env, handle: Handle, id: i64) -> napi::Result<Unknown<'_>> {
    let (live, id) = (handles::live(handle)?, id as SubscriptionId);
    let Some(event) = live.engine.next_event(id) else {
        live.deliveries.borrow_mut().remove(&id);
        return ().into_unknown(env);
    };
    let converted = match &event {
        Event::Leaf(leaf) => leaf_fields(env, leaf),
        Event::Section { old, new } => throwing(env, || {
            let section = live.section(id).expect("a section is kept until its subscription ends");
            let (old, new) = (section.read(old)?, section.read(new)?);
            Ok((to_js::typed(env, old.value())?, to_js::typed(env, new.value())?).into_unknown(env)?)
        }),
    };
    live.deliveries.borrow_mut().insert(id, event);
    converted
}

/// `message` without the secrets of the configuration, or of the event that the subscription is being given.
#[napi(catch_unwind)]
pub fn scrub(handle: Handle, id: i64, message: String) -> napi::Result<String> {
    let live = handles::live(handle)?;
    let message = match live.deliveries.borrow().get(&(id as SubscriptionId)) {
        Some(Event::Leaf(leaf)) => leaf.scrub(&message),
        Some(Event::Section { old, new }) => new.scrub(&old.scrub(&message)),
        None => message,
    };
    Ok(live.engine.reader().scrub(&message))
}

fn leaf_fields<'env>(env: &'env Env, leaf: &ChangeEvent) -> napi::Result<Unknown<'env>> {
    let value = |value: Option<&Value>| value.map_or_else(|| ().into_unknown(env), |value| to_js::value(env, value));
    let [masked_old, masked_new] = leaf.masked_values();
    let mut fields = Object::new(env)?;
    fields.set("path", leaf.path.as_str())?;
    fields.set("oldValue", value(leaf.old_value.as_ref())?)?;
    fields.set("newValue", value(leaf.new_value.as_ref())?)?;
    fields.set("maskedOld", value(masked_old)?)?;
    fields.set("maskedNew", value(masked_new)?)?;
    fields.set("sourceId", leaf.source_id.as_str())?;
    fields.set("changeId", leaf.change_id.as_str())?;
    fields.set("timestamp", to_js::epoch_milliseconds(leaf.timestamp))?;
    fields.into_unknown(env)
}
