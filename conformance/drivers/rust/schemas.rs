//! The protocol's named schemas, as serde types.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, bail};
use conformance::datum::Datum;
use dagstack_config::schema::Schema as JsonSchema;
use dagstack_config::{ByteSize, Config, ConfigBuilder, Reader, Subscription, Value};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value as Json, json};

pub fn named(schema: &str) -> Result<&'static dyn Schema> {
    Ok(match schema {
        "app" => &PhantomData::<App>,
        "server" => &PhantomData::<Server>,
        "pool" => &PhantomData::<Pool>,
        "database" => &PhantomData::<Database>,
        "cluster" => &PhantomData::<Cluster>,
        "optionals" => &PhantomData::<Optionals>,
        "sizes" => &PhantomData::<Sizes>,
        "service" => &PhantomData::<Service>,
        "login" => &PhantomData::<Login>,
        "tree" => &PhantomData::<Tree>,
        text if text.starts_with('{') => Box::leak(Box::new(JsonSchema::from_json(text)?)),
        _ => bail!("unknown schema {schema}"),
    })
}

/// Whether the last load that had a schema had a JSON Schema.
static HAS_JSON_SCHEMA: AtomicBool = AtomicBool::new(false);

/// The settings of a load whose schema is `app` or a JSON Schema.
pub fn settings(reader: &Reader) -> Result<Datum> {
    match HAS_JSON_SCHEMA.load(Ordering::Relaxed) {
        true => record(&*reader.settings::<Value>()?),
        false => record(&*reader.settings::<App>()?),
    }
}

pub trait Schema {
    fn give_to(&self, builder: ConfigBuilder) -> ConfigBuilder;
    fn read(&self, reader: &Reader, path: &str) -> Result<Datum>;
    fn subscribe(&self, config: &Config, path: &str, hear: Box<dyn Fn(Json) + Send>) -> Result<Subscription>;
}

impl<T: DeserializeOwned + Serialize + Send + Sync + 'static> Schema for PhantomData<T> {
    fn give_to(&self, builder: ConfigBuilder) -> ConfigBuilder {
        HAS_JSON_SCHEMA.store(false, Ordering::Relaxed);
        if TypeId::of::<T>() != TypeId::of::<App>() {
            return builder.schema::<T>();
        }
        // Serde tells neither its defaults nor its secrets, so a Rust program gives them as options.
        let defaults: Value = serde_json::from_str(APP_DEFAULTS).expect("it is JSON");
        builder.schema::<T>().defaults(defaults).masked_keys(["$.pin"])
    }

    fn read(&self, reader: &Reader, path: &str) -> Result<Datum> {
        record(reader.get_section::<T>(path)?)
    }

    fn subscribe(&self, config: &Config, path: &str, hear: Box<dyn Fn(Json) + Send>) -> Result<Subscription> {
        let encode = |section: T| record(section).expect("a section can be written").encode();
        Ok(config.on_section_change(path, move |old, new| hear(json!({"old": encode(old), "new": encode(new)})))?)
    }
}

impl Schema for JsonSchema {
    fn give_to(&self, builder: ConfigBuilder) -> ConfigBuilder {
        HAS_JSON_SCHEMA.store(true, Ordering::Relaxed);
        builder.json_schema(self)
    }

    fn read(&self, reader: &Reader, path: &str) -> Result<Datum> {
        record(reader.get_section_with::<Value>(path, self)?)
    }

    fn subscribe(&self, _: &Config, _: &str, _: Box<dyn Fn(Json) + Send>) -> Result<Subscription> {
        bail!("a subscription in Rust takes a type, and no JSON Schema")
    }
}

fn record(section: impl Serialize) -> Result<Datum> {
    Datum::from_yaml(&serde_yaml::to_value(section)?)
}

/// Writes `!ms 250`, a case's spelling of a duration.
fn tagged<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_newtype_variant("Duration", 0, "ms", &(duration.as_nanos() as f64 / 1e6))
}

fn tagged_option<S: Serializer>(duration: &Option<Duration>, serializer: S) -> Result<S::Ok, S::Error> {
    match duration {
        Some(duration) => tagged(duration, serializer),
        None => serializer.serialize_none(),
    }
}

#[derive(Deserialize, Serialize)]
struct Server {
    host: String,
    port: i64,
}

#[derive(Deserialize, Serialize)]
struct Pool {
    host: String,
    pool_size: i64,
}

#[derive(Deserialize, Serialize)]
struct Database {
    host: String,
    port: i64,
    pool_size: i64,
}

#[derive(Deserialize, Serialize)]
struct Cluster {
    #[serde(default)]
    servers: Vec<Server>,
}

#[derive(Deserialize, Serialize)]
struct Sizes {
    body: ByteSize,
    cache: Option<ByteSize>,
}

#[derive(Deserialize, Serialize)]
struct Optionals {
    text: Option<String>,
    count: Option<i64>,
    ratio: Option<f64>,
    flag: Option<bool>,
    #[serde(serialize_with = "tagged_option")]
    wait: Option<Duration>,
    id: Option<i64>,
}

#[derive(Deserialize, Serialize)]
struct Service {
    name: String,
    #[serde(default = "default_port")]
    port: Port,
    #[serde(default)]
    debug: bool,
    #[serde(default = "default_ratio")]
    ratio: f64,
    #[serde(default = "default_timeout", serialize_with = "tagged")]
    timeout: Duration,
    #[serde(default = "default_retries")]
    retries: u8,
    #[serde(default)]
    mode: Mode,
    #[serde(default)]
    tags: Vec<String>,
    #[serde(default)]
    weights: Vec<f64>,
    #[serde(default)]
    limits: BTreeMap<String, i64>,
    primary: Option<Server>,
    #[serde(default)]
    zones: BTreeMap<String, Vec<Server>>,
    extra: Option<Value>,
}

/// As text, which keeps the order of the keys.
const APP_DEFAULTS: &str = r#"{
    "port": 8080, "debug": false, "timeout": "30s", "hosts": ["localhost"], "limits": {}, "workers": null,
    "note": null, "pin": "", "db": {"host": "localhost", "pool_size": 5}, "cache": null
}"#;

#[derive(Deserialize, Serialize)]
struct App {
    name: String,
    #[serde(default = "default_port")]
    port: Port,
    #[serde(default)]
    debug: bool,
    #[serde(default = "default_timeout", serialize_with = "tagged")]
    timeout: Duration,
    #[serde(default = "default_hosts")]
    hosts: Vec<String>,
    #[serde(default)]
    limits: BTreeMap<String, i64>,
    workers: Option<i64>,
    note: Option<String>,
    #[serde(default)]
    pin: String,
    db: Db,
    cache: Option<Server>,
}

#[derive(Deserialize, Serialize)]
#[serde(default)]
struct Db {
    host: String,
    pool_size: i64,
}

impl Default for Db {
    fn default() -> Db {
        Db { host: "localhost".into(), pool_size: 5 }
    }
}

fn default_hosts() -> Vec<String> {
    vec!["localhost".into()]
}

fn default_port() -> Port {
    Port(8080)
}

fn default_ratio() -> f64 {
    0.5
}

fn default_timeout() -> Duration {
    Duration::from_secs(30)
}

fn default_retries() -> u8 {
    3
}

#[derive(Deserialize, Serialize)]
#[serde(try_from = "i64")]
struct Port(i64);

impl TryFrom<i64> for Port {
    type Error = &'static str;

    fn try_from(number: i64) -> Result<Self, Self::Error> {
        (1..=65535).contains(&number).then_some(Port(number)).ok_or("must be from 1 to 65535")
    }
}

#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Mode {
    #[default]
    Dev,
    Prod,
}

#[derive(Deserialize, Serialize)]
struct Credentials {
    user: String,
    password: String,
}

#[derive(Deserialize, Serialize)]
#[serde(try_from = "Credentials")]
struct Login(Credentials);

impl TryFrom<Credentials> for Login {
    type Error = String;

    fn try_from(credentials: Credentials) -> Result<Self, String> {
        if credentials.password.chars().count() < 12 {
            return Err(format!("password {} is too short", credentials.password));
        }
        Ok(Login(credentials))
    }
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Tree {
    value: i64,
    children: Vec<Tree>,
}
