//! The requests about stores.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};
use dagstack_config::store::{
    Registration, Rollout, RolloutPlan, Store, StoreError, StoreEvent, StoreEventKind, StoreInstance, StoreOptions,
    StoreRevision, StoreSubscription, StoreSummary,
};
use dagstack_config::{SecretBackend, Value};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::remote::{With, WrittenTls, seconds};
use crate::secrets::WrittenSecretSource;
use crate::{decode, locked, to_datum};

type Heard = Arc<Mutex<Vec<Json>>>;

static STORES: Mutex<BTreeMap<String, Store>> = Mutex::new(BTreeMap::new());
static SUBSCRIPTIONS: Mutex<BTreeMap<String, (StoreSubscription, Heard)>> = Mutex::new(BTreeMap::new());

#[derive(Default, Deserialize)]
#[serde(default)]
struct Options {
    location: Option<String>,
    bootstrap: Option<PathBuf>,
    variables: Vec<String>,
    secrets: Option<bool>,
    secret_sources: Vec<WrittenSecretSource>,
    ttl_seconds: Option<f64>,
    token: Option<String>,
    username: Option<String>,
    password: Option<String>,
    tls: Option<WrittenTls>,
    timeout: Option<f64>,
    author: Option<String>,
    masked_keys: Option<Vec<String>>,
    instance_name: Option<String>,
    labels: BTreeMap<String, String>,
    report: Option<bool>,
}

pub fn named(name: &str) -> Result<Store> {
    locked(&STORES).get(name).cloned().context("no such store")
}

pub fn answer(op: &str, request: &Json) -> Result<Json> {
    let text = |field: &str| request[field].as_str().with_context(|| format!("no {field}"));
    let value = |field: &str| request.get(field).map(decode).transpose();
    if op == "store_open" {
        locked(&STORES).remove(text("store")?).iter().for_each(Store::close);
        let store = Options::deserialize(request)?.build()?.open()?;
        locked(&STORES).insert(text("store")?.into(), store);
        return Ok(Json::Null);
    }
    let store = named(text("store")?)?;
    let subscription = || locked(&SUBSCRIPTIONS).get(text("name")?).cloned().context("no such subscription");
    Ok(match op {
        "store_register" => {
            let registration = Registration::new(decode(&request["schema"])?, text("name")?, text("description")?)
                .with(value("seed")?, Registration::seed)
                .with(value("initial_value")?, Registration::initial_value)
                .with(value("metadata")?, Registration::metadata);
            json!(store.register(text("id")?, registration)?)
        }
        "store_get" if request["raw"] == true => encode(&store.entry(text("id")?)?.value),
        "store_get" => encode(&store.get(text("id")?)?),
        "store_entry" => {
            let entry = store.entry(text("id")?)?;
            let mut described = describe_summary(&entry.summary);
            described["value"] = encode(&entry.value);
            described
        }
        "store_set" => json!(store.set_if(text("id")?, decode(&request["value"])?, request["if_revision"].as_u64())?),
        "store_list" => store.list()?.iter().map(describe_summary).collect(),
        "store_schema" => describe_summary(&store.schema(text("id")?)?),
        "store_delete" => json!(store.delete(text("id")?)?),
        "store_history" => {
            store.history(text("id")?, request["reveal"] == true)?.iter().map(describe_revision).collect()
        }
        "store_rollback" => {
            let revision = request["revision"].as_u64().context("no revision")?;
            json!(store.rollback_if(text("id")?, revision, request["if_revision"].as_u64())?)
        }
        "store_start_rollout" => {
            let plan = RolloutPlan::new(Option::<Vec<u64>>::deserialize(&request["percents"])?.unwrap_or_default())
                .with(request["first_to"].as_str(), RolloutPlan::first_to)
                .with(seconds(request["bake"].as_f64()), RolloutPlan::bake);
            let (value, revision) = (decode(&request["value"])?, request["if_revision"].as_u64());
            json!(store.start_rollout_if(text("id")?, value, &plan, revision)?)
        }
        "store_rollout" => json!(store.rollout(text("id")?)?.as_ref().map(describe_rollout)),
        "store_pause_rollout" => json!(store.pause_rollout(text("id")?)?),
        "store_resume_rollout" => json!(store.resume_rollout(text("id")?)?),
        "store_promote_rollout" => json!(store.promote_rollout(text("id")?)?),
        "store_abort_rollout" => json!(store.abort_rollout(text("id")?)?),
        "store_subscribe" => {
            let replaced = locked(&SUBSCRIPTIONS).insert(text("name")?.into(), subscribe(&store, request)?);
            json!(replaced.map(|(subscription, _)| subscription.unsubscribe()))
        }
        "store_unsubscribe" => json!(subscription()?.0.unsubscribe()),
        "store_events" => json!(*locked(&subscription()?.1)),
        "store_printed" => {
            let results = |id| Ok::<_, StoreError>((store.entry(id)?, store.history(id, true)?));
            let results = request["id"].as_str().map(results).transpose()?;
            json!(format!("{store:?}\n{store:#?}\n{results:?}\n{results:#?}"))
        }
        "store_instances" => store.instances(text("id")?)?.iter().map(describe_instance).collect(),
        "store_report_unhealthy" => json!(store.report_unhealthy(text("reason")?)),
        "store_report_healthy" => json!(store.report_healthy()),
        "store_close" => json!(store.close()),
        _ => bail!("unknown op {op}"),
    })
}

impl Options {
    fn build(self) -> Result<StoreOptions> {
        let mut options = Store::options()
            .with(self.location, StoreOptions::location)
            .with(self.bootstrap, StoreOptions::bootstrap)
            .variables(self.variables)
            .with(self.secrets, StoreOptions::secrets)
            .with(seconds(self.ttl_seconds), StoreOptions::ttl)
            .with(self.token, StoreOptions::token)
            .with(self.username.zip(self.password), |options, (name, password)| options.login(name, password))
            .with(self.tls.map(WrittenTls::build), StoreOptions::tls)
            .with(seconds(self.timeout), StoreOptions::timeout)
            .with(self.masked_keys, StoreOptions::masked_keys)
            .with(self.instance_name, StoreOptions::instance_name)
            .labels(self.labels)
            .with(self.report, StoreOptions::report)
            .with(self.author, StoreOptions::author);
        for source in self.secret_sources {
            options = options.secret_source(SecretBackend::new(source.spec()?)?);
        }
        Ok(options)
    }
}

fn subscribe(store: &Store, request: &Json) -> Result<(StoreSubscription, Heard)> {
    let kinds = Option::<Vec<StoreEventKind>>::deserialize(&request["events"])?.unwrap_or_default();
    let (heard, fails) = (Heard::default(), request["fail"] == true);
    let events = heard.clone();
    let hear = move |event| {
        locked(&events).push(describe_event(&event));
        if fails {
            std::panic::resume_unwind(Box::new("asked to fail"));
        }
    };
    Ok((store.subscribe(request["id"].as_str(), &kinds, hear)?, heard))
}

fn encode(value: &Value) -> Json {
    to_datum(value).encode()
}

fn describe_summary(summary: &StoreSummary) -> Json {
    json!({
        "id": summary.id,
        "name": summary.name,
        "description": summary.description,
        "metadata": encode(&summary.metadata),
        "schema": summary.schema.as_ref().map(|schema| encode(schema.value())),
        "revision": summary.revision,
        "updated_at": summary.updated_at as f64 / 1000.0,
        "updated_by": summary.updated_by,
    })
}

fn describe_revision(change: &StoreRevision) -> Json {
    let mut described = json!({
        "revision": change.revision,
        "at": change.at as f64 / 1000.0,
        "by": change.by,
        "action": change.action,
        "value": encode(&change.value),
    });
    change.rollout.iter().for_each(|rollout| described["rollout"] = describe_rollout(rollout));
    described
}

fn describe_rollout(rollout: &Rollout) -> Json {
    json!({
        "began": rollout.began,
        "by": rollout.by,
        "state": rollout.state,
        "stages": Vec::from_iter(rollout.stages.iter().map(ToString::to_string)),
        "stage": rollout.stage,
        "bake_seconds": rollout.bake_seconds.round() as u64,
        "step": rollout.step,
        "cause": rollout.cause,
    })
}

fn describe_instance(instance: &StoreInstance) -> Json {
    let mut described = json!(instance);
    described["started_at"] = json!(instance.started_at as f64 / 1000.0);
    described.as_object_mut().and_then(|fields| fields.remove("ended"));
    described
}

fn describe_event(event: &StoreEvent) -> Json {
    json!({
        "kind": event.kind,
        "id": event.id,
        "revision": event.revision,
        "at": event.at as f64 / 1000.0,
        "by": event.by,
        "old_value": encode(&event.old_value),
        "new_value": encode(&event.new_value),
        "printed": format!("{event:?}\n{event:#?}"),
    })
}

pub fn describe_error(error: &StoreError) -> Json {
    let printed = format!("{error}\n{error:?}\n{error:#?}");
    json!({"code": error.code, "message": error.message, "fields": error.fields, "printed": printed})
}
