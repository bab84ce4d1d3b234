//! What an audit learns from the schema of its load.

use dagstack_values::{
    Reason,
    key_reference::Paths,
    lookup::walk,
    patch::Patch,
    path::{Segment, format_path},
    state::State,
    tree::Node,
};

use crate::{Code, Finding, Lint};

/// With a prefix, a required setting that no file has is one more variable that is not set. This gives the root with
/// a stand-in for each, so that references to it resolve.
pub(super) fn await_variables(state: &State, unknown: &mut Paths, findings: &mut Vec<Finding>) -> Option<Node> {
    let settings = state.settings.as_ref()?;
    let prefix = settings.env_prefix.as_ref()?;
    let mut stand_ins = Patch::default();
    for setting in settings.shape.settings().iter().filter(|setting| setting.is_required) {
        let Err(stop) = walk(&state.root, &setting.path) else { continue };
        let has_room = stop.node.value.as_map().is_some() || stop.node.is_bare();
        // A variable that stands for the whole section may have the key.
        let is_known = !(0..=stop.depth).any(|length| unknown.contains(&setting.path[..length]));
        if has_room && is_known {
            let variable = setting.variable(prefix);
            let message = format!("the schema requires this key, and no file has it; set {variable}");
            findings.push(Finding::new(Code::Error(Reason::EnvUnresolved), &setting.path, &message));
            let stand_in = Node::from(dagstack_values::Value::from(format!("${{{variable}}}")));
            stand_ins.replace(&setting.path, Some(Patch::pinned(Some(stand_in))));
            unknown.insert(setting.path.clone());
        }
    }
    if stand_ins.is_empty() { None } else { stand_ins.apply(Some(&state.root)) }
}

/// A key that the schema has is not misspelt, however much it resembles another.
pub(super) fn excuse_fields(state: &State, findings: &mut Vec<Finding>) {
    let is_doubt = |finding: &Finding| finding.code == Code::Warning(Lint::MisspeltKey);
    let Some(settings) = state.settings.as_ref().filter(|_| findings.iter().any(is_doubt)) else { return };
    let paths = settings.shape.settings().iter().map(|setting| &setting.path);
    let sections = paths.flat_map(|path: &Vec<Segment>| (1..=path.len()).map(|length| format_path(&path[..length])));
    let fields: foldhash::HashSet<String> = sections.collect();
    findings.retain(|finding| !(is_doubt(finding) && fields.contains(&finding.path)));
}

/// Finds a stand-in where a section needs a list or a map. Without a schema at the load, only a tag makes one of text.
#[cfg(feature = "schema")]
pub(super) fn untagged(state: &State, path: &[Segment], kind: &str, unknown: &Paths) -> Option<Finding> {
    let tag = match kind {
        "list" => "!!seq",
        "map" => "!!map",
        _ => return None,
    };
    let (_, written) = *state.setters(path).first().filter(|_| state.settings.is_none())?;
    let is_text = written.value.as_str().is_some_and(|text| text != dagstack_values::MASKED_PLACEHOLDER)
        && written.template().is_none()
        && !unknown.contains(&[path, &[Segment::All]].concat());
    let message = format!("expected a {kind}, and this will be text; put {tag} before it");
    is_text.then(|| Finding::new(Code::Error(Reason::ValidationFailed), path, &message).at(state.place(path)))
}
