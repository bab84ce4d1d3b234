//! Where a source's flat names lead, for a tool that changes the source.

use std::{cell::OnceCell, sync::Arc};

use super::{
    near::NearKeys,
    placing::{Naming, Placer},
};
use crate::{path::Segment, tree::Node};

/// The path that each name stands for above `lower`; for a document, where it is merged. `None` if it has no place.
pub fn places<'a>(
    names: impl Iterator<Item = &'a str>,
    naming: &dyn Naming,
    lower: &Node,
) -> Vec<Option<Vec<Segment>>> {
    let paths = OnceCell::new();
    let mut placer = Placer::new(naming, lower, Arc::default(), NearKeys::new(lower, &paths));
    names.map(|name| placer.place(name).ok().flatten()).collect()
}
