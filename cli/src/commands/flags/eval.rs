//! `flags eval`.

use clap::Args;
use dagstack_config::{Map, Segment, Value, inspect::to_inline};
use dagstack_config_server::{
    flags::{Answer, field},
    paths::with_edits,
};

use super::Place;
use crate::{
    load::Shared,
    outcome::{CommandError, Outcome},
    screen::{FAINT, STRONG, Screen},
};

#[derive(Args)]
pub struct Eval {
    key: String,

    /// The customer's id [default: none]
    customer: Option<String>,

    /// An attribute, such as plan=pro or seats=12. A value that is not JSON is text. Repeatable
    #[arg(short, long = "attribute", value_name = "NAME=VALUE")]
    attributes: Vec<String>,

    #[command(flatten)]
    place: Place,
}

impl Eval {
    pub fn run(self, shared: &Shared, out: &mut Screen) -> Outcome<()> {
        let attributes = attributes(&self.attributes)?;
        let found = self.place.read(Some(&self.key), shared)?;
        let mut answer = Answer::of(&found.flags, &self.key, &self.customer.unwrap_or_default(), &attributes)?;
        answer.mask(field(&found.masked, &self.key));
        if shared.json {
            out.json(&answer);
        } else {
            write(out, &answer);
        }
        Ok(())
    }
}

/// A dot in a name leads into a map, as it does in a rule.
fn attributes(arguments: &[String]) -> Outcome<Map> {
    let mut attributes = Value::Map(Map::default());
    for (at, argument) in arguments.iter().enumerate() {
        let wrong = |why: &str| CommandError::Usage(format!("--attribute number {}: {why}", at + 1));
        let (name, text) =
            argument.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or_else(|| wrong("write NAME=VALUE"))?;
        let value = serde_json::from_str::<Value>(text).unwrap_or_else(|_| text.into());
        let path = name.split('.').map(|key| Segment::Key(key.into())).collect();
        attributes = with_edits(&attributes, &[(path, value.into())]).map_err(|why| wrong(&why))?;
    }
    Ok(attributes.as_map().cloned().unwrap_or_default())
}

fn write(out: &mut Screen, answer: &Answer) {
    let Answer { value, variant, reason, bucket, rule, skipped_rules, missing_attributes } = answer;
    let shown = value.as_ref().map_or("the default in the code".into(), to_inline);
    let details = [
        Some(reason.to_string()),
        rule.map(|rule| format!("rules[{rule}]")),
        variant.as_ref().map(|name| format!("variant {name}")),
        bucket.map(|bucket| format!("bucket {bucket}")),
    ];
    let details: Vec<_> = details.into_iter().flatten().collect();
    out.styled(STRONG, &shown).text(&format!(" ({})", details.join(", "))).end_line();
    for (at, why) in skipped_rules.iter().enumerate() {
        out.text("  ").styled(FAINT, &format!("rules[{at}]: ")).text(why).end_line();
    }
    if !missing_attributes.is_empty() {
        out.text("  ").styled(FAINT, "attributes not given: ").text(&missing_attributes.join(", ")).end_line();
    }
}
