//! A serde type as the schema of a load, and the rules of shapes that no binding's cases reach.

use std::{collections::BTreeMap, net::IpAddr, sync::Arc, time::Duration};

use dagstack_config::{
    ByteSize, Config, InMemorySource, ProcessEnvironment, Reader, Reason, Result, Value,
    host::{Loader, Options, Shape},
};
use serde::Deserialize;
use serde_json::json;

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
struct Pool {
    max_size: u8,
}

#[derive(Debug, Deserialize, PartialEq)]
struct Database {
    pool: Pool,
    #[serde(default = "larger")]
    spare: Pool,
    address: Option<IpAddr>,
}

fn larger() -> Pool {
    Pool { max_size: 9 }
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Level {
    Info,
}

#[derive(Debug, Deserialize, PartialEq)]
struct App {
    db: Database,
    level: Option<Level>,
    limit: Option<ByteSize>,
    #[serde(default)]
    waits: BTreeMap<String, Vec<Duration>>,
    fallback: Option<Box<App>>,
}

fn load<const N: usize>(env: [(&'static str, &'static str); N]) -> Result<Config> {
    Config::builder().schema::<App>().env_prefix("APP").env(env).load()
}

#[test]
fn an_absent_section_has_its_own_default_or_else_those_of_its_fields() {
    let expected = Database { pool: Pool::default(), spare: larger(), address: None };
    assert_eq!(load([]).unwrap().settings::<App>().unwrap().db, expected);
    let empty = Config::builder().load().unwrap();
    assert_eq!(empty.get_section::<Database>("db").unwrap(), expected);
    assert_eq!(empty.get_section::<BTreeMap<String, u8>>("db").unwrap_err().reason(), Reason::Missing);
}

#[test]
fn variables_find_what_serde_asks_for() {
    let variables = [
        ("APP_DB_POOL_MAX_SIZE", "3"),
        ("APP_DB__ADDRESS", ""),
        ("APP_LEVEL", "info"),
        ("APP_LIMIT", "1KiB"),
        ("APP_WAITS__DB", "1s,2s"),
    ];
    let app = load(variables).unwrap().settings::<App>().unwrap();
    assert_eq!((app.db.pool.max_size, app.db.address), (3, None));
    assert_eq!((&app.level, app.limit), (&Some(Level::Info), Some(ByteSize(1024))));
    assert_eq!(app.waits["db"], [1, 2].map(Duration::from_secs));
}

#[test]
fn one_object_is_made_for_each_version() {
    let config = load([]).unwrap();
    let first = config.settings::<App>().unwrap();
    config.reload().unwrap();
    assert!(Arc::ptr_eq(&first, &config.view().settings().unwrap()));
    config.set("db.pool.maxSize", 4).unwrap();
    assert_eq!(config.settings::<App>().unwrap().db.pool.max_size, 4);
    assert!(config.scope("db").unwrap().settings::<App>().unwrap_err().details().contains("scope"));
}

#[test]
fn the_defaults_of_a_load_are_its_lowest_layer() {
    let above = InMemorySource::new(json!({"a": 2}));
    let config = Config::builder().source(above).defaults(json!({"a": 1, "b": "${B}"})).load().unwrap();
    assert_eq!(config.get("").unwrap(), Value::from(json!({"a": 2, "b": "${B}"})));
    assert_eq!(config.explain("b").unwrap().source_id, "defaults");
}

/// A load that the core alone validates.
fn with_shape(forms: serde_json::Value, tree: serde_json::Value) -> Result<Reader> {
    let schema = Some(Arc::new(Shape::from_json(&forms.to_string())?));
    let mut loader = Loader::with_options(Options { schema, ..Options::default() });
    loader.add_tree("tree", tree.into(), false, &ProcessEnvironment)?;
    Ok(loader.finish()?.reader)
}

#[test]
fn a_secret_field_is_masked_at_its_own_places_only() {
    let partner = json!({"record": {"fields": [["code", "string", {"secret": true}]]}});
    let fields =
        json!([["code", "string"], ["partners", {"map": {"list": partner}}], ["url", "string", {"secret": true}]]);
    let tree =
        json!({"code": "a", "partners": {"eu": [{"code": "b"}]}, "url": "c", "flags": {"url": {"default": true}}});
    let shown = with_shape(json!([{"record": {"fields": fields}}]), tree).unwrap().snapshot().unwrap();
    let expected = json!({
        "code": "a", "partners": {"eu": [{"code": "[MASKED]"}]}, "url": "[MASKED]", "flags": {"url": {"default": true}},
    });
    assert_eq!(shown, Value::from(expected));
}

#[test]
fn a_schema_that_requires_itself_is_refused() {
    let forms =
        json!([{"record": {"fields": [["a", {"ref": 0}, {"required": true}], ["b", {"ref": 0}, {"required": true}]]}}]);
    assert_eq!(with_shape(forms, json!({})).unwrap_err().reason(), Reason::ValidationFailed);
}

/// Written out in full, it would have 10^30 settings.
#[test]
fn a_schema_whose_records_share_each_other_has_a_bounded_cost() {
    let record = |level: usize| {
        let field = |n: usize| json!([format!("f{n}"), {"ref": level + 1}, {"required": true}]);
        json!({"record": {"fields": (0..10).map(field).collect::<Vec<_>>()}})
    };
    let last = json!({"record": {"fields": [["pin", "string", {"secret": true, "default": ""}]]}});
    let forms: Vec<_> = (0..30).map(record).chain([last]).collect();
    assert_eq!(with_shape(forms.into(), json!({})).unwrap_err().reason(), Reason::ValidationFailed);
}

#[test]
fn a_variable_overrides_a_field_that_a_file_sets_by_its_alias() {
    #[derive(Debug, Deserialize, PartialEq)]
    struct Server {
        #[serde(alias = "address", alias = "where")]
        host: String,
        #[serde(alias = "listen")]
        port: u16,
    }
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("app.yaml");
    std::fs::write(&file, "address: file\nlisten: 1\n").unwrap();
    let variables = BTreeMap::from([("APP_HOST".to_owned(), "variable".to_owned())]);
    let config = Config::builder().layered(file).schema::<Server>().env_prefix("APP_").env(variables).load().unwrap();
    assert_eq!(*config.settings::<Server>().unwrap(), Server { host: "variable".into(), port: 1 });
    assert_eq!(config.get_int("port").unwrap(), 1);
}
