//! The requests that change a configuration or follow its changes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail};
use dagstack_config::{ChangeEvent, Config, Override, Reader, SourceStatus, Subscription, Value};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::{decode, locked, schemas, to_datum};

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Request {
    op: String,
    name: String,
    path: String,
    schema: String,
    value: Json,
    then: Option<Box<Request>>,
    fail: bool,
}

/// A config, and what the runner has named. Callbacks share it.
pub struct Live {
    pub config: Config,
    readers: Mutex<HashMap<String, Reader>>,
    overrides: Mutex<HashMap<String, Override>>,
    subscriptions: Mutex<HashMap<String, Subscription>>,
    events: Mutex<HashMap<String, Vec<Json>>>,
}

impl Live {
    pub fn new(config: Config) -> Arc<Live> {
        let (readers, overrides, subscriptions, events) = Default::default();
        Arc::new(Live { config, readers, overrides, subscriptions, events })
    }

    pub fn reader(&self, name: Option<&str>) -> Result<Reader> {
        match name {
            Some(name) => locked(&self.readers).get(name).cloned().context("no such view or scope"),
            None => Ok(Reader::clone(&self.config)),
        }
    }

    pub fn answer(self: &Arc<Self>, request: &Request) -> Result<Json> {
        let (config, name, path) = (&self.config, request.name.clone(), request.path.as_str());
        match request.op.as_str() {
            "view" => drop(locked(&self.readers).insert(name, config.view())),
            "hold_scope" => drop(locked(&self.readers).insert(name, config.scope(path)?)),
            "reload" => config.reload()?,
            "refresh_secrets" => config.refresh_secrets()?,
            "close" => config.close(),
            "set" => config.set(path, decode(&request.value)?)?,
            "unset" => config.unset(path)?,
            "reset" => config.reset(path)?,
            "override" => {
                let values = decode(&request.value)?;
                let values = values.as_map().context("an override is a map")?.iter();
                let held = config.override_with(values.map(|(path, value)| (path, value.clone())))?;
                locked(&self.overrides).insert(name, held);
            }
            "restore" => locked(&self.overrides).remove(&name).context("no such override")?.restore()?,
            "on_change" | "on_section_change" => return self.subscribe(request),
            "unsubscribe" => {
                let subscription = locked(&self.subscriptions).get(&name).cloned();
                subscription.context("no such subscription")?.unsubscribe();
            }
            "events" => return Ok(json!(locked(&self.events).entry(name).or_default())),
            "status" => return Ok(config.status().iter().map(describe_status).collect()),
            "revisions" => return Ok(config.status().iter().map(|status| json!(status.revision)).collect()),
            "fingerprint" => return Ok(json!(config.fingerprint())),
            "metrics" => return Ok(json!(config.metrics())),
            op => bail!("unknown op {op}"),
        }
        Ok(Json::Null)
    }

    fn subscribe(self: &Arc<Self>, request: &Request) -> Result<Json> {
        let (live, asked) = (self.clone(), request.clone());
        let hear = move |event: Json| {
            if let Some(then) = &asked.then {
                live.answer(then).expect("a callback's own request succeeds");
            }
            locked(&live.events).entry(asked.name.clone()).or_default().push(event);
            if asked.fail {
                // Unlike `panic!`, this prints nothing.
                std::panic::resume_unwind(Box::new("asked to fail"));
            }
        };
        let subscription = match request.op.as_str() {
            "on_change" => self.config.on_change(&request.path, move |event| hear(describe_event(event)))?,
            _ => schemas::named(&request.schema)?.subscribe(&self.config, &request.path, Box::new(hear))?,
        };
        locked(&self.subscriptions).insert(request.name.clone(), subscription.clone());
        Ok(json!({
            "path": subscription.path(),
            "active": subscription.active(),
            "inactive_reason": subscription.inactive_reason(),
        }))
    }
}

fn describe_event(event: &ChangeEvent) -> Json {
    let encode = |value: &Option<Value>| value.as_ref().map(|value| to_datum(value).encode());
    json!({
        "path": event.path,
        "old_value": encode(&event.old_value),
        "new_value": encode(&event.new_value),
        "added": event.added(),
        "removed": event.removed(),
        "source_id": event.source_id,
        "change_id": event.change_id,
        "timestamp": seconds(event.timestamp),
        "printed": format!("{event:?}\n{event:#?}"),
    })
}

fn describe_status(status: &SourceStatus) -> Json {
    json!({
        "source_id": status.source_id,
        "watched": status.watched,
        "healthy": status.healthy,
        "accepted_at": seconds(status.accepted_at),
        "last_error": status.last_error.as_ref().map(|error| error.reason().as_str()),
    })
}

fn seconds(time: SystemTime) -> f64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}
