use super::evaluate::{Flag, Ids};
use crate::{Map, Value};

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
    /// Off for everyone.
    pub killed: bool,
    /// For people.
    pub description: String,
}

impl From<FlagDefinition> for Value {
    fn from(FlagDefinition { default, percentage, allow, deny, killed, description }: FlagDefinition) -> Value {
        Value::Map(Map::from_iter([
            ("default", Value::from(default)),
            ("percentage", percentage.into()),
            ("allow", Value::List(allow.into_iter().collect())),
            ("deny", Value::List(deny.into_iter().collect())),
            ("killed", killed.into()),
            ("description", description.into()),
        ]))
    }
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
        }
    }
}
