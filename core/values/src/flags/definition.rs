use super::evaluate::{Flag, Ids};
use crate::{Map, Text, Value, deep_merge, flag_fields::TARGETING_FIELDS};

/// Everything that a flag says.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct FlagDefinition {
    /// The value with no customer id, or at a percentage of 0.
    pub default: bool,
    /// From 0 to 100, with two decimals at most.
    pub percentage: f64,
    /// Customers for whom it is on.
    pub allow: Vec<String>,
    /// Customers for whom it is off, even if they are allowed.
    pub deny: Vec<String>,
    /// Off for everyone, or at its default variant if it is not boolean.
    pub killed: bool,
    /// For people.
    pub description: String,
    /// Each variant's value by its name.
    #[serde(skip_serializing_if = "Map::is_empty", serialize_with = "serialize_map")]
    pub variants: Map,
    /// The name of the variant that is served when no rule matches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_variant: Option<String>,
    /// The rules as they are written, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Value>,
    /// In flagd's format, ENABLED or DISABLED.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    /// In flagd's format, the JsonLogic rule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub targeting: Option<Value>,
    /// In flagd's format, what the flag says about itself.
    #[serde(skip_serializing_if = "Map::is_empty", serialize_with = "serialize_map")]
    pub metadata: Map,
}

fn serialize_map<S: serde::Serializer>(map: &Map, serializer: S) -> Result<S::Ok, S::Error> {
    serde::Serialize::serialize(&Value::Map(map.clone()), serializer)
}

/// The flag as one would write it.
impl From<FlagDefinition> for Value {
    fn from(flag: FlagDefinition) -> Value {
        let text = |text: Option<String>| text.map(Value::from).unwrap_or_default();
        as_written(&Map::from_iter([
            ("default", Value::from(flag.default)),
            ("percentage", flag.percentage.into()),
            ("allow", Value::List(flag.allow.into_iter().collect())),
            ("deny", Value::List(flag.deny.into_iter().collect())),
            ("killed", flag.killed.into()),
            ("description", flag.description.into()),
            ("variants", flag.variants.into()),
            ("defaultVariant", text(flag.default_variant)),
            ("rules", Value::List(flag.rules.into_iter().collect())),
            ("state", text(flag.state)),
            ("targeting", flag.targeting.unwrap_or_default()),
            ("metadata", flag.metadata.into()),
        ]))
    }
}

/// What a program gave as a flag's definition, with the defaults of the fields that it left out.
pub fn whole_definition(given: &Value) -> Value {
    match deep_merge(&FlagDefinition::default().into(), given) {
        Value::Map(fields) => as_written(&fields),
        other => other,
    }
}

/// A struct has every field, and holds the name of the default variant apart from the boolean `default`.
fn as_written(fields: &Map) -> Value {
    let has = |name: &str| match fields.get(name) {
        None | Some(Value::Null) => false,
        Some(Value::String(text)) => !text.is_empty(),
        Some(Value::List(items)) => !items.is_empty(),
        Some(Value::Map(map)) => !map.is_empty(),
        Some(_) => true,
    };
    let is_flagd = has("state") || has("targeting");
    let kept = fields.entries().iter().filter(|field| match field.key.as_str() {
        "default" => {
            !(has("variants") && field.node.value == Value::Bool(false)) && (is_flagd || !has("defaultVariant"))
        }
        name => !TARGETING_FIELDS.contains(&name) || has(name),
    });
    Value::Map(Map::from_distinct(kept.cloned().map(|mut field| {
        if !is_flagd && field.key == "defaultVariant" {
            field.key = Text::new_static("default");
        }
        field
    })))
}

impl From<&Flag> for FlagDefinition {
    fn from(flag: &Flag) -> FlagDefinition {
        let sorted = |ids: &Ids| {
            let mut ids: Vec<String> = ids.iter().map(|id| id.to_string()).collect();
            ids.sort_unstable();
            ids
        };
        FlagDefinition {
            default: flag.default,
            percentage: f64::from(flag.threshold) / 100.0,
            allow: sorted(&flag.allow),
            deny: sorted(&flag.deny),
            killed: flag.killed,
            description: flag.description.to_string(),
            ..flag.targeting.as_ref().map(|targeting| targeting.written.clone()).unwrap_or_default()
        }
    }
}
