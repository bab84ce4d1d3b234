//! Finds the secret references that no source would answer, without fetching any.

use std::sync::Arc;

use dagstack_values::{
    Place, Reason, Text,
    path::Segment,
    secret::{Address, built_in},
    suggest::is_one_slip_from,
    tree::Position,
};

use crate::{Code, Finding, Lint};

/// Where a reference is written.
pub(super) struct Site {
    pub address: Arc<Address>,
    pub default: Option<Text>,
    pub position: Position,
    pub path: Vec<Segment>,
    pub place: Place,
}

/// `own_schemes` are those of the application's own sources, whose paths may be anything.
pub(super) fn check(site: &Site, own_schemes: &[&str]) -> Option<Finding> {
    let scheme = site.address.scheme.as_str();
    let finding = |code, message: &str| Finding::new(code, &site.path, message).at(site.place.clone());
    if own_schemes.contains(&scheme) {
        return None;
    }
    if built_in::SCHEMES.contains(&scheme) {
        let (reason, message) = built_in::check(&site.address).err()?.into_parts();
        return Some(finding(Code::Error(reason), &message));
    }
    let outcome = if site.default.is_some() { ", so the default would be used everywhere" } else { "" };
    let message = format!("no secret source has the scheme '{scheme}'{outcome}");
    Some(match own_schemes.iter().chain(&built_in::SCHEMES).find(|known| is_one_slip_from(scheme, known)) {
        Some(meant) => {
            finding(Code::Error(Reason::SecretUnresolved), &message).help(format!("did you mean '{meant}'?"))
        }
        None => finding(Code::Warning(Lint::UnknownScheme), &message).help(
            "if the application has a source of its own for it, name it among the check's secret schemes".to_owned(),
        ),
    })
}
