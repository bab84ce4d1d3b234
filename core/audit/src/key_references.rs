//! Resolves the references to other keys that can be, and reports the rest.

use dagstack_values::{
    key_reference::{Paths, resolve_where_possible},
    layer::Origin,
    state::State,
    tree::Node,
};

use crate::Finding;

/// Gives the resolved tree. `remote` are the ids of the remote sources, and `unknown` gains what cannot be known.
pub(super) fn resolve(
    state: &State,
    origins: &[Origin],
    remote: &[String],
    unknown: &mut Paths,
    findings: &mut Vec<Finding>,
) -> Node {
    let remote: Vec<&str> = remote.iter().map(String::as_str).collect();
    let (root, problems) = resolve_where_possible(state, &remote, unknown);
    for mut finding in problems.into_error().iter().flat_map(Finding::of_error) {
        // The loader knows a file by its id alone.
        if let Some(place) = &mut finding.place
            && let Some(origin) = origins.iter().find(|origin| origin.id == place.source_id)
        {
            place.label.clone_from(&origin.label);
        }
        findings.push(finding);
    }
    root
}
