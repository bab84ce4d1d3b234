//! The whole configuration as one section, judged by the schema that its load was given.

use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::{Mismatch, Section, Site, absent::with_absent_sections, conform, fields::as_written};
use crate::{
    Error, Reason, Result,
    finding::{Code, Finding, Lint},
    path::{Segment, format_path},
    settings::Settings,
    state::State,
    tree::Node,
    vocabulary::Vocabulary,
};

/// One version's settings, before they are judged.
pub(crate) struct Whole<'a> {
    pub state: &'a Arc<State>,
    pub settings: &'a Settings,
    /// The merged tree, with its secrets' values.
    pub root: Node,
}

impl Whole<'_> {
    pub fn section(&self) -> Section {
        let mut section = Section::new(self.site(self.settings.input(&self.root)), &self.settings.shape);
        section.failures.extend(self.refused_keys());
        section
    }

    pub fn deserialize<T: DeserializeOwned>(&self) -> Result<T> {
        let (mut input, refused) = (self.settings.input(&self.root), self.refused_keys());
        // The version has met its constraints already, and a JSON Schema converts the strings too.
        if let Some(constraints) = &self.settings.shape.constraints {
            input = constraints.apply(&input).0;
        }
        match with_absent_sections(&self.settings.shape, &mut input) {
            Ok(settings) if refused.is_empty() => Ok(settings),
            read => {
                let (failures, issues) = read.err().unwrap_or_default();
                Err(self.site(input).error([failures, refused].concat(), issues))
            }
        }
    }

    fn site(&self, input: Node) -> Site {
        Site::of_settings(self.state.clone(), input)
    }

    fn refused_keys(&self) -> Vec<Mismatch> {
        if self.settings.strict_keys { unknown_keys(self.settings, &self.state.root) } else { Vec::new() }
    }
}

/// The error for asking for settings where there are none.
pub(crate) fn no_settings(is_scope: bool) -> Error {
    let why = match is_scope {
        true => "a scope has no settings of its own; read it with get_section",
        false => "there are no settings, as the load was given no schema",
    };
    Error::new(Reason::ValidationFailed, "", why)
}

/// A warning for each key that the load's schema does not have, unless such a key is an error.
pub fn warnings_of_unknown_keys(state: &State) -> Vec<String> {
    let Some(settings) = state.settings.as_ref().filter(|settings| !settings.strict_keys) else { return Vec::new() };
    let warning = |Mismatch { path, message, .. }| {
        let path = as_written(&state.root, path);
        let place = state.place(&path).map(|place| format!("{place}: ")).unwrap_or_default();
        format!("{place}{}: {message}", format_path(&path))
    };
    unknown_keys(settings, &state.root).into_iter().map(warning).collect()
}

/// The same for an audit, in which they are errors if the load would refuse them.
pub fn findings_of_unknown_keys(state: &State) -> Vec<Finding> {
    let Some(settings) = &state.settings else { return Vec::new() };
    let code =
        if settings.strict_keys { Code::Error(Reason::ValidationFailed) } else { Code::Warning(Lint::UnknownKey) };
    let finding = |Mismatch { path, message, .. }| {
        let path = as_written(&state.root, path);
        Finding::new(code, &path, &message).at(state.place(&path))
    };
    unknown_keys(settings, &state.root).into_iter().map(finding).collect()
}

fn unknown_keys(settings: &Settings, root: &Node) -> Vec<Mismatch> {
    let mut strays = Vec::new();
    conform(root, &settings.shape, Some(&mut strays));
    strays.retain(|stray| !matches!(&stray.path[..], [Segment::Key(key)] if settings.is_reserved(key)));
    if strays.is_empty() {
        return Vec::new();
    }
    let paths: Vec<String> = settings.shape.settings().iter().map(|setting| format_path(&setting.path)).collect();
    let by_path = Vocabulary::new(paths.iter().map(String::as_str));
    let mut by_record = foldhash::HashMap::default();
    let mut unknown = Vec::new();
    for stray in strays {
        let names = || Vocabulary::new(stray.fields.iter().map(|field| field.name.as_str()));
        let siblings = by_record.entry(stray.fields.as_ptr()).or_insert_with(names);
        let key = stray.path.last().and_then(Segment::as_key).unwrap_or_default();
        // One key may stand for a whole path, as `DB_POOL_SIZE` does.
        let meant = siblings.possibly_meant(key).or_else(|| by_path.resembling(&format_path(&stray.path)));
        let help = meant.map(|meant| format!("; did you mean '{meant}'?")).unwrap_or_default();
        unknown.push(Mismatch {
            path: stray.path,
            ..Mismatch::invalid(format!("the schema does not know this key{help}"))
        });
    }
    unknown
}
