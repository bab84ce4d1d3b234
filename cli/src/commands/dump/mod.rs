mod lines;
mod toml;

use clap::{Args, ValueEnum};
use dagstack_config::{Map, Reader, Value, canonical_json, format_path, inspect::Inspector};
use dagstack_values::{lookup::walk, tree::Node};

use self::lines::Dialect;
use crate::{
    json,
    load::{Shared, Unset},
    outcome::{CommandError, Outcome, Verdict},
    screen::Screen,
    variables::Selection,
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
    selection: Selection,

    #[command(flatten)]
    unset: Unset,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// With --reveal, it loads back to the same tree
    Yaml,
    /// Canonical: sorted keys, no spaces
    Json,
    /// For any program that reads TOML
    Toml,
    /// A .env file, as Docker Compose reads it
    #[value(alias = "dotenv")]
    Env,
    /// export commands for a POSIX shell
    Shell,
}

impl Dump {
    pub fn run(self, shared: &Shared, out: &mut Screen) -> Outcome {
        let format = self.format.unwrap_or(if shared.json { Format::Json } else { Format::Yaml });
        self.check_usage(shared, format)?;
        let reader = shared.reader(shared.env.as_deref(), &self.unset)?;
        let typed = reader.typed()?;
        let (config, path) = (typed.inspect(shared.secrets()), &self.selection.path);
        let tree = || json::with_ids_as_text(&typed, path, config.get(path)?.value);
        out.exact(&match format {
            Format::Yaml if self.origins => config.yaml_with_origins(path)?,
            Format::Yaml => config.yaml(path)?,
            Format::Json => self.json(tree()?, &config)? + "\n",
            Format::Toml => {
                let (state, section) = typed.locate(path)?;
                toml::document(tree()?, &state, section)?
            }
            Format::Env => self.lines(shared, &reader, &typed, Dialect::Env)?,
            Format::Shell => self.lines(shared, &reader, &typed, Dialect::Shell)?,
        });
        Ok(Verdict::Fine)
    }

    fn check_usage(&self, shared: &Shared, format: Format) -> Outcome<()> {
        let option = match format {
            _ if shared.json && format != Format::Json => "--json",
            Format::Toml | Format::Env | Format::Shell if self.origins => "--origins",
            Format::Yaml | Format::Json | Format::Toml if !self.selection.prefix.is_empty() => "--prefix",
            _ => return Ok(()),
        };
        let format = format.to_possible_value().expect("no format is hidden");
        Err(CommandError::Usage(format!("{option} cannot be used with --format {}", format.get_name())))
    }

    fn json(&self, mut tree: Value, config: &Inspector) -> Outcome<String> {
        if self.origins {
            let origins = config.origins(&self.selection.path)?.into_iter();
            let origins = origins.map(|(path, place)| (path, json::place(Some(&place))));
            tree = Map::from_iter([("value", tree), ("origins", Value::Map(origins.collect()))]).into();
        }
        Ok(canonical_json(&tree)?)
    }

    fn lines(&self, shared: &Shared, reader: &Reader, typed: &Reader, dialect: Dialect) -> Outcome<String> {
        let variables = self.selection.variables(reader, &|variable| dialect.refusal(variable))?;
        // A program would take `[MASKED]` for the password.
        let real = Node::from(typed.get("")?);
        let shown = Node::from(typed.inspect(shared.secrets()).get("")?.value);
        for variable in &variables.list {
            let [real, shown] = [&real, &shown].map(|root| walk(root, &variable.path).ok().map(|node| &node.value));
            if real != shown {
                return Err(CommandError::Masked(format_path(&variable.path)));
            }
        }
        shared.warn(None, variables.warning.into_iter());
        Ok(variables.list.iter().map(|variable| dialect.line(variable)).collect())
    }
}
