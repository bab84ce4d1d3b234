mod rollback;

use clap::{Args, Subcommand};
use dagstack_config::{
    FlagDefinition, FlagReader, MASKED_PLACEHOLDER, Reader, Segment, format_path, inspect::Secrets, parse_path,
};
use dagstack_config_server::flags::{self, Answer, Listed};
use dagstack_engine::live::Options;

use crate::{
    load::Shared,
    outcome::{Outcome, Verdict},
    paths::find_text,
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
            Action::List(section) => match section.list(shared)? {
                flags if shared.json => drop(out.json(&flags)),
                flags if flags.is_empty() => drop(out.text(&format!("'{}' has no flags", section.section)).end_line()),
                flags => {
                    out.table(["KEY", "STATE", "ALLOW", "DENY", "DESCRIPTION"], flags.into_iter().map(row).collect())
                }
            },
            Action::Eval { key, customer, section } => {
                let answer = Answer::of(&section.load(shared)?.0, &key, &customer.unwrap_or_default())?;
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
    fn load(&self, shared: &Shared) -> Outcome<(FlagReader, Reader)> {
        let options = Options { watch: Some(false), lazy_secrets: true, ..Options::default() };
        let loaded = shared.load(shared.env.as_deref(), options)?;
        Ok((flags::section(&loaded, &self.section)?, loaded.reader))
    }

    /// With the text that holds a secret masked.
    fn list(&self, shared: &Shared) -> Outcome<Vec<Listed>> {
        let (flags, reader) = self.load(shared)?;
        let (mut listed, config, base) =
            (flags::listed(&flags), reader.inspect(Secrets::Masked), parse_path(&self.section)?);
        for Listed { key, definition } in listed.iter_mut().filter(|_| shared.secrets() == Secrets::Masked) {
            let path = [base.clone(), vec![Segment::Key(key.as_str().into())]].concat();
            let flag = config.get(&format_path(&path))?.value;
            let FlagDefinition { description, allow, deny, .. } = definition;
            for (field, texts) in [("description", std::slice::from_mut(description)), ("allow", allow), ("deny", deny)]
            {
                if flag.as_map().and_then(|flag| find_text(flag.get(field)?, MASKED_PLACEHOLDER)).is_some() {
                    texts.fill(MASKED_PLACEHOLDER.into());
                }
            }
        }
        Ok(listed)
    }
}

fn row(Listed { key, definition }: Listed) -> [String; 5] {
    let FlagDefinition { default, percentage, allow, deny, killed, description, .. } = definition;
    let state = match (percentage > 0.0, default) {
        _ if killed => "killed".into(),
        (true, true) => format!("{percentage}%, on if anonymous"),
        (true, false) => format!("{percentage}%"),
        (false, true) => "on".into(),
        (false, false) => "off".into(),
    };
    [key, state, allow.len().to_string(), deny.len().to_string(), description]
}
