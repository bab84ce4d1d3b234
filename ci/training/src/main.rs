//! Does what programs do with the library, so that the compiler learns which paths are hot. The compiler optimises
//! whatever never runs here for size, so each call that a program repeats belongs here.

mod documents;

use std::{collections::HashMap, fs, hint::black_box, time::Duration};

use dagstack_config::{
    self as api, Config, ConfigBuilder, Map, Value,
    host::{Shape, TreeBuilder},
    schema::Schema,
};
use serde::Deserialize;
use serde_json::json;

type Outcome = Result<(), Box<dyn std::error::Error>>;

const MAILER: &str = "\
mailer: {relay: 'smtp.${ZONE}', port: '587', secure: true, backoff: 1.5, wait: 30s, quota: 10MiB, copies: [a, b]}
login: {password: '${secret:env:ZONE}', url: 'smtp://${ref:mailer.relay}:${ref:mailer.port}'}
";

const FLAGS: &str = "\
flags:
  search: {percentage: 40, allow: [user-1], deny: [user-2]}
  banner: {default: true}
  layout:
    variants: {grid: grid, table: table}
    default: grid
    rules:
      - {when: {tier: gold, country: [DE, FR], seats: {gte: 10}}, serve: table}
      - {when: {email: {ends_with: '.org'}, app: {semver: '>=2.1.0'}}, serve: table}
      - split: {grid: 70, table: 30}
  export:
    rules:
      - {when: {tier: gold}, split: {true: 20, false: 80}}
  logic:
    state: ENABLED
    variants: {'on': true, 'off': false}
    defaultVariant: 'off'
    targeting: {if: [{'==': [{var: tier}, gold]}, {fractional: [['on', 1], ['off', 3]]}, 'off']}
";

#[derive(Deserialize)]
#[expect(dead_code, reason = "filling it is the work")]
struct Mailer {
    relay: String,
    port: u16,
    secure: bool,
    backoff: f64,
    wait: Duration,
    copies: Vec<String>,
}

fn main() -> Outcome {
    let folder = tempfile::tempdir()?;
    std::env::set_current_dir(&folder)?;
    for (sections, loads) in [(2, 400), (20, 60), (400, 6)] {
        (0..3).try_for_each(|seed| layers(sections, seed, loads))?;
    }
    typed_reads()?;
    settings()?;
    flags()
}

fn builder() -> ConfigBuilder {
    Config::builder().watch(false).env(HashMap::from([
        ("ZONE", "example.org"),
        ("APP_MAILER_PORT", "25"),
        ("HOME", "/"),
    ]))
}

fn layers(sections: usize, seed: u64, loads: usize) -> Outcome {
    let base = documents::yaml(sections, seed);
    fs::write("site.yaml", &base.text)?;
    // The same seed gives the same first sections, which this layer then overrides.
    fs::write("site.local.yaml", documents::yaml(sections / 8, seed).text)?;
    let config = builder().layered("site.yaml").load()?;
    let tree = config.get("")?;
    fs::write("site.json", serde_json::to_string_pretty(&tree)?)?;
    fs::write("site.toml", documents::toml(2 * sections))?;
    for round in 0..loads {
        builder().layered("site.yaml").load()?.close();
        for path in &base.integers {
            black_box(config.get_int(path)?);
        }
        if round % 8 == 0 {
            builder().paths(["site.json", "site.toml"]).loose_keys(round % 16 == 0).load()?.close();
            whole_trees(&config, &tree)?;
        }
    }
    changes(&config, &base.integers[..base.integers.len().min(100)])
}

fn whole_trees(config: &Config, tree: &Value) -> Outcome {
    let mut copy = TreeBuilder::new();
    add(&mut copy, tree)?;
    let copy = copy.finish()?;
    builder().source(api::InMemorySource::new(copy.clone())).load()?.close();
    black_box((
        config.snapshot()?,
        api::canonical_json(tree)?,
        api::mask_value("", tree),
        api::deep_merge(tree, &copy),
    ));
    Ok(())
}

/// As a binding copies its language's data.
fn add(copy: &mut TreeBuilder, value: &Value) -> api::Result<()> {
    match value {
        Value::Map(map) => {
            copy.open_map()?;
            map.iter().try_for_each(|(key, child)| copy.key(key).and_then(|()| add(copy, child)))?;
        }
        Value::List(list) => {
            copy.open_list()?;
            list.iter().try_for_each(|child| add(copy, child))?;
        }
        Value::Float(number) => return copy.number(*number),
        scalar => return copy.scalar(scalar.clone()),
    }
    copy.close()
}

fn changes(config: &Config, paths: &[String]) -> Outcome {
    for (at, path) in paths.iter().enumerate() {
        let subscription = config.on_change(path, |_| {})?;
        config.set(path, -1_i64)?;
        black_box((config.explain(path)?, config.get(&format!("{path}s")).is_err(), api::parse_path(path)?));
        config.unset(path)?;
        config.reset(path)?;
        config.override_with([(path.as_str(), -2_i64)])?.restore()?;
        fs::write("site.local.yaml", format!("release: {at}"))?;
        config.reload()?;
        subscription.unsubscribe();
    }
    Ok(())
}

fn typed_reads() -> Outcome {
    fs::write("mailer.yaml", MAILER)?;
    let config = builder().paths(["mailer.yaml"]).load()?;
    // This is how a binding describes its schemas.
    let shape = json!([{"record": {"fields": [
        ["relay", "string"], ["port", {"int_range": [0, 65535]}], ["secure", "bool"], ["backoff", "number"],
        ["wait", "duration"], ["quota", "byte_size"], ["copies", {"list": {"nullable": "string"}}],
    ]}}]);
    let shape = Shape::from_json(&shape.to_string())?;
    for _ in 0..5_000 {
        let view = config.view();
        black_box((view.get_string("mailer.relay")?, view.get_bool("mailer.secure")?, view.get_int("mailer.port")?));
        black_box((config.get_number("mailer.backoff")?, config.get_duration("mailer.wait")?, config.version()));
        black_box((
            config.get_list("mailer.copies")?,
            config.get_bytes("mailer.quota")?,
            config.has("mailer.copies[1]"),
        ));
        black_box((config.get_or("mailer.retries", 3_i64)?, config.get_string("login.password")?));
        black_box((config.scope("mailer")?.get("relay")?, config.get_section::<Mailer>("mailer")?));
        black_box((config.section("mailer", &shape)?, api::is_secret_field("relay")));
    }
    Ok(())
}

fn settings() -> Outcome {
    let kinds =
        [json!("text"), json!(8), json!(0.5), json!(true)].into_iter().zip(["string", "integer", "number", "boolean"]);
    let fields: Vec<_> = kinds.cycle().take(48).enumerate().map(|(at, kind)| (format!("option_{at}"), kind)).collect();
    let properties = fields.iter().map(|(name, (value, kind))| (name.clone(), json!({"type": kind, "default": value})));
    let mut schema = json!({"type": "object", "properties": serde_json::Map::from_iter(properties)});
    let port =
        json!({"type": "object", "properties": {"port": {"type": "integer", "minimum": 1}}, "required": ["port"]});
    schema["properties"]["mailer"] = port;
    let line = |(name, (value, _)): &(String, (serde_json::Value, &str))| format!("{}={value}\n", name.to_uppercase());
    fs::write("plain.env", fields.iter().step_by(3).map(line).collect::<String>() + "# Mail\nMAILER_PORT=25\n")?;
    for _ in 0..40 {
        let schema = Schema::new(schema.clone())?;
        for prefix in ["", "APP_"].repeat(10) {
            let config = builder().json_schema(&schema).env_file("plain.env").env_prefix(prefix).load()?;
            black_box(config.settings_section()?);
            config.set("option_1", 9_i64)?;
        }
        for _ in 0..10 {
            builder().paths(["mailer.yaml"]).env_prefix("APP_").load()?.refresh_secrets()?;
        }
    }
    Ok(())
}

fn flags() -> Outcome {
    fs::write("flags.yaml", FLAGS)?;
    for round in 0..100 {
        let config = builder().paths(["flags.yaml"]).load()?;
        let flags = config.flags("flags")?;
        for at in 0..200 {
            let (customer, tier) = (format!("user-{}", at * round), ["gold", "gold", "free"][at % 3]);
            let attributes =
                json!({"tier": tier, "country": "DE", "seats": at % 20, "email": "a@b.org", "app": "2.0.1"});
            let attributes = Value::from(attributes).as_map().map_or_else(Map::default, Map::clone);
            black_box((flags.enabled("search", &customer)?, flags.snapshot().evaluate("banner", &customer)?));
            black_box(flags.value::<String>("layout", &customer, &attributes)?);
            black_box(flags.enabled_with("export", &customer, &attributes)?);
            black_box(flags.evaluate_with("logic", &customer, &attributes)?);
        }
        black_box(flags.list());
        flags.kill("banner", true)?;
    }
    Ok(())
}
