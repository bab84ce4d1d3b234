//! The requests about feature flags.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};
use dagstack_config::{Config, Evaluation, FlagDefinition, FlagSnapshot, Flags, Map, Value};
use serde::Deserialize;
use serde_json::{Value as Json, json};

pub const OPS: [&str; 12] = [
    "flags",
    "flag_snapshot",
    "flag_hook",
    "exposures",
    "evaluate",
    "answer",
    "flag_value",
    "enabled",
    "enabled_each",
    "list_flags",
    "set_flag",
    "kill",
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Request {
    op: String,
    name: String,
    from: String,
    path: Option<String>,
    key: String,
    customer_id: String,
    customer_ids: Vec<String>,
    attributes: Option<Value>,
    otherwise: Option<Value>,
    definition: WrittenDefinition,
    killed: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenDefinition {
    default: bool,
    percentage: f64,
    allow: Vec<String>,
    deny: Vec<String>,
    killed: bool,
    description: String,
    variants: Value,
    #[serde(rename = "defaultVariant")]
    default_variant: Option<String>,
    rules: Vec<Value>,
    state: Option<String>,
    targeting: Option<Value>,
}

impl From<WrittenDefinition> for FlagDefinition {
    fn from(written: WrittenDefinition) -> FlagDefinition {
        FlagDefinition {
            default: written.default,
            percentage: written.percentage,
            allow: written.allow,
            deny: written.deny,
            killed: written.killed,
            description: written.description,
            variants: written.variants.as_map().cloned().unwrap_or_default(),
            default_variant: written.default_variant,
            rules: written.rules,
            state: written.state,
            targeting: written.targeting,
            metadata: Map::default(),
        }
    }
}

#[derive(Debug)]
enum Held {
    Live(Flags),
    Snapshot(FlagSnapshot),
}

/// The flags objects and snapshots that the runner has named.
#[derive(Debug, Default)]
pub struct HeldFlags(BTreeMap<String, Held>, Exposures);

/// What the hooks have heard.
type Exposures = Arc<Mutex<Vec<Json>>>;

impl HeldFlags {
    pub fn answer(&mut self, config: &Config, request: Request) -> Result<Json> {
        let Request { op, name, from, path, key, customer_id, customer_ids, attributes, otherwise, definition, killed } =
            request;
        let has_attributes = attributes.is_some();
        let attributes = attributes.and_then(|given| given.as_map().cloned()).unwrap_or_default();
        if op == "flags" {
            self.0.insert(name, Held::Live(config.flags(path.as_deref().unwrap_or("flags"))?));
            return Ok(Json::Null);
        }
        Ok(match (op.as_str(), self.0.get(&from).context("no such flags")?) {
            ("evaluate", held) => json!(held.evaluate(&key, &customer_id)?),
            ("answer", held) => {
                let answer = held.snapshot().evaluate_with(&key, &customer_id, &attributes)?;
                json!({"value": answer.value, "variant": answer.variant.as_deref(), "reason": answer.reason, "rule": answer.rule})
            }
            ("flag_value" | "enabled", held) if otherwise.is_some() => {
                json!(held.snapshot().value_or(&key, &customer_id, &attributes, otherwise.unwrap_or_default())?)
            }
            ("flag_value", held) => json!(held.snapshot().value::<Value>(&key, &customer_id, &attributes)?),
            ("enabled", held) if has_attributes => {
                json!(held.snapshot().enabled_with(&key, &customer_id, &attributes)?)
            }
            ("enabled", held) => json!(held.enabled(&key, &customer_id)?),
            ("exposures", _) => json!(std::mem::take(&mut *self.1.lock().expect("no hook panics"))),
            ("flag_hook", Held::Live(flags)) => {
                let (heard, hook) = (self.1.clone(), name.clone());
                let hooked = flags.with_hook(move |it| {
                    let exposure = json!([hook, it.key, it.customer_id, it.variant.as_deref(), it.reason]);
                    heard.lock().expect("no hook panics").push(exposure);
                });
                self.0.insert(name, Held::Live(hooked));
                Json::Null
            }
            ("enabled_each", held) => {
                let digit = |id: &String| Ok(if held.enabled(&key, id)? { '1' } else { '0' });
                json!(customer_ids.iter().map(digit).collect::<Result<String>>()?)
            }
            ("list_flags", Held::Live(flags)) => list(&flags.snapshot()),
            ("list_flags", Held::Snapshot(snapshot)) => list(snapshot),
            ("flag_snapshot", Held::Live(flags)) => {
                self.0.insert(name, Held::Snapshot(flags.snapshot()));
                Json::Null
            }
            ("set_flag", Held::Live(flags)) => json!(flags.set(&key, definition.into())?),
            ("kill", Held::Live(flags)) => json!(flags.kill(&key, killed.unwrap_or(true))?),
            _ => bail!("a snapshot has no {op}"),
        })
    }
}

impl Held {
    fn snapshot(&self) -> FlagSnapshot {
        match self {
            Held::Live(flags) => flags.snapshot(),
            Held::Snapshot(snapshot) => snapshot.clone(),
        }
    }

    fn evaluate<'a>(&self, key: &'a str, customer_id: &'a str) -> dagstack_config::Result<Evaluation<'a>> {
        match self {
            Held::Live(flags) => flags.evaluate(key, customer_id),
            Held::Snapshot(snapshot) => snapshot.evaluate(key, customer_id),
        }
    }

    fn enabled(&self, key: &str, customer_id: &str) -> dagstack_config::Result<bool> {
        match self {
            Held::Live(flags) => flags.enabled(key, customer_id),
            Held::Snapshot(snapshot) => snapshot.enabled(key, customer_id),
        }
    }
}

fn list(snapshot: &FlagSnapshot) -> Json {
    let with_key = |(key, definition)| {
        let mut flag = json!(Value::from(definition));
        flag["key"] = json!(key);
        flag
    };
    let flags: Json = snapshot.list().collect::<BTreeMap<_, _>>().into_iter().map(with_key).collect();
    json!({"version": snapshot.version(), "flags": flags})
}

pub fn check_rollback(request: &Json) -> Result<Json> {
    let records = request["records"].as_array().context("no records")?;
    let needs = request["needs"].as_str().context("no needs")?;
    let old_reader = |record: &&Json| record.get(needs).map(drop).ok_or_else(|| format!("no {needs}"));
    let id = |record: &&Json| Some(record[request["id"].as_str()?].as_str()?.to_owned());
    Ok(json!(dagstack_config::check_rollback(records, old_reader, id).collect::<Vec<_>>()))
}
