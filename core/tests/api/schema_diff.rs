use dagstack_config::{
    Config, InMemorySource, format_path,
    schema::{Schema, export_schema},
};
use fastrand::Rng;
use serde_json::{Map, Value as Json, json};

fn diff(old: &Json, new: &Json) -> Vec<String> {
    let compile = |schema: &Json| Schema::new(schema.clone()).unwrap_or_else(|error| panic!("{schema}: {error}"));
    let changes = compile(old).diff(&compile(new));
    changes
        .iter()
        .map(|each| format!("{} {}: {}", each.effect.as_str(), format_path(&each.path), each.message))
        .collect()
}

fn holding(field: &Json) -> Json {
    json!({"type": "object", "properties": {"a": field}})
}

#[test]
fn each_breaking_change_is_named_at_its_key() {
    let int = json!({"type": "integer"});
    let cases = json!([
        [{"type": "number"}, int, "rejects a: it took number, and now takes integer"],
        [{"type": ["integer", "null"]}, int, "rejects a: it took null, and now takes integer"],
        [{"enum": ["x", "y"]}, {"const": "x"}, "rejects a: it took \"y\", and now takes \"x\""],
        [{"type": "integer", "maximum": 9}, {"type": "integer", "maximum": 5}, "rejects a: it must now be at most 5, not at most 9"],
        [{"type": "string"}, {"type": "string", "pattern": "^x"}, "rejects a: it must now match ^x"],
        [
            {"type": "string", "format": "duration"}, {"type": "number", "format": "duration", "maximum": 90_000},
            "rejects a: it must now be at most 1m30s"
        ],
        [
            {"type": "array", "items": int}, {"type": "array", "items": {"type": "integer", "minimum": 0}},
            "rejects a[*]: it must now be at least 0"
        ],
        [holding(&int), {"type": "object", "properties": {"a": int}, "required": ["a"]}, "rejects a.a: it is now required"],
        [
            holding(&int), {"type": "object", "properties": {"a": int, "b": {"type": "integer", "minimum": 1, "default": 0}}},
            "rejects a.b: it is new, and has a default that it refuses"
        ],
        [holding(&int), {"type": "object", "properties": {}}, "removed a.a: the new schema does not know this key"],
        [
            {"type": "string", "format": "duration", "default": "PT1M"}, {"type": "number", "format": "duration", "default": 1500},
            "default a: its default was \"1m\", and is now \"1s500ms\""
        ],
        [
            {"type": "string", "writeOnly": true, "default": "one"}, {"type": "string", "writeOnly": true, "default": "two"},
            "default a: its default was \"[MASKED]\", and is now \"[MASKED]\""
        ],
        [{"enum": ["x"]}, {"type": "string"}, "value a: an empty variable was taken as unset, and is now read as \"\""],
        [{"type": "string", "format": "uri"}, {"type": "string"}, "value a: an empty variable was taken as unset, and is now read as \"\""],
        [{"type": "boolean"}, {"type": ["boolean", "string"]}, "value a: the text \"true\" was read as true, and is now read as \"true\""],
        [{"type": "array"}, {"type": ["array", "string"]}, "value a: the text \"true\" was read as [\"true\"], and is now read as \"true\""],
        [{"type": "string"}, {"type": ["array", "string"]}, "value a: the text \"[]\" was read as \"[]\", and is now read as []"],
        [{"type": "array"}, {"type": ["array", "integer"]}, "rejects a: the text \"true\" was read as [\"true\"], and is now refused"],
        [{"type": "array", "items": int}, {"type": "array"}, "value a[*]: the text \"1\" was read as 1, and is now read as \"1\""],
        [{"type": "string", "format": "duration"}, {}, "value a: the text \"1s\" was read as a duration, and is now read as \"1s\""],
        [{"type": "string", "format": "password"}, {"type": "string"}, "unmasked a: it is no longer marked as a secret"],
        [
            {"type": "string", "pattern": "^a"}, {"type": "string", "pattern": "^[ab]"},
            "undecided a: it must now match ^[ab], which ^a may not imply"
        ],
        [int, {"type": "integer", "not": {"const": 3}}, "undecided a: its 'not' changed, and the effect of that is unknown"],
        [
            {"anyOf": [{"type": "integer", "minimum": 1}, {"type": "integer", "format": "byte-size"}]},
            {"type": "integer", "format": "byte-size"},
            "undecided a: its union changed, and a value may now be read as another of its members"
        ],
        // `port: ${PORT}` gives the text "5", which the new member would claim and then refuse.
        [
            int, {"anyOf": [int, {"type": "string", "minLength": 3}]},
            "undecided a: its union changed, and a value may now be read as another of its members"
        ],
        [
            {"type": "integer", "maximum": i64::MAX}, {"type": "integer", "maximum": i64::MAX - 1},
            "rejects a: it must now be at most 9223372036854775806, not at most 9223372036854775807"
        ],
    ]);
    for case in cases.as_array().unwrap() {
        assert_eq!(diff(&holding(&case[0]), &holding(&case[1])), [case[2].as_str().unwrap()]);
    }
}

#[test]
fn a_schema_that_takes_more_has_no_change() {
    let int = json!({"type": "integer"});
    let tagged = |tag: &str| json!({"type": "object", "properties": {"kind": {"const": tag}}, "required": ["kind"]});
    let cases = json!([
        [int, {"type": ["number", "null"], "description": "New words."}],
        [{"type": "integer", "exclusiveMinimum": 0}, {"type": "integer", "minimum": 1}],
        [{"type": "integer", "minimum": 1, "maximum": 2}, {"enum": [1, 2, 3]}],
        [{"type": "integer", "minimum": 0}, {"type": "integer", "format": "byte-size"}],
        [{"enum": ["x"]}, {"enum": ["x", "y"]}],
        [{"type": "string"}, {"type": ["string", "integer", "null"]}],
        [{"type": "string", "format": "uri"}, {"type": "string", "format": "uri", "minLength": 1}],
        [holding(&int), {"type": "object", "properties": {"a": int, "b": {"type": "string", "default": "new"}}}],
        [{"oneOf": [tagged("x"), tagged("y")]}, {"oneOf": [tagged("z"), tagged("y"), tagged("x")]}],
    ]);
    for case in cases.as_array().unwrap() {
        assert_eq!(diff(&holding(&case[0]), &holding(&case[1])), [""; 0], "{case}");
    }
}

#[test]
fn recursive_and_widely_shared_definitions_are_compared_once() {
    let tree = |name: &str, most: i64| {
        let children = json!({"type": "array", "items": {"$ref": format!("#/$defs/{name}")}});
        let node = json!({"type": "object", "properties": {"weight": {"type": "integer", "maximum": most}, "children": children}});
        json!({"$ref": format!("#/$defs/{name}"), "$defs": {name: node}})
    };
    assert_eq!(diff(&tree("Tree", 5), &tree("Node", 9)), [""; 0]);
    assert_eq!(diff(&tree("Tree", 9), &tree("Node", 5))[0], "rejects weight: it must now be at most 5, not at most 9");

    // It has 2^30 paths.
    let doubling = |title: &str| {
        let level = |at: usize| {
            let next = json!({"$ref": format!("#/$defs/{}", at + 1)});
            (at.to_string(), json!({"type": "object", "properties": {"a": next, "b": next}, "required": ["a", "b"]}))
        };
        let levels: Map<_, _> = (0..30).map(level).chain([("30".into(), json!({"default": 1}))]).collect();
        json!({"title": title, "$ref": "#/$defs/0", "$defs": levels})
    };
    assert_eq!(diff(&doubling("old"), &doubling("new")), [""; 0]);
}

#[test]
fn an_export_loses_the_defaults_of_secrets_and_the_limits_of_the_language() {
    let secret = json!({"type": "string", "writeOnly": true, "default": "hunter2"});
    let exported = export_schema(json!({
        "properties": {
            "pin": secret,
            "db": {"properties": {"pin": secret, "port": {}}, "default": {"pin": "hunter2", "port": 1}},
            "count": {"type": "integer", "minimum": -9_007_199_254_740_991_i64, "maximum": 9_007_199_254_740_991_i64},
        },
        "required": ["pin", "count"],
    }));
    assert!(!exported.to_string().contains("hunter2"), "{exported}");
    assert_eq!(exported["properties"]["db"]["default"], json!({"port": 1}));
    assert_eq!(exported["properties"]["count"], json!({"type": "integer"}));
    assert_eq!(exported["required"], json!(["count"]));
}

/// Small, so that a changed schema often differs from its original in a way that one of the values shows.
fn random_schema(rng: &mut Rng, depth: usize) -> Json {
    let below = |rng: &mut Rng| random_schema(rng, depth - 1);
    let (mut schema, extras) = match rng.usize(..if depth == 0 { 8 } else { 14 }) {
        0 => (json!({"type": "integer"}), json!({"minimum": 1, "exclusiveMaximum": 5, "multipleOf": 2, "default": 2})),
        1 => (json!({"type": "number"}), json!({"exclusiveMinimum": 1, "maximum": 2})),
        2 => (json!({"type": "string"}), json!({"minLength": 2, "maxLength": 2, "pattern": "^a", "default": "ab"})),
        3 => (json!({"type": rng.choice(["boolean", "null"])}), json!({})),
        4 => {
            let values = [json!(1), json!("a"), json!(true), json!(null), json!("1")];
            (json!({"enum": values[rng.usize(..2)..rng.usize(2..=5)]}), json!({}))
        }
        5 => (json!({"type": "string", "format": "duration"}), json!({"maximum": 1000, "default": "1s"})),
        6 => (json!({"type": "integer", "format": "byte-size"}), json!({"minimum": 2, "maximum": 1024})),
        7 => (json!({}), json!({"minimum": 2, "minLength": 2})),
        8 => {
            (json!({"type": "array", "items": below(rng)}), json!({"minItems": 1, "maxItems": 1, "uniqueItems": true}))
        }
        9 => (json!({"type": "object", "additionalProperties": below(rng)}), json!({"maxProperties": 1})),
        10 => (json!({rng.choice(["anyOf", "oneOf"]).unwrap(): [below(rng), below(rng)]}), json!({})),
        11 => (json!({"type": "object", "properties": {"a": below(rng)}}), json!({"not": {"required": ["b"]}})),
        _ => (
            json!({"type": "object", "properties": {"a": below(rng), "b": below(rng)}}),
            json!({"required": ["a"], "additionalProperties": false}),
        ),
    };
    for (keyword, value) in extras.as_object().unwrap().iter().filter(|_| rng.usize(..3) == 0) {
        schema[keyword] = value.clone();
    }
    schema
}

fn mutate(schema: &mut Json, rng: &mut Rng) {
    let places = ["/items", "/properties/a", "/properties/b", "/anyOf/0", "/anyOf/1", "/oneOf/0", "/oneOf/1"];
    let present: Vec<_> = places.into_iter().filter(|place| schema.pointer(place).is_some()).collect();
    match (rng.choice(present), rng.usize(..8)) {
        (Some(place), 0..4) => mutate(schema.pointer_mut(place).unwrap(), rng),
        (_, 0 | 4) => *schema = json!({"anyOf": [random_schema(rng, 1), schema]}),
        (_, 1 | 5) => *schema = random_schema(rng, 1),
        (_, 2 | 6) => *schema = json!({"oneOf": [schema, random_schema(rng, 0)]}),
        _ => schema.as_object_mut().unwrap().retain(|_, _| rng.usize(..3) > 0),
    }
}

#[test]
fn no_change_is_missed_between_random_schemas() {
    let scalars = json!([
        null, true, "yes", -1, 0, 1, 2, 3, 6, 2048, 1.5, "", "1", "2", "6", "1.5", "a", "ab", "1s", "2s", "1KiB"
    ]);
    let mut values = vec![json!([]), json!({}), json!([1, 1]), json!({"a": {}}), json!({"b": 1, "c": 1})];
    for each in scalars.as_array().unwrap() {
        values.extend([
            each.clone(),
            json!([each]),
            json!({"a": each}),
            json!({"b": each}),
            json!({"a": each, "b": each}),
        ]);
        values.extend([json!({"a": [each]}), json!({"a": {"a": each}}), json!([{"a": each}])]);
    }
    let tree: Map<_, _> =
        values.iter().enumerate().map(|(at, value)| (format!("v{at}"), json!({"a": value}))).collect();
    let config = Config::builder().source(InMemorySource::new(Json::from(tree))).load().unwrap();

    let rounds = 800;
    let (mut compatible, mut kept) = (0, 0);
    for seed in 0..rounds {
        let rng = &mut Rng::with_seed(seed);
        let mut pair = [random_schema(rng, 2), Json::Null];
        pair[1] = pair[0].clone();
        mutate(&mut pair[1], rng);
        let compile = |field: &Json| Schema::new(holding(field)).unwrap();
        for (old, new) in [(&pair[0], &pair[1]), (&pair[1], &pair[0])].into_iter().filter(|(old, new)| old != new) {
            let (before, after) = (compile(old), compile(new));
            if !before.diff(&after).is_empty() {
                continue;
            }
            compatible += 1;
            for (at, value) in values.iter().enumerate() {
                let path = format!("v{at}");
                if before.check(&config, &path).is_empty() {
                    kept += 1;
                    let findings = after.check(&config, &path);
                    assert!(findings.is_empty(), "seed {seed}: from {old} to {new}, {value} gets {findings:?}");
                }
            }
        }
    }
    assert!(compatible > rounds / 6 && kept > rounds, "{compatible} pairs were compatible, and kept {kept} values");
}

#[test]
fn schemas_with_no_change_load_a_variable_as_the_same_value() {
    let texts = ["", "null", "no", "1", "6", "2.5", "2s", "1KB", "a", "ab", "1,2", "[1]"];
    let mut kept = 0;
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let old = random_schema(rng, 1);
        let mut new = old.clone();
        mutate(&mut new, rng);
        let [before, after] = [&old, &new].map(|field| Schema::new(holding(field)).unwrap());
        // A new key with a default adds to a map, and harms nothing.
        if old == new || new.to_string().contains("properties") || !before.diff(&after).is_empty() {
            continue;
        }
        for text in texts {
            let load = |schema: &Schema| {
                let config = Config::builder().json_schema(schema).env_prefix("APP_").env([("APP_A", text)]).load();
                config.and_then(|config| config.settings::<Json>()).ok()
            };
            if let Some(value) = load(&before) {
                kept += 1;
                assert_eq!(load(&after), Some(value), "seed {seed}: {text:?} from {old} to {new}");
            }
        }
    }
    assert!(kept > 50, "{kept} values were kept");
}

/// One field, as pydantic and as zod would lay it out. `definitions` is pydantic's.
fn in_two_styles(rng: &mut Rng, depth: usize, definitions: &mut Map<String, Json>) -> (Json, Json) {
    let safe = 9_007_199_254_740_991_i64;
    let number = rng.i64(1..5000);
    match rng.usize(..if depth == 0 { 5 } else { 9 }) {
        0 => (
            json!({"type": "integer", "minimum": number}),
            json!({"type": "integer", "exclusiveMinimum": number - 1, "maximum": safe}),
        ),
        1 => (
            json!({"type": "string", "format": "duration", "default": format!("PT{number}S")}),
            json!({"type": "number", "format": "duration", "default": number * 1000}),
        ),
        2 => (
            json!({"anyOf": [{"type": "string", "pattern": r"^\s*(\d*\.?\d+)\s*(\w+)?"}, {"type": "integer", "minimum": 0}], "default": number * 1024}),
            json!({"type": "integer", "format": "byte-size", "minimum": -safe, "default": format!("{number}KiB")}),
        ),
        3 => (
            json!({"type": "string", "format": "password", "writeOnly": true, "default": "**********"}),
            json!({"type": "string", "writeOnly": true, "default": "hunter2"}),
        ),
        4 => (json!({"type": "string", "enum": ["a", "b"]}), json!({"anyOf": [{"const": "b"}, {"const": "a"}]})),
        5 => {
            let (ours, theirs) = in_two_styles(rng, depth - 1, definitions);
            let names = json!({"type": "string"});
            (
                json!({"type": "object", "additionalProperties": ours}),
                json!({"type": "object", "additionalProperties": theirs, "propertyNames": names}),
            )
        }
        6 => {
            let (ours, theirs) = in_two_styles(rng, depth - 1, definitions);
            let list = json!({"type": "array", "items": ours});
            (
                json!({"anyOf": [list, {"type": "null"}], "default": null}),
                json!({"type": ["null", "array"], "items": theirs}),
            )
        }
        _ => {
            let (mut ours, mut theirs) = (json!({"type": "object", "title": "Model"}), json!({"type": "object"}));
            let mut required = Vec::new();
            for name in ["a", "b", "c"] {
                let fields = in_two_styles(rng, depth - 1, definitions);
                required.extend((fields.0.get("default").is_none() && rng.bool()).then_some(name));
                (ours["properties"][name], theirs["properties"][name]) = fields;
            }
            (ours["required"], theirs["required"]) = (json!(required), json!(required));
            let name = format!("Model{}", definitions.len());
            definitions.insert(name.clone(), ours);
            (json!({"$ref": format!("#/$defs/{name}")}), theirs)
        }
    }
}

#[test]
fn one_random_model_in_two_styles_has_no_drift() {
    for seed in 0..200 {
        let mut definitions = Map::new();
        let (ours, theirs) = in_two_styles(&mut Rng::with_seed(seed), 3, &mut definitions);
        let mut ours = holding(&ours);
        ours["$defs"] = definitions.into();
        let (ours, theirs) = (export_schema(ours), export_schema(holding(&theirs)));
        assert_eq!([diff(&ours, &theirs), diff(&theirs, &ours)].concat(), [""; 0], "seed {seed}: {ours} and {theirs}");
    }
}
