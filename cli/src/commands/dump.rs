use clap::{Args, ValueEnum};
use dagstack_config::{Map, Value, canonical_json};

use crate::{
    json,
    load::{Shared, Unset},
    outcome::{CommandError, Outcome, Verdict},
    screen::Screen,
};

#[derive(Args)]
pub struct Dump {
    /// [default: yaml]
    #[arg(short, long)]
    format: Option<Format>,

    /// Add the file, line and variables of each value
    #[arg(long)]
    origins: bool,

    #[command(flatten)]
    unset: Unset,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// With --reveal, it loads back to the same tree
    Yaml,
    /// Canonical: sorted keys, no spaces
    Json,
}

impl Dump {
    pub fn run(self, shared: &Shared, out: &mut Screen) -> Outcome {
        if shared.json && self.format == Some(Format::Yaml) {
            return Err(CommandError::Usage("--json cannot be used with --format yaml".into()));
        }
        let config = shared.inspect(shared.env.as_deref(), &self.unset)?;
        if !shared.json && self.format != Some(Format::Json) {
            out.exact(&if self.origins { config.yaml_with_origins("")? } else { config.yaml("")? });
            return Ok(Verdict::Fine);
        }
        let mut tree = config.get("")?.value;
        if self.origins {
            let origins = config.origins("")?.into_iter().map(|(path, place)| (path, json::place(Some(&place))));
            tree = Map::from_iter([("value", tree), ("origins", Value::Map(origins.collect()))]).into();
        }
        out.exact(&canonical_json(&tree)?).end_line();
        Ok(Verdict::Fine)
    }
}
