//! Typed sections. The core converts strings and words the errors; a host's schema library does the rest.

mod absent;
mod access;
mod conform;
mod de;
mod fields;
mod placeholder;
mod refusal;
mod report;
mod retry;
mod rivals;
mod scalar;
mod trace;
mod whole;

pub(crate) use absent::defaults_of;
pub use conform::Typed;
pub(crate) use conform::conform;
pub use report::Issue;
pub(crate) use report::Mismatch;
pub use report::Site;
pub use retry::deserialize;
pub use trace::shape_of;
pub(crate) use whole::{Whole, no_settings};
pub use whole::{findings_of_unknown_keys, warnings_of_unknown_keys};

use self::rivals::{Yielding, without_rivals};
pub use crate::shape::Shape;
use crate::{Error, shape::Breach};

/// A section converted to a [`Shape`], ready for the host's validator.
pub struct Section {
    site: Site,
    value: Typed,
    failures: Vec<Mismatch>,
}

impl Section {
    pub fn new(site: Site, shape: &Shape) -> Section {
        let site = site.read_by(shape);
        let Some(constraints) = &shape.constraints else {
            let chosen = site
                .checked_by_load(shape)
                .map(|schema| without_rivals(site.node(), &schema, &shape.root(), Yielding::IfPresent));
            let (value, failures) = conform(chosen.as_ref().unwrap_or(site.node()), shape, None);
            return Section { site, value, failures };
        };
        let (mut node, breaches) = constraints.apply(site.node());
        if let Some(output) = &shape.output {
            node = without_rivals(&node, &shape.root(), &output.root(), Yielding::Always);
        }
        let (value, unfit) = conform(&node, shape.output.as_deref().unwrap_or(shape), None);
        // Only the schema speaks of a value that it refuses, so that the error is the same in every language.
        let failures = if breaches.is_empty() && shape.output.is_some() { unfit } else { mismatches(breaches) };
        Section { site, value, failures }
    }

    #[cfg(feature = "schema")]
    pub(crate) fn breached(site: &Site, breaches: Vec<Breach>) -> Error {
        site.error(mismatches(breaches), Vec::new())
    }

    /// The converted value. A field that failed is left as it was, so that the validator can find the rest.
    pub fn value(&self) -> &Typed {
        &self.value
    }

    /// Whether every field converted.
    pub fn is_valid(&self) -> bool {
        self.failures.is_empty()
    }

    /// One error for the fields that did not convert and the `issues` that the host's validator found.
    pub fn error(&self, issues: Vec<Issue>) -> Error {
        self.site.error(self.failures.clone(), issues)
    }
}

fn mismatches(breaches: Vec<Breach>) -> Vec<Mismatch> {
    breaches.into_iter().map(|Breach { path, reason, message }| Mismatch { path, reason, message }).collect()
}
