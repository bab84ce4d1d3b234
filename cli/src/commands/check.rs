use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use clap::{Args, ValueEnum, builder::PossibleValuesParser};
use dagstack_config::{
    Segment,
    audit::{Audit, Finding, Lint},
    schema::Schema,
};
use serde_json::json;

use crate::{
    annotations, diagnostics, json,
    load::{Audited, Shared, Unset, as_typed, is_unset},
    outcome::{CommandError, Outcome, Verdict},
    project::{self, CheckOptions},
    schema_file,
    screen::{ERROR, GOOD, Screen, count},
};

/// Where `config.flags()` looks.
const FLAGS: &str = "flags";

#[derive(Args)]
pub struct Check {
    /// Validate this section as feature flags. Repeatable [default: flags, if it holds a map]
    #[arg(long, value_name = "PATH", value_parser = super::path)]
    flags: Vec<String>,

    /// Take no section for feature flags
    #[arg(long, conflicts_with = "flags")]
    no_flags: bool,

    /// Check each environment that has a file, with the local layer and without it
    #[arg(long)]
    all_envs: bool,

    /// Fail on warnings too
    #[arg(long)]
    strict: bool,

    /// Leave out one kind of warning. Repeatable
    #[arg(long, value_name = "WARNING", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(Lint::ALL.iter().map(|lint| lint.as_str())))]
    allow: Vec<String>,

    #[command(flatten)]
    unset: Unset,

    /// Require every variable, whatever dagstack.toml says
    #[arg(long, conflicts_with = "allow_unset")]
    no_allow_unset: bool,

    /// The scheme of a secret source of the application's own. Repeatable
    #[arg(long = "secret-scheme", value_name = "SCHEME", value_delimiter = ',')]
    secret_schemes: Vec<String>,

    /// [default: text]
    #[arg(short, long)]
    format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    /// Annotations for GitHub Actions
    Github,
}

/// A finding, and the environments that have it.
struct Entry<'a> {
    finding: Finding,
    environments: Vec<&'a str>,
}

impl Check {
    pub fn run(mut self, shared: &Shared, out: &mut Screen) -> Outcome {
        if shared.json && self.format.is_some() {
            return Err(CommandError::Usage("--json cannot be used with --format".into()));
        }
        self.add_options(&shared.check, shared)?;
        let sections = shared.check.sections.iter().map(|(path, file)| (path.as_str(), file.as_path()));
        let sections = sections.filter(|(path, _)| shared.schema_files().all(|(given, _)| given != *path));
        let schemas = shared.schema_files().chain(sections).map(|(path, file)| read_schema(shared, path, file));
        let schemas = schemas.collect::<Outcome<Vec<_>>>()?;
        let own_schemes: Vec<&str> = self.secret_schemes.iter().map(String::as_str).collect();
        let mut audits = shared.audits(self.all_envs)?;
        let whole_schema = shared.schema()?;
        let examine = |audit: &mut Audit| {
            schemas.iter().for_each(|(path, schema)| audit.check_schema(path, schema));
            audit.check_secrets(&own_schemes);
            self.flags.iter().for_each(|path| audit.check_flags(path));
            if self.flags.is_empty() && !self.no_flags && seems_to_have_flags(audit, whole_schema) {
                audit.check_flags(FLAGS);
            }
        };
        let mut findings = Vec::new();
        for Audited { name, audit } in &mut audits {
            examine(audit);
            let mut found = audit.findings().to_vec();
            if self.all_envs
                && let Some((local, mut deployed)) = shared.audit_without_local(name)?
            {
                examine(&mut deployed);
                found.extend(hidden_by_local(&local, audit, &deployed));
            }
            findings.push(found);
        }
        let entries = self.gather(shared, &audits, &findings);
        let errors = entries.iter().filter(|entry| entry.finding.code.is_error()).count();
        let warnings = entries.len() - errors;
        let passes = errors == 0 && !(self.strict && warnings > 0);

        if shared.json {
            let entry = |entry: &Entry<'_>| {
                json::joined(json::finding(&entry.finding), json!({"environments": entry.environments}))
            };
            let findings: Vec<_> = entries.iter().map(entry).collect();
            out.json(&json!({"ok": passes, "errors": errors, "warnings": warnings, "findings": findings}));
        } else if self.format == Some(Format::Github) {
            entries.iter().for_each(|entry| annotations::write(out, &entry.finding, entry.only_in(&audits).as_deref()));
            out.text(if passes { "ok" } else { "failed" }).text(": ").text(&tally(errors, warnings)).end_line();
        } else {
            for entry in &entries {
                diagnostics::write(out, &entry.finding);
                entry.only_in(&audits).iter().for_each(|note| diagnostics::remark(out, "note", note));
            }
            if !entries.is_empty() {
                out.end_line();
            }
            out.styled(if passes { GOOD } else { ERROR }, if passes { "ok" } else { "failed" });
            out.text(": ").text(&tally(errors, warnings)).text(" in ").text(&extent(&audits)).end_line();
            if errors == 0 && !passes {
                diagnostics::remark(out, "note", "--strict fails on warnings; --allow leaves out a kind of them");
            }
            if entries.iter().any(|entry| is_unset(&entry.finding)) {
                diagnostics::remark(out, "help", diagnostics::UNSET_HELP);
                diagnostics::remark(out, "note", "--allow-unset checks the rest without those variables");
            }
            if !schemas.is_empty() && audits.iter().any(|each| each.audit.reader().is_none()) {
                diagnostics::remark(out, "note", "the schema was not applied where a source did not load");
            }
        }
        Ok(if passes { Verdict::Fine } else { Verdict::AtFault })
    }

    fn add_options(&mut self, options: &CheckOptions, shared: &Shared) -> Outcome<()> {
        let wrong = |key: &str, why: String| CommandError::Usage(format!("{}: check.{key}: {why}", project::FILE_NAME));
        let lints = Lint::ALL.iter().map(|lint| lint.as_str()).collect::<Vec<_>>();
        if let Some(name) = options.allow.iter().find(|name| !lints.contains(&name.as_str())) {
            return Err(wrong("allow", format!("'{name}' is no warning; they are {}", lints.join(", "))));
        }
        if let Some(paths) = options.flags.as_ref().filter(|_| self.flags.is_empty() && !self.no_flags) {
            let flags = paths.iter().map(|path| super::path(path).map_err(|why| wrong("flags", why)));
            (self.flags, self.no_flags) = (flags.collect::<Outcome<_>>()?, paths.is_empty());
        }
        self.all_envs |= options.all_envs && shared.env.is_none();
        self.strict |= options.strict;
        self.unset.allow_unset |= options.allow_unset && !self.no_allow_unset;
        self.allow.extend_from_slice(&options.allow);
        self.secret_schemes.extend_from_slice(&options.secret_schemes);
        Ok(())
    }

    /// Each finding once, however many environments share its file. `findings` has those of each audit.
    fn gather<'a>(&self, shared: &Shared, audits: &'a [Audited], findings: &[Vec<Finding>]) -> Vec<Entry<'a>> {
        let is_wanted = |finding: &&Finding| {
            let is_allowed = self.allow.iter().any(|allowed| allowed == finding.code.as_str());
            !(is_allowed || (self.unset.allow_unset && is_unset(finding)))
        };
        let mut entries: Vec<Entry<'a>> = Vec::new();
        let mut seen = HashMap::new();
        for (Audited { name, .. }, found) in audits.iter().zip(findings) {
            for finding in found.iter().filter(is_wanted) {
                let place = finding.place.as_ref().map(|place| (&place.source_id, place.line, place.column));
                let at = *seen.entry((place, &finding.path, &finding.message)).or_insert(entries.len());
                if at == entries.len() {
                    let finding = as_typed(finding.clone(), shared.env.as_deref());
                    entries.push(Entry { finding, environments: Vec::new() });
                }
                if !name.is_empty() && entries[at].environments.last() != Some(&name.as_str()) {
                    entries[at].environments.push(name);
                }
            }
        }
        let sources = sources(audits);
        entries.sort_by_cached_key(|entry| {
            let place = entry.finding.place.as_ref()?;
            Some((sources.iter().position(|id| **id == place.source_id), place.line, place.column))
        });
        entries
    }
}

/// What only `deployed` finds, which lacks the file `local`.
fn hidden_by_local(local: &str, audit: &Audit, deployed: &Audit) -> Vec<Finding> {
    let known: HashSet<_> = audit.findings().iter().map(|finding| (&finding.path, &finding.message)).collect();
    let hidden = deployed.findings().iter().filter(|finding| !known.contains(&(&finding.path, &finding.message)));
    let explained = |finding: &Finding| {
        let mut finding = finding.clone();
        finding.message = format!("without {local}, {}", finding.message);
        finding
    };
    hidden.map(explained).collect()
}

/// A program may use the key for something else, such as a compiler's options or plain switches.
/// If it has a schema of the whole configuration, that then lists the key.
fn seems_to_have_flags(audit: &Audit, schema: Option<&Schema>) -> bool {
    let Some(section) = audit.reader().and_then(|reader| reader.get(FLAGS).ok()) else { return false };
    let lists_key = |schema: &Schema| {
        schema.shape().settings().iter().any(|setting| setting.path.first().and_then(Segment::as_key) == Some(FLAGS))
    };
    section.as_map().is_some_and(|map| map.iter().any(|(_, flag)| flag.as_map().is_some()))
        || schema.is_some_and(|schema| !lists_key(schema))
}

/// The schema of the whole configuration has been compiled for the load already.
fn read_schema<'a>(shared: &Shared, path: &'a str, file: &Path) -> Outcome<(&'a str, Schema)> {
    super::path(path).map_err(|why| CommandError::Usage(format!("--schema {path}={}: {why}", file.display())))?;
    let loaded = if shared.schema_file() == Some(file) { shared.schema()?.cloned() } else { None };
    Ok((path, loaded.map_or_else(|| schema_file::read(file), Ok)?))
}

impl Entry<'_> {
    /// Where every environment that reads the file has the finding, the file's name says enough.
    fn only_in(&self, audits: &[Audited]) -> Option<String> {
        let Entry { finding, environments } = self;
        let reads_file = |each: &&Audited| {
            finding.place.as_ref().is_none_or(|place| each.audit.source_ids().contains(&place.source_id))
        };
        (!environments.is_empty() && environments.len() < audits.iter().filter(reads_file).count())
            .then(|| format!("only in {}", environments.join(", ")))
    }
}

fn tally(errors: usize, warnings: usize) -> String {
    match (errors, warnings) {
        (0, 0) => "no problems".into(),
        (_, 0) => count(errors, "error"),
        (0, _) => count(warnings, "warning"),
        _ => format!("{} and {}", count(errors, "error"), count(warnings, "warning")),
    }
}

/// What was checked.
fn extent(audits: &[Audited]) -> String {
    let names: Vec<&str> = audits.iter().map(|each| each.name.as_str()).filter(|name| !name.is_empty()).collect();
    if names.is_empty() {
        count(sources(audits).len(), "layer")
    } else {
        format!("{} ({})", count(names.len(), "environment"), names.join(", "))
    }
}

fn sources(audits: &[Audited]) -> Vec<&String> {
    let mut ids = Vec::new();
    for id in audits.iter().flat_map(|each| each.audit.source_ids()) {
        if !ids.contains(&id) {
            ids.push(id);
        }
    }
    ids
}
