//! What a copy of a configuration needs in order to hide as much as the original.

use crate::{
    Reader, Result,
    inspect::children,
    mask::{Cover, Masking},
    tree::Node,
};

impl Reader {
    /// The keys that a copy of this reader's values must mask. A copy that `is_plain` has only the values, and so
    /// does not know which of them came from a secret-looking variable.
    #[doc(hidden)]
    pub fn masked_keys(&self, is_plain: bool) -> Result<Vec<String>> {
        self.with_state(|state, scope| {
            let mut keys = state.masking.keys();
            if is_plain || !keys.is_empty() {
                let lookup = scope.lookup(state, "")?;
                let covers = [state.cover(&lookup.segments), state.masking.root()];
                collect(lookup.node()?, &covers, &mut Vec::new(), &mut keys);
            }
            keys.retain(|key| Masking::new(std::slice::from_ref(key)).is_ok());
            keys.sort_unstable();
            keys.dedup();
            Ok(keys)
        })
    }
}

/// Adds the path of each scalar that is hidden in the original, and would be shown in the copy.
fn collect(node: &Node, [original, copy]: &[Cover<'_>; 2], path: &mut Vec<String>, keys: &mut Vec<String>) {
    if !node.value.is_container() && original.hides_whole(node) && !copy.hides(&node.value) {
        keys.push(path.join("."));
    }
    let covers = original.children(&node.value).zip(copy.children(&node.value));
    for ((step, child), ((original, _), (copy, _))) in children(&node.value).zip(covers) {
        let depth = path.len();
        path.extend(step.as_key().map(String::from));
        collect(child, &[original, copy], path, keys);
        path.truncate(depth);
    }
}
