use clap::{Args, ValueEnum};
use dagstack_config::{Reader, Result, SignedDuration, Value, canonical_json, inspect::to_inline};
use dagstack_engine::live::Options;

use crate::{
    json::with_ids_as_text,
    load::Shared,
    outcome::{CommandError, Outcome, Verdict},
    screen::Screen,
};

#[derive(Args)]
pub struct Get {
    /// Such as database.port or servers[0].host
    #[arg(value_parser = super::path)]
    path: String,

    /// Convert the value as the application's getter does, or fail
    #[arg(short = 't', long = "type", value_name = "TYPE")]
    kind: Option<Kind>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    String,
    Int,
    Number,
    Bool,
    /// One item on each line
    List,
    /// In seconds
    Duration,
    /// A size such as 10MiB, in bytes
    Bytes,
}

impl Get {
    pub fn run(self, shared: &Shared, out: &mut Screen) -> Outcome {
        let reader = shared.load(shared.env.as_deref(), Options::default())?.reader;
        let config = reader.inspect(shared.secrets());
        let setting = config.get(&self.path)?;
        if setting.is_masked {
            return Err(CommandError::Masked(self.path));
        }
        let lines = match self.read(&reader)? {
            value if shared.json => vec![canonical_json(&value)?],
            Value::List(items) if self.kind == Some(Kind::List) => {
                let list = self.path.strip_suffix("[*]").unwrap_or(&self.path);
                let line = |(at, item)| config.get(&format!("{list}[{at}]"))?.spelling.map_or_else(|| bare(item), Ok);
                items.iter().enumerate().map(line).collect::<Result<_>>()?
            }
            value if self.kind.is_none() => vec![setting.spelling.map_or_else(|| bare(&value), Ok)?],
            value => vec![bare(&value)?],
        };
        for line in lines {
            out.exact(&line).end_line();
        }
        Ok(Verdict::Fine)
    }

    fn read(&self, reader: &Reader) -> Result<Value> {
        let path = &self.path;
        Ok(match self.kind {
            None => with_ids_as_text(reader, path, reader.get(path)?)?,
            Some(Kind::String) => reader.get_string(path)?.into(),
            Some(Kind::Int) => reader.get_int(path)?.into(),
            Some(Kind::Number) => reader.get_number(path)?.into(),
            Some(Kind::Bool) => reader.get_bool(path)?.into(),
            Some(Kind::List) => with_ids_as_text(reader, path, reader.get_list(path)?.into())?,
            Some(Kind::Duration) => (reader.get_as::<SignedDuration>(path)?.nanos() as f64 / 1e9).into(),
            Some(Kind::Bytes) => reader.get_bytes(path)?.cast_signed().into(),
        })
    }
}

fn bare(value: &Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.to_string()),
        Value::Float(number) if !number.is_finite() => Ok(to_inline(value)),
        _ => canonical_json(value),
    }
}
