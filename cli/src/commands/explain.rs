use clap::Args;
use dagstack_config::{
    Value,
    inspect::{Inspector, Setting},
};
use serde_json::json;

use crate::{
    diagnostics::origin,
    json,
    load::{Shared, Unset},
    outcome::{Outcome, Verdict},
    screen::{FAINT, GOOD, PLAIN, STRONG, Screen, width},
};

#[derive(Args)]
pub struct Explain {
    /// Such as database.port or servers[0].host
    #[arg(value_parser = super::path)]
    path: String,

    #[command(flatten)]
    unset: Unset,
}

impl Explain {
    pub fn run(self, shared: &Shared, out: &mut Screen) -> Outcome {
        let config = shared.inspect(shared.env.as_deref(), &self.unset)?;
        let (winner, overridden) = (config.get(&self.path)?, config.overridden(&self.path)?);
        if shared.json {
            let overridden: Vec<_> = overridden.iter().map(json::setting).collect();
            out.json(&json::joined(json::setting(&winner), json!({"path": self.path, "overridden": overridden})));
        } else if winner.value.as_map().is_some_and(|map| !map.is_empty()) {
            self.map(&config, &winner, &overridden, out)?;
        } else {
            self.leaf(&winner, &overridden, out);
        }
        Ok(Verdict::Fine)
    }

    fn leaf(&self, winner: &Setting, overridden: &[Setting], out: &mut Screen) {
        out.styled(STRONG, &self.path).text(" = ").styled(GOOD, &winner.to_inline()).end_line();
        out.text("  set at ").text(&origin(winner.place.as_ref())).end_line();
        overrides(overridden, out);
    }

    /// A map is the work of several layers, so each of its values has an origin of its own.
    fn map(&self, config: &Inspector, winner: &Setting, lower: &[Setting], out: &mut Screen) -> Outcome<()> {
        let (merged, replaced) = lower.split_at(lower.iter().take_while(|s| matches!(s.value, Value::Map(_))).count());
        let name = if self.path.is_empty() { "the configuration" } else { &self.path };
        out.styled(STRONG, name).text(" is a map").end_line();
        out.text("  set at ").text(&origin(winner.place.as_ref())).end_line();
        for setting in merged {
            out.text("  merged over ").text(&origin(setting.place.as_ref())).end_line();
        }
        overrides(replaced, out);
        out.end_line().exact(&config.yaml_with_origins(&self.path)?);
        Ok(())
    }
}

fn overrides(settings: &[Setting], out: &mut Screen) {
    let values: Vec<String> = settings.iter().map(Setting::to_inline).collect();
    let width = width(&values);
    for (setting, value) in settings.iter().zip(&values) {
        out.text("  overrides ").cell(PLAIN, value, width).styled(FAINT, &origin(setting.place.as_ref())).end_line();
    }
}
