mod rollback;

use clap::{Args, Subcommand};
use dagstack_config::{FlagDefinition, FlagReader, host::Options};

use crate::{
    flags::{self, Answer, Listed},
    load::Shared,
    outcome::{Outcome, Verdict},
    screen::{STRONG, Screen},
};

#[derive(Args)]
pub struct Flags {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// List each flag and its state
    List(Section),
    /// Show a flag's value for a customer, with the reason and the bucket
    Eval {
        key: String,
        /// The customer's id [default: none]
        customer: Option<String>,
        #[command(flatten)]
        section: Section,
    },
    /// Find the records that the old code could not read, were a flag turned off
    CheckRollback(rollback::CheckRollback),
}

#[derive(Args)]
struct Section {
    /// Where the flags are in the configuration
    #[arg(long, value_name = "PATH", default_value = "flags", value_parser = super::path)]
    section: String,
}

impl Flags {
    pub fn run(self, shared: &Shared, out: &mut Screen) -> Outcome {
        match self.action {
            Action::List(section) => match flags::listed(&section.load(shared)?) {
                flags if shared.json => drop(out.json(&flags)),
                flags if flags.is_empty() => drop(out.text(&format!("'{}' has no flags", section.section)).end_line()),
                flags => {
                    out.table(["KEY", "STATE", "ALLOW", "DENY", "DESCRIPTION"], flags.into_iter().map(row).collect())
                }
            },
            Action::Eval { key, customer, section } => {
                let answer = Answer::of(&section.load(shared)?, &key, &customer.unwrap_or_default())?;
                if shared.json {
                    out.json(&answer);
                } else {
                    let bucket = answer.bucket.map(|bucket| format!(", bucket {bucket}")).unwrap_or_default();
                    out.styled(STRONG, &answer.value.to_string())
                        .text(&format!(" ({}{bucket})", answer.reason))
                        .end_line();
                }
            }
            Action::CheckRollback(command) => return command.run(shared, out),
        }
        Ok(Verdict::Fine)
    }
}

impl Section {
    /// A secret is fetched only if a flag holds one.
    fn load(&self, shared: &Shared) -> Outcome<FlagReader> {
        let options = Options { watch: Some(false), lazy_secrets: true, ..Options::default() };
        Ok(flags::section(&shared.load(shared.env.as_deref(), options)?, &self.section)?)
    }
}

fn row(Listed { key, definition }: Listed) -> [String; 5] {
    let FlagDefinition { default, percentage, allow, deny, killed, description } = definition;
    let state = match (percentage > 0.0, default) {
        _ if killed => "killed".into(),
        (true, true) => format!("{percentage}%, on if anonymous"),
        (true, false) => format!("{percentage}%"),
        (false, true) => "on".into(),
        (false, false) => "off".into(),
    };
    [key, state, allow.len().to_string(), deny.len().to_string(), description]
}
