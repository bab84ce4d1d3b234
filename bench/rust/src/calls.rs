//! The public calls that bench/calls.py lists. Each prepares itself, and gives what `shown` makes of one step.

use std::{
    cell::RefCell,
    collections::HashMap,
    fs,
    hint::black_box,
    rc::Rc,
    sync::{
        LazyLock,
        atomic::{AtomicI64, Ordering::Relaxed},
        mpsc::{self, Sender},
    },
};

use dagstack_config::{
    self as api, AnySecretSource, AnySource, Config, FlagDefinition, Flags, Map, Result, SecretValue, Subscription,
    Value,
    schema::Schema,
    store::{self, Registration, Store},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;

use crate::works::Run;

const LAYERS: [&str; 2] = ["app.yaml", "app.local.yaml"];
const LEVEL: &str = "dial.level";

static PLAN: LazyLock<Value> = LazyLock::new(|| read_json("plan.json"));
static TREE: LazyLock<Value> = LazyLock::new(|| read_json("app.json"));

#[derive(Deserialize, Serialize)]
struct Tenant {
    quota: i64,
    plan: String,
}

#[derive(Deserialize)]
struct Dial {
    level: i64,
}

struct Own;

impl api::Source for Own {
    fn id(&self) -> String {
        "own".into()
    }

    fn load(&self) -> Result<Value> {
        Ok(TREE.clone())
    }
}

struct OwnSecrets;

impl api::SecretSource for OwnSecrets {
    fn scheme(&self) -> String {
        "file".into()
    }

    fn resolve(&self, path: &str) -> Result<SecretValue> {
        Ok(SecretValue::new(path))
    }
}

pub fn prepare(name: &str) -> Run {
    let groups = [load_call, read_call, change_call, flag_call, store_call, helper_call, settings_call];
    groups.iter().find_map(|group| group(name)).unwrap_or_else(|| panic!("no call is named {name}"))
}

fn load_call(name: &str) -> Option<Run> {
    Some(match name {
        "Config.load" => loading("", || Config::load(LAYERS[0])),
        "Config.load, loose keys" => loading("", || Config::builder().layered(LAYERS[0]).loose_keys(true).load()),
        "Config.load_paths" => loading("", || Config::load_paths(LAYERS)),
        "DirectorySource" => loading("", || from(api::DirectorySource::new(LAYERS).dirs(["."]))),
        "JsonFileSource" => loading("", || from(api::JsonFileSource::new("app.json"))),
        "TomlFileSource" => loading("", || from(api::TomlFileSource::new("app.toml"))),
        "EnvSource" => {
            let variables: HashMap<&str, &str> = borrowed("variables");
            loading("", move || Config::builder().source(api::EnvSource::new("APP_")).env(variables.clone()).load())
        }
        "InMemorySource" => loading("", || from(api::InMemorySource::new(TREE.clone()))),
        "ConfigSource" => loading("", || from(Own)),
        "FileSecretSource" => loading("logins", || Ok(with_file_secrets())),
        "SecretSource" => loading("logins", || with_secrets(OwnSecrets)),
        "Config.reload, unchanged" => timed(loaded(), |config| config.reload().is_ok() && config.version() == 1),
        "Config.reload" => {
            fs::write("top.yaml", "{}").unwrap();
            timed(Config::load_paths([LAYERS[0], LAYERS[1], "top.yaml"]).unwrap(), |config| {
                let level = next_level();
                fs::write("top.yaml", format!("dial: {{level: {level}}}")).unwrap();
                config.reload().unwrap();
                config.get_int(LEVEL).unwrap() == level
            })
        }
        "Config.refresh_secrets" => {
            let step = |config: &mut Config| config.refresh_secrets().map(|()| config.view()).unwrap();
            one(with_file_secrets(), step, |view| view.get("logins").unwrap())
        }
        "Config.status" => one(loaded(), |config| config.status(), |list| list.len()),
        "Config.fingerprint" => one(loaded(), |config| config.fingerprint(), |text| text.len()),
        "Config.metrics" => one(loaded(), |config| config.metrics(), |text| text.contains("healthy")),
        _ => return None,
    })
}

fn settings_call(name: &str) -> Option<Run> {
    let with_schema = || {
        let schema = Schema::from_file("fields.schema.json").unwrap();
        move || Config::builder().json_schema(&schema).env_prefix("").env_file("fields.env").load()
    };
    let with_env_file = || Config::builder().paths(["variables.yaml"]).env_file("fields.env").load();
    let with_rules = || Config::load_paths([LAYERS[0], LAYERS[1], "rules.yaml"]).unwrap();
    Some(match name {
        "JsonSchema.new" => {
            timed(fs::read_to_string("fields.schema.json").unwrap(), |text| Schema::from_json(text).is_ok())
        }
        "Config.load, with a schema" => loading("", with_schema()),
        "Config.load, with a .env file" => loading("", with_env_file),
        "Config.load, with references" => loading("copies", || Config::load_paths(["references.yaml"])),
        "Config.reload, with a .env file" => {
            timed(with_env_file().unwrap(), |config| config.reload().is_ok() && config.version() == 1)
        }
        "Config.set, with a schema" => setting(with_schema()().unwrap(), LEVEL, |_| ()),
        "Reader.get_bytes" => timed(with_rules(), |config| config.get_bytes("upload").unwrap()),
        "Flags.value" => {
            let config = with_rules();
            each((config.flags("flags").unwrap(), config), "team", |(flags, _), team| {
                flags.value::<String>("theme", "", &Map::from_iter([("team", team)])).unwrap()
            })
        }
        _ => return None,
    })
}

fn read_call(name: &str) -> Option<Run> {
    Some(match name {
        "Reader.has" => each(loaded(), "int", |config, path| config.has(path)),
        "Reader.get" => each(loaded(), "int", |config, path| config.get(path).unwrap()),
        "Reader.get, everything" => timed(loaded(), |config| config.get("").unwrap()),
        "Reader.get_string" => each(loaded(), "string", |config, path| config.get_string(path).unwrap()),
        "Reader.get_string, secret" => {
            each(with_file_secrets(), "secret", |config, path| config.get_string(path).unwrap())
        }
        "Reader.get_int" => each(loaded(), "int", |config, path| config.get_int(path).unwrap()),
        "Reader.get_int, default" => each(loaded(), "absent", |config, path| config.get_or(path, -1_i64).unwrap()),
        "Reader.get_int, error" => {
            each(loaded(), "absent", |config, path| config.get_int(path).unwrap_err().reason().as_str())
        }
        "Reader.get_int, loose" => {
            let config = Config::builder().layered(LAYERS[0]).loose_keys(true).load().unwrap();
            each(config, "loose", |config, path| config.get_int(path).unwrap())
        }
        "Reader.get_number" => each(loaded(), "number", |config, path| config.get_number(path).unwrap()),
        "Reader.get_bool" => each(loaded(), "bool", |config, path| config.get_bool(path).unwrap()),
        "Reader.get_duration" => {
            each(loaded(), "duration", |config, path| config.get_duration(path).unwrap().as_millis() as u64)
        }
        "Reader.get_list" => each(loaded(), "list", |config, path| Value::List(config.get_list(path).unwrap())),
        "Reader.get_list, long" => timed(loaded(), |config| Value::List(config.get_list("hosts").unwrap())),
        "Reader.get_section" => each(loaded(), "tenant", |config, path| config.get_section::<Tenant>(path).unwrap()),
        "Reader.get_section, wide" => {
            timed(loaded(), |config| config.get_section::<HashMap<String, Tenant>>("tenants").unwrap())
        }
        "Reader.scope" => {
            let step = |config: &mut Config, path: &&str| config.scope(path).unwrap();
            shown(loaded(), borrowed("tenant"), step, |scope| scope.get_int("quota").unwrap())
        }
        "Reader.view" => one(loaded(), |config| config.view(), |view| view.version()),
        "Reader.version" => timed(loaded(), |config| config.version()),
        "Reader.source_ids" => one(loaded(), |config| config.source_ids(), |ids| ids.len()),
        "Reader.explain" => each(loaded(), "int", |config, path| config.explain(path).unwrap().value),
        "Reader.snapshot" => timed(loaded(), |config| config.snapshot().unwrap()),
        _ => return None,
    })
}

fn change_call(name: &str) -> Option<Run> {
    let tenth: Vec<&str> = borrowed("tenth");
    Some(match name {
        "Config.set" => setting(loaded(), LEVEL, |_| ()),
        "Config.set, in the wide map" => setting(loaded(), tenth[0], |_| ()),
        "Config.set, among overrides" => {
            setting(loaded(), LEVEL, |config| config.override_with(tenth.iter().map(|path| (*path, -1_i64))).unwrap())
        }
        "Config.set, among subscribers" => setting(loaded(), LEVEL, |config| {
            tenth.iter().map(|path| config.on_change(path, |_| ()).unwrap()).collect::<Vec<_>>()
        }),
        "Config.set, among secrets" => setting(with_file_secrets(), LEVEL, |_| ()),
        "Config.set, beside flags" => setting(with_flags(), LEVEL, |config| config.flags("flags").unwrap()),
        "Config.unset and reset" => timed(loaded(), |config| {
            config.unset(LEVEL).unwrap();
            let was_hidden = !config.has(LEVEL);
            config.reset(LEVEL).unwrap();
            was_hidden && config.has(LEVEL)
        }),
        "Config.override" => timed(loaded(), |config| {
            let held = config.override_with([(LEVEL, 1_i64)]).unwrap();
            config.get_int(LEVEL).unwrap() == 1 && held.restore().is_ok()
        }),
        "Config.on_change" => subscribing(|config| config.on_change(LEVEL, |_| ())),
        "Config.on_section_change" => subscribing(|config| config.on_section_change("dial", |_: Dial, _| ())),
        "Config.on_change, set to callback" => hearing(
            loaded(),
            |config, tell| config.on_change(LEVEL, move |event| drop(tell.send(event.new_value.clone().unwrap()))),
            |config, level| config.set(LEVEL, level).unwrap(),
        ),
        "Config.on_section_change, set to callback" => hearing(
            loaded(),
            |config, tell| config.on_section_change("dial", move |_, new: Dial| drop(tell.send(new.level.into()))),
            |config, level| config.set(LEVEL, level).unwrap(),
        ),
        _ => return None,
    })
}

fn flag_call(name: &str) -> Option<Run> {
    Some(match name {
        "Config.flags, with the load" => {
            let load = || Config::builder().source(api::YamlFileSource::new("flags.yaml")).watch(false).load();
            one(load, |load| load().unwrap().flags("flags").unwrap(), |flags| flags.snapshot().list().len())
        }
        "Config.flags" => {
            one(with_flags(), |config| config.flags("flags").unwrap(), |flags| flags.snapshot().version())
        }
        "Flags.enabled" => asking(flags(), |flags, key, id| flags.enabled(key, id).unwrap()),
        "Flags.enabled, error" => {
            timed(flags(), |flags| flags.enabled("no_such_flag_at_all", "").unwrap_err().reason().as_str())
        }
        "Flags.evaluate" => asking(flags(), |flags, key, id| flags.evaluate(key, id).unwrap().value),
        "Flags.snapshot" => one(flags(), |flags| flags.snapshot(), |fixed| fixed.version()),
        "FlagSnapshot.enabled" => asking(flags().snapshot(), |fixed, key, id| fixed.enabled(key, id).unwrap()),
        "FlagSnapshot.evaluate" => asking(flags().snapshot(), |fixed, key, id| fixed.evaluate(key, id).unwrap().value),
        "Flags.list" => timed(flags(), |flags| flags.snapshot().list().map(black_box).count()),
        "Flags.set" => {
            changing_flag(|flags, key, default| flags.set(key, FlagDefinition { default, ..Default::default() }))
        }
        "Flags.kill" => changing_flag(|flags, key, is_on| flags.kill(key, !is_on)),
        _ => return None,
    })
}

fn store_call(name: &str) -> Option<Run> {
    let registration = |name| Registration::new(planned("schema").clone(), name, "");
    Some(match name {
        "Store.open" => timed((), |()| store().location().to_owned()),
        "Store.get" => each(store(), "entry", |store, id| store.get(id).unwrap()),
        "Store.get, wide" => timed(store(), |store| store.get("wide").unwrap()),
        "Store.entry" => each(store(), "entry", |store, id| store.entry(id).unwrap().value),
        "Store.schema" => each(store(), "entry", |store, id| store.schema(id).unwrap().name),
        "Store.list" => timed(store(), |store| store.list().unwrap().len()),
        "Store.history" => timed(store(), |store| store.history("long", false).unwrap().len()),
        "Store.source" => {
            let (store, ids) = (store(), borrowed::<Vec<&str>>("entry"));
            loading("", move || from(store.source([ids[0]])))
        }
        "Store.subscribe" => timed(store(), |store| {
            store.subscribe(Some("edited"), &[], drop).map(|subscription| subscription.unsubscribe()).is_ok()
        }),
        "Store.subscribe, set to callback" => hearing(
            store(),
            |store, tell| {
                let hear =
                    move |event: store::StoreEvent| drop(tell.send(api::navigate(&event.new_value, "level").unwrap()));
                store.subscribe(Some("edited"), &[], hear)
            },
            |store, level| assert!(store.set("edited", json!({"level": level})).is_ok()),
        ),
        "Store.set" => writing("edited", |store, _| store.set("edited", at_next_level())),
        "Store.set, wide" => writing("wide-edited", |store, _| {
            store.set("wide-edited", api::deep_merge(planned("wide"), &at_next_level()))
        }),
        "Store.set_if" => writing("edited", |store, at| store.set_if("edited", at_next_level(), at)),
        "Store.rollback" => {
            (0..2).for_each(|_| assert!(store().set("edited", at_next_level()).is_ok()));
            writing("edited", |store, at| store.rollback("edited", at - 1))
        }
        "Store.register" => {
            let at = store().register("edited", registration("edited")).unwrap();
            timed(store(), move |store| store.register("edited", registration("edited")).unwrap() == at)
        }
        "Store.register and delete" => timed(store(), move |store| {
            store.register("brief", registration("brief").seed(json!({}))).unwrap() + 1
                == store.delete("brief").unwrap()
        }),
        _ => return None,
    })
}

fn helper_call(name: &str) -> Option<Run> {
    Some(match name {
        "canonical_json" => {
            one(&*TREE, |tree| api::canonical_json(tree).unwrap(), |text| serde_json::from_str::<Value>(&text).unwrap())
        }
        "mask_value" => timed(&*TREE, |tree| api::mask_value("settings", tree)),
        "is_secret_field" => asking((), |(), key, _| api::is_secret_field(key)),
        "deep_merge" => {
            let upper = Value::Map(Map::from_iter([("tenants", api::navigate(&TREE, "tenants").unwrap())]));
            timed(upper, |upper| api::deep_merge(&TREE, upper))
        }
        "interpolate" => timed(borrowed::<&str>("text"), |text| api::interpolate(text, &[("SITE", "north")]).unwrap()),
        "navigate" => each(&*TREE, "int", |tree, path| api::navigate(tree, path).unwrap()),
        "parse_path" => each((), "int", |(), path| api::parse_path(path).unwrap().len()),
        "check_rollback" => timed(borrowed::<Vec<u8>>("records"), |records| {
            api::check_rollback(&*records, |record| if **record == 0 { Err("unreadable") } else { Ok(()) }, |_| None)
                .map(black_box)
                .count()
        }),
        _ => return None,
    })
}

/// The steps go round the arguments. The answer is one more step with each.
fn shown<T: 'static, A: 'static, R: 'static, S: Serialize + 'static>(
    subject: T,
    arguments: Vec<A>,
    step: impl Fn(&mut T, &A) -> R + 'static,
    show: fn(R) -> S,
) -> Run {
    let shared = Rc::new((RefCell::new(subject), arguments, step));
    Box::new(move |steps| {
        let (mut subject, arguments, step) = (shared.0.borrow_mut(), &shared.1, &shared.2);
        for argument in arguments.iter().cycle().take(steps as usize) {
            black_box(step(&mut subject, black_box(argument)));
        }
        let shared = shared.clone();
        Box::new(move || {
            let (subject, arguments, step) = &*shared;
            arguments.iter().map(|argument| json!(show(step(&mut subject.borrow_mut(), argument)))).collect()
        })
    })
}

fn one<T: 'static, R: 'static, S: Serialize + 'static>(
    subject: T,
    step: impl Fn(&mut T) -> R + 'static,
    show: fn(R) -> S,
) -> Run {
    shown(subject, vec![()], move |subject, ()| step(subject), show)
}

fn timed<T: 'static, R: Serialize + 'static>(subject: T, step: impl Fn(&mut T) -> R + 'static) -> Run {
    one(subject, step, |result| result)
}

fn each<T: 'static, R: Serialize + 'static>(subject: T, list: &str, step: impl Fn(&T, &str) -> R + 'static) -> Run {
    shown(subject, borrowed(list), move |subject, text: &&str| step(subject, text), |result| result)
}

fn asking<T: 'static, R: Serialize + 'static>(subject: T, ask: impl Fn(&T, &str, &str) -> R + 'static) -> Run {
    shown(subject, borrowed("flag"), move |subject, (key, id): &(&str, &str)| ask(subject, key, id), |result| result)
}

fn loading(path: &'static str, load: impl Fn() -> Result<Config> + 'static) -> Run {
    one(load, move |load| (load().unwrap().view(), path), |(view, path)| view.get(path).unwrap())
}

/// What `beside` gives stays alive.
fn setting<T: 'static>(config: Config, path: &'static str, beside: impl FnOnce(&Config) -> T) -> Run {
    timed((beside(&config), config), move |(_, config)| {
        let level = next_level();
        config.set(path, level).unwrap();
        config.get_int(path).unwrap() == level
    })
}

fn subscribing(subscribe: fn(&Config) -> Result<Subscription>) -> Run {
    timed(loaded(), move |config| {
        let subscription = subscribe(config).unwrap();
        let is_active = subscription.active();
        subscription.unsubscribe();
        is_active
    })
}

fn hearing<T: 'static, S>(subject: T, subscribe: fn(&T, Sender<Value>) -> S, change: fn(&T, i64)) -> Run {
    let (tell, heard) = mpsc::channel();
    subscribe(&subject, tell);
    timed(subject, move |subject| {
        let level = next_level();
        change(subject, level);
        heard.recv().unwrap() == level.into()
    })
}

fn changing_flag(change: fn(&Flags, &str, bool) -> Result<()>) -> Run {
    let (flags, (key, _)) = (flags(), borrowed::<Vec<(&str, &str)>>("flag")[0]);
    flags.set(key, FlagDefinition { default: true, ..Default::default() }).unwrap();
    timed(true, move |is_on| {
        *is_on = !*is_on;
        change(&flags, key, *is_on).unwrap();
        flags.enabled(key, "").unwrap() == *is_on
    })
}

/// `write` takes the entry's revision, and must give the next.
fn writing(id: &str, write: fn(&Store, u64) -> store::Result<u64>) -> Run {
    let store = store();
    timed(store.schema(id).unwrap().revision, move |at| {
        *at += 1;
        write(&store, *at - 1).unwrap() == *at
    })
}

fn loaded() -> Config {
    Config::load_paths(LAYERS).unwrap()
}

fn from(source: impl Into<AnySource>) -> Result<Config> {
    Config::builder().source(source).load()
}

fn with_secrets(source: impl Into<AnySecretSource>) -> Result<Config> {
    Config::builder().source(api::YamlFileSource::new("secrets.yaml")).secret_source(source).load()
}

fn with_file_secrets() -> Config {
    with_secrets(api::FileSecretSource::new("secrets")).unwrap()
}

fn with_flags() -> Config {
    Config::load_paths(["flags.yaml"]).unwrap()
}

fn flags() -> Flags {
    with_flags().flags("flags").unwrap()
}

fn store() -> Store {
    Store::open("store").unwrap()
}

fn next_level() -> i64 {
    static LEVELS: AtomicI64 = AtomicI64::new(1_000_000);
    LEVELS.fetch_add(1, Relaxed)
}

fn at_next_level() -> Value {
    json!({"level": next_level()}).into()
}

fn read_json<T: DeserializeOwned>(file: &str) -> T {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

fn planned(name: &str) -> &'static Value {
    PLAN.as_map().and_then(|plan| plan.get(name)).unwrap()
}

fn borrowed<T: Deserialize<'static>>(name: &str) -> T {
    T::deserialize(&*Box::leak(Box::new(json!(planned(name))))).unwrap()
}
