use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use dagstack_config::{format_path, schema::Change};
use serde_json::json;

use super::shown_path;
use crate::{
    load::Shared,
    outcome::{Outcome, Verdict},
    schema_file,
    screen::{ERROR, FAINT, GOOD, STRONG, Screen, count},
};

#[derive(Args)]
pub struct Diff {
    /// The schema that today's configurations fit
    #[arg(value_hint = ValueHint::FilePath)]
    old: PathBuf,

    /// The schema that they should still fit
    #[arg(value_hint = ValueHint::FilePath)]
    new: PathBuf,

    /// Compare in the other direction too, so that any drift between two models shows
    #[arg(long)]
    both_ways: bool,
}

impl Diff {
    pub fn run(self, shared: &Shared, out: &mut Screen) -> Outcome {
        let (old, new) = (schema_file::read(&self.old)?, schema_file::read(&self.new)?);
        let mut directions: Vec<(&Path, &Path, Vec<Change>)> = vec![(&self.old, &self.new, old.diff(&new))];
        if self.both_ways {
            directions.push((&self.new, &self.old, new.diff(&old)));
        }
        let total: usize = directions.iter().map(|(.., changes)| changes.len()).sum();
        if shared.json {
            let changes = directions.iter().flat_map(|(from, to, changes)| {
                changes.iter().map(move |Change { path, effect, message }| {
                    let (from, to, path) = (from.to_string_lossy(), to.to_string_lossy(), format_path(path));
                    json!({"from": from, "to": to, "path": path, "effect": effect.as_str(), "message": message})
                })
            });
            out.json(&json!({"ok": total == 0, "changes": changes.collect::<Vec<_>>()}));
        } else if total == 0 {
            let verdict = if self.both_ways { ": the schemas agree" } else { ": no breaking change" };
            out.styled(GOOD, "ok").text(verdict).end_line();
        } else {
            for (from, to, changes) in directions.iter().filter(|(.., changes)| !changes.is_empty()) {
                out.styled(STRONG, &format!("from {} to {}", from.display(), to.display())).end_line();
                for Change { path, effect, message } in changes {
                    out.text(&format!("  {}: {message} ", shown_path(path)));
                    out.styled(FAINT, &format!("[{}]", effect.as_str())).end_line();
                }
            }
            out.styled(ERROR, "failed").text(": ").text(&count(total, "breaking change")).end_line();
        }
        Ok(if total == 0 { Verdict::Fine } else { Verdict::AtFault })
    }
}
