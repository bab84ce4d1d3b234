//! Sources whose parts are accepted or rejected each on its own. Each part has a layer source, below the layer source
//! of its source.

use dagstack_values::{
    Map, Reason, Result, Value, error::Problem, lookup::walk, patch::Patch, state::State, tree::Node,
};

use super::candidate::Stacked;

/// The root of the layer that these parts make together.
pub(super) fn joined(parts: &[Stacked]) -> Node {
    let roots = parts.iter().filter_map(|part| part.content.root.as_ref().ok()?.as_ref()?.value.as_map());
    Value::from(Map::from_distinct(roots.flat_map(Map::entries).cloned())).into()
}

/// Converts and validates the secrets that have been put in place of each part's references.
pub(super) fn type_secrets(stack: &[Stacked], state: &mut State) -> Result<()> {
    let mut converted = Patch::default();
    for Stacked { content, sites, .. } in stack {
        let Some((raw, part)) = content.reading.as_ref().and_then(|raw| Some((raw, raw.part.as_ref()?))) else {
            continue;
        };
        let (Some(typing), Ok(Some(written))) = (&part.typing, &part.value) else { continue };
        // A reference that a higher layer overrides has not been fetched.
        let fetched = sites.iter().filter_map(|site| {
            let node = state.node(&site.path)?;
            (node.secret()?.cell()?.address == site.reference.address).then_some((&site.path, node))
        });
        let fetched: Vec<_> = fetched.collect();
        let mut filling = Patch::default();
        fetched.iter().for_each(|(path, node)| filling.replace(&path[1..], Some(Patch::pinned(Some((*node).clone())))));
        let typed = typing(&filling.apply(Some(written)).unwrap_or_default()).map_err(|why| {
            Problem::new(Reason::ValidationFailed, part.key.as_str(), why).at(raw.origin.place(Default::default(), &[]))
        })?;
        for (path, node) in fetched {
            if let Some(typed) = walk(&typed, &path[1..]).ok().filter(|typed| typed.value != node.value) {
                converted.replace(path, Some(Patch::pinned(Some(node.with_value(typed.value.clone())))));
            }
        }
    }
    if !converted.is_empty() {
        state.root = converted.apply(Some(&state.root)).expect("the root is never removed");
    }
    Ok(())
}
