use clap::Args;
use dagstack_config::inspect::{Difference, Setting};
use serde_json::json;

use crate::{
    diagnostics::origin,
    json,
    load::{Shared, Unset},
    outcome::{Outcome, Verdict},
    screen::{ADDED, FAINT, REMOVED, STRONG, Screen, count, width},
};

#[derive(Args)]
pub struct Diff {
    /// An environment, or several with commas between; '' is none
    #[arg(value_name = "ENV_A")]
    old: String,

    /// The environment to compare it with
    #[arg(value_name = "ENV_B")]
    new: String,

    #[command(flatten)]
    unset: Unset,
}

impl Diff {
    pub fn run(self, shared: &Shared, out: &mut Screen) -> Outcome {
        shared.base_for_environments("diff")?;
        let old = shared.inspect(Some(&self.old), &self.unset)?;
        let differences = old.diff(&shared.inspect(Some(&self.new), &self.unset)?)?;
        if shared.json {
            out.json(&json!({"old": self.old, "new": self.new, "differences": json::differences(&differences)}));
        } else if !differences.is_empty() {
            let [old, new] = [&self.old, &self.new].map(|name| if name.is_empty() { "(no environment)" } else { name });
            out.styled(REMOVED, &format!("--- {old}")).end_line().styled(ADDED, &format!("+++ {new}")).end_line();
            write(out, &differences, "");
            out.text(&count(differences.len(), "difference")).end_line();
        }
        Ok(if differences.is_empty() { Verdict::Fine } else { Verdict::AtFault })
    }
}

pub(super) fn write(out: &mut Screen, differences: &[Difference], indent: &str) {
    let settings = differences.iter().flat_map(|leaf| leaf.old.iter().chain(&leaf.new));
    let width = width(settings.map(Setting::to_inline)) + "- ".len();
    for leaf in differences {
        out.text(indent).styled(STRONG, &leaf.path).end_line();
        for (sign, style, setting) in [('-', REMOVED, &leaf.old), ('+', ADDED, &leaf.new)] {
            if let Some(setting) = setting {
                out.text(indent).text("  ").cell(style, &format!("{sign} {}", setting.to_inline()), width);
                out.styled(FAINT, &origin(setting.place.as_ref())).end_line();
            }
        }
    }
}
