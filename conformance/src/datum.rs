//! Values as the runner sees them. Nothing here uses the library under test.

use std::collections::HashMap;
use std::fmt;

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Value as Json, json};
use serde_yaml::Value as Yaml;

const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

#[derive(Clone, Debug)]
pub enum Datum {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(String),
    Nanoseconds(i128),
    List(Vec<Datum>),
    Map(Vec<(String, Datum)>),
}

/// How closely two maps must correspond.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Keys {
    AnyOrder,
    SameOrder,
    /// The actual map may have more keys.
    Subset,
}

impl Datum {
    pub fn text(text: impl Into<String>) -> Self {
        Datum::Text(text.into())
    }

    pub fn map<'k>(entries: impl IntoIterator<Item = (&'k str, Datum)>) -> Self {
        Datum::Map(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    }

    /// Reads a value written in a case. `!ms 250` is a duration.
    pub fn from_yaml(yaml: &Yaml) -> Result<Self> {
        Ok(match yaml {
            Yaml::Null => Datum::Null,
            Yaml::Bool(flag) => Datum::Bool(*flag),
            Yaml::Number(number) => match number.as_i64().map(i128::from).or(number.as_u64().map(i128::from)) {
                Some(integer) => Datum::Int(integer),
                None => Datum::Float(number.as_f64().context("not a number")?),
            },
            Yaml::String(text) => Datum::text(text),
            Yaml::Sequence(items) => Datum::List(items.iter().map(Self::from_yaml).collect::<Result<_>>()?),
            Yaml::Mapping(entries) => {
                let entry = |(key, value)| Ok((key_text(key)?, Self::from_yaml(value)?));
                Datum::Map(entries.iter().map(entry).collect::<Result<_>>()?)
            }
            Yaml::Tagged(tagged) if tagged.tag == "ms" => {
                let milliseconds = tagged.value.as_f64().context("!ms takes a number")?;
                Datum::Nanoseconds((milliseconds * 1e6).round() as i128)
            }
            Yaml::Tagged(tagged) => bail!("unknown tag {}", tagged.tag),
        })
    }

    /// Reads the protocol's encoding.
    pub fn decode(json: &Json) -> Result<Self> {
        Ok(match json {
            Json::Null => Datum::Null,
            Json::Bool(flag) => Datum::Bool(*flag),
            Json::String(text) => Datum::text(text),
            Json::Array(items) => Datum::List(items.iter().map(Self::decode).collect::<Result<_>>()?),
            _ => match json.as_object().and_then(|tagged| tagged.iter().next()) {
                Some((tag, Json::String(text))) if tag == "int" => Datum::Int(text.parse()?),
                Some((tag, Json::String(text))) if tag == "float" => Datum::Float(text.parse()?),
                Some((tag, Json::String(text))) if tag == "duration" => Datum::Nanoseconds(text.parse()?),
                Some((tag, Json::Array(pairs))) if tag == "map" => {
                    Datum::Map(pairs.iter().map(decode_pair).collect::<Result<_>>()?)
                }
                _ => bail!("{json} is not an encoded value"),
            },
        })
    }

    /// Writes the protocol's encoding.
    pub fn encode(&self) -> Json {
        match self {
            Datum::Null => Json::Null,
            Datum::Bool(flag) => json!(flag),
            Datum::Int(integer) => json!({"int": integer.to_string()}),
            Datum::Float(float) => json!({"float": format!("{float:?}").replace("inf", "Infinity")}),
            Datum::Text(text) => json!(text),
            Datum::Nanoseconds(count) => json!({"duration": count.to_string()}),
            Datum::List(items) => items.iter().map(Self::encode).collect(),
            Datum::Map(entries) => {
                let pairs = entries.iter().map(|(key, value)| json!([key, value.encode()]));
                json!({"map": pairs.collect::<Json>()})
            }
        }
    }

    pub fn map_leaves(self, change: &impl Fn(Datum) -> Datum) -> Self {
        match self {
            Datum::List(items) => Datum::List(items.into_iter().map(|item| item.map_leaves(change)).collect()),
            Datum::Map(entries) => {
                Datum::Map(entries.into_iter().map(|(key, value)| (key, value.map_leaves(change))).collect())
            }
            leaf => change(leaf),
        }
    }

    pub fn with_whole_floats_as_integers(self) -> Self {
        self.map_leaves(&|leaf| match leaf {
            Datum::Float(float) if float.fract() == 0.0 && float.abs() <= MAX_SAFE_INTEGER => Datum::Int(float as i128),
            other => other,
        })
    }

    /// Describes the first place where `actual` is not this value.
    pub fn difference(&self, actual: &Datum, keys: Keys) -> Option<String> {
        let same = match (self, actual) {
            (Datum::Null, Datum::Null) => true,
            (Datum::Bool(a), Datum::Bool(b)) => a == b,
            (Datum::Int(a), Datum::Int(b)) => a == b,
            (Datum::Nanoseconds(a), Datum::Nanoseconds(b)) => a == b,
            (Datum::Float(a), Datum::Float(b)) => a == b || (a.is_nan() && b.is_nan()),
            (Datum::Text(a), Datum::Text(b)) => a == b,
            (Datum::List(a), Datum::List(b)) if a.len() == b.len() => {
                return a
                    .iter()
                    .zip(b)
                    .enumerate()
                    .find_map(|(index, (a, b))| Some(format!("[{index}] {}", a.difference(b, keys)?)));
            }
            (Datum::Map(a), Datum::Map(b)) => return map_difference(a, b, keys),
            _ => false,
        };
        (!same).then(|| format!("expected {self:.300}, got {actual:.300}"))
    }

    /// JSON-like text, which for finite numbers and no durations is JSON.
    fn spelled(&self) -> String {
        match self {
            Datum::Int(integer) => integer.to_string(),
            Datum::Float(float) => format!("{float:?}"),
            Datum::Nanoseconds(count) => format!("{count}ns"),
            Datum::List(items) => {
                format!("[{}]", items.iter().map(Self::spelled).collect::<Vec<_>>().join(", "))
            }
            Datum::Map(entries) => {
                let entries = entries.iter().map(|(key, value)| format!("{}: {value}", json!(key)));
                format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
            }
            Datum::Null | Datum::Bool(_) | Datum::Text(_) => self.encode().to_string(),
        }
    }
}

/// Parses a line of the protocol, whose encoding takes three levels for each of a tree's 128.
pub fn parse_deep<T: DeserializeOwned>(line: &str) -> serde_json::Result<T> {
    let mut parser = serde_json::Deserializer::from_str(line);
    parser.disable_recursion_limit();
    T::deserialize(&mut parser)
}

fn map_difference(expected: &[(String, Datum)], actual: &[(String, Datum)], keys: Keys) -> Option<String> {
    let by_key: HashMap<_, _> = actual.iter().map(|(key, value)| (key, value)).collect();
    let in_values = expected.iter().find_map(|(key, value)| match by_key.get(key) {
        Some(found) => Some(format!("[{key:?}] {}", value.difference(found, keys)?)),
        None => Some(format!("the key {key:?} is absent")),
    });
    let names = |map: &[(String, Datum)]| map.iter().map(|(key, _)| key.clone()).collect::<Vec<_>>();
    let same_keys = match keys {
        Keys::Subset => true,
        Keys::AnyOrder => expected.len() == actual.len(),
        Keys::SameOrder => names(expected) == names(actual),
    };
    in_values.or_else(|| (!same_keys).then(|| format!("expected keys {:?}, got {:?}", names(expected), names(actual))))
}

fn decode_pair(pair: &Json) -> Result<(String, Datum)> {
    match pair.as_array().map(Vec::as_slice) {
        Some([Json::String(key), value]) => Ok((key.clone(), Datum::decode(value)?)),
        _ => bail!("{pair} is not a key and a value"),
    }
}

fn key_text(key: &Yaml) -> Result<String> {
    match key {
        Yaml::String(text) => Ok(text.clone()),
        Yaml::Number(number) => Ok(number.to_string()),
        Yaml::Bool(flag) => Ok(flag.to_string()),
        _ => bail!("{key:?} cannot be a key"),
    }
}

impl fmt::Display for Datum {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.spelled())
    }
}

impl<'de> Deserialize<'de> for Datum {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Datum::from_yaml(&Yaml::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
