use std::collections::{BTreeMap, HashMap, HashSet};

use clap::{Args, ValueEnum};
use dagstack_config::{
    audit::{Use, Variable, VariableKind},
    format_path,
    inspect::{is_unprintable, to_inline},
    schema::Schema,
};
use serde_json::json;

use crate::{
    diagnostics::location,
    json,
    load::{Audited, Shared},
    outcome::{CommandError, Outcome, Verdict},
    schema_file,
    screen::{ERROR, FAINT, GOOD, PLAIN, STRONG, Screen, width},
};

#[derive(Args)]
pub struct Vars {
    /// [default: table]
    #[arg(short, long)]
    format: Option<Format>,

    /// List those of each environment that has a file
    #[arg(long)]
    all_envs: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Table,
    /// A .env.example, with the defaults filled in and no secret
    #[value(alias = "dotenv")]
    Env,
}

impl Vars {
    pub fn run(self, shared: &Shared, out: &mut Screen) -> Outcome {
        if shared.json && self.format.is_some() {
            return Err(CommandError::Usage("--json cannot be used with --format".into()));
        }
        let variables = gather(shared, &shared.audits(self.all_envs)?)?;
        if shared.json {
            out.json(&variables.iter().map(as_json).collect::<Vec<_>>());
        } else if self.format == Some(Format::Env) {
            for (at, variable) in variables.iter().enumerate() {
                dotenv(if at > 0 { out.end_line() } else { &mut *out }, variable);
            }
            if let (Some(file), Some(prefix)) = (shared.schema_file(), shared.env_prefix()) {
                schema_variables(out, &schema_file::read(file)?, prefix, variables.is_empty())?;
            }
        } else if variables.is_empty() {
            out.text("no variables or secrets are used").end_line();
        } else {
            table(out, &variables);
        }
        Ok(Verdict::Fine)
    }
}

/// In order of name, with the secrets last.
fn gather(shared: &Shared, audits: &[Audited]) -> Outcome<Vec<Variable>> {
    let mut by_name: BTreeMap<(bool, String), Variable> = BTreeMap::new();
    for Audited { audit, .. } in audits {
        let faults = shared.faults_but_unset(shared.env.as_deref(), audit);
        if !faults.is_empty() {
            return Err(CommandError::Configuration(faults));
        }
        for variable in audit.variables(shared.secrets()) {
            by_name
                .entry((variable.kind == VariableKind::Secret, variable.name.clone()))
                .and_modify(|known| known.uses.extend_from_slice(&variable.uses))
                .or_insert(variable);
        }
    }
    let mut variables: Vec<Variable> = by_name.into_values().collect();
    for Variable { uses, .. } in &mut variables {
        // Environments share files, and one of them may know a default there for a secret.
        let key = |used: &Use| (location(&used.place), used.path.clone());
        let masked: HashSet<_> = uses.iter().filter(|used| used.is_masked).map(key).collect();
        let mut seen = HashSet::new();
        uses.retain(|used| {
            (used.is_masked || used.default.is_none() || !masked.contains(&key(used)))
                && seen.insert((key(used), used.default.clone()))
        });
    }
    Ok(variables)
}

fn as_json(variable: &Variable) -> serde_json::Value {
    let used = |used: &Use| {
        let fields = json!({"path": used.path, "default": used.default, "masked": used.is_masked, "why": used.why});
        json::joined(fields, json::place(Some(&used.place)))
    };
    let (kind, is_set) = match variable.kind {
        VariableKind::Environment { is_set } => ("variable", Some(is_set)),
        VariableKind::Secret => ("secret", None),
    };
    let uses: Vec<_> = variable.uses.iter().map(used).collect();
    json!({"name": variable.name, "kind": kind, "set": is_set, "required": is_required(variable), "uses": uses})
}

fn is_required(variable: &Variable) -> bool {
    variable.uses.iter().any(|used| used.default.is_none())
}

fn table(out: &mut Screen, variables: &[Variable]) {
    let heading = ["NAME", "STATE", "DEFAULT", "WHERE", "KEY"].map(|title| (STRONG, title.to_owned()));
    let mut rows = vec![heading];
    for variable in variables {
        let state = match variable.kind {
            VariableKind::Environment { is_set: true } => (GOOD, "set"),
            VariableKind::Environment { .. } if is_required(variable) => (ERROR, "missing"),
            VariableKind::Environment { .. } => (PLAIN, "unset"),
            VariableKind::Secret => (PLAIN, "secret"),
        };
        for (at, used) in variable.uses.iter().enumerate() {
            let once = |text: &str| if at == 0 { text.to_owned() } else { String::new() };
            let default = match used.default.as_deref() {
                None => (FAINT, "(required)".into()),
                Some(text) if text.is_empty() || text.trim() != text => (PLAIN, to_inline(&text.into())),
                Some(text) => (PLAIN, text.into()),
            };
            let why = used.why.as_ref().map(|why| format!(" ({why})")).unwrap_or_default();
            let (name, state) = ((PLAIN, once(&variable.name)), (state.0, once(state.1)));
            rows.push([name, state, default, (PLAIN, location(&used.place)), (FAINT, used.path.clone() + &why)]);
        }
    }
    let widths = [0, 1, 2, 3].map(|column| width(rows.iter().map(|row| &row[column].1)));
    for [cells @ .., (style, last)] in &rows {
        for ((style, text), width) in cells.iter().zip(widths) {
            out.cell(*style, text, width);
        }
        out.styled(*style, last).end_line();
    }
}

/// A variable with no value to show is a comment. An empty one would count as set, and a load would accept it.
fn dotenv(out: &mut Screen, variable: &Variable) {
    for used in &variable.uses {
        let why = used.why.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
        out.styled(FAINT, &format!("# {} ({}){why}", used.path, location(&used.place))).end_line();
    }
    let (name, first) = (&variable.name, &variable.uses[0]);
    if variable.kind == VariableKind::Secret {
        out.text(&format!("# {name}")).end_line();
        return;
    }
    let value = match first.default.as_deref() {
        _ if is_required(variable) => Err("Required."),
        _ if variable.uses.iter().any(|used| used.is_masked) => Err("Optional; its default is a secret."),
        _ if variable.uses.iter().any(|used| used.default != first.default) => Err("Optional; its defaults differ."),
        default => quoted(default.unwrap_or_default()).ok_or("Optional; its default cannot be written here."),
    };
    match value {
        Ok(value) => out.text(&format!("{name}={value}")).end_line(),
        Err(why) => out.styled(FAINT, &format!("# {why}")).end_line().text(&format!("# {name}=")).end_line(),
    };
}

/// Each is a comment, because a variable with the prefix would override what the files say.
fn schema_variables(out: &mut Screen, schema: &Schema, prefix: &str, mut is_first: bool) -> Outcome<()> {
    let shape = schema.shape();
    let names: HashMap<_, _> = shape.settings().iter().map(|each| (&each.path, each.variable(prefix))).collect();
    for setting in schema_file::settings(schema)? {
        let Some(name) = names.get(&setting.path) else { continue };
        if !std::mem::take(&mut is_first) {
            out.end_line();
        }
        if let Some(description) = &setting.description {
            out.styled(FAINT, &format!("# {}", description.split_whitespace().collect::<Vec<_>>().join(" ")))
                .end_line();
        }
        let secret = if setting.is_secret { ", secret" } else { "" };
        let required = if setting.is_required { " Required, unless a file sets it." } else { "" };
        out.styled(FAINT, &format!("# {}: {}{secret}.{required}", format_path(&setting.path), setting.kind)).end_line();
        let default = setting.default.filter(|_| !setting.is_secret);
        let text = default.map(|default| default.as_str().map_or_else(|| default.to_string(), String::from));
        out.text(&format!("# {name}={}", text.and_then(|text| quoted(&text)).unwrap_or_default())).end_line();
    }
    Ok(())
}

/// In a form that shells and dotenv readers take alike, if there is one.
fn quoted(text: &str) -> Option<String> {
    if text.chars().all(|character| character.is_ascii_alphanumeric() || "_-+.,:/@%=".contains(character)) {
        return Some(text.into());
    }
    (!text.contains(|character| matches!(character, '\'' | '\\') || is_unprintable(character)))
        .then(|| format!("'{text}'"))
}
