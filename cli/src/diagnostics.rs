//! Findings in a compiler's form, which editors and CI systems turn into links. No source line is
//! quoted, because it could hold a secret.

use dagstack_config::{Place, audit::Finding};

use crate::screen::{ERROR, FAINT, HINT, STRONG, Screen, WARNING};

pub fn write(screen: &mut Screen, finding: &Finding) {
    if let Some(place) = &finding.place {
        screen.styled(STRONG, &location(place)).text(": ");
    }
    screen.styled(if finding.code.is_error() { ERROR } else { WARNING }, severity(finding)).text(": ");
    if !finding.path.is_empty() {
        screen.styled(STRONG, &finding.path).text(": ");
    }
    screen.text(&finding.message).text(" ").styled(FAINT, &format!("[{}]", finding.code.as_str())).end_line();
    if let Some(place) = finding.place.as_ref().filter(|place| !place.variables.is_empty()) {
        remark(screen, "note", &format!("the value comes from {}", variables(place)));
    }
    if let Some(help) = &finding.help {
        remark(screen, "help", help);
    }
}

/// Said once, however many variables are unset.
pub const UNSET_HELP: &str = "set each variable, or give it a default, as in ${NAME:-text}";

/// A line under a finding.
pub fn remark(screen: &mut Screen, label: &str, text: &str) {
    screen.text("  ").styled(HINT, label).text(": ").text(text).end_line();
}

pub fn severity(finding: &Finding) -> &'static str {
    if finding.code.is_error() { "error" } else { "warning" }
}

/// `file:line:column`, or the name of a source that is not text.
pub fn location(place: &Place) -> String {
    match (place.line, place.column) {
        (Some(line), Some(column)) => format!("{}:{line}:{column}", place.label),
        _ => place.label.clone(),
    }
}

/// The location, and the variables that the value was made from.
pub fn origin(place: Option<&Place>) -> String {
    match place {
        Some(place) if place.variables.is_empty() => location(place),
        Some(place) => format!("{}, from {}", location(place), variables(place)),
        None => String::new(),
    }
}

fn variables(place: &Place) -> String {
    // A value with an unset variable in it can only have taken the default.
    let describe = |name: &String| match std::env::var_os(name) {
        _ if name.starts_with('-') => format!("argument {name}"),
        Some(value) if value.is_empty() => format!("variable {name} (empty)"),
        Some(_) => format!("variable {name}"),
        None if place.source_id.starts_with("dotenv:") => format!("variable {name}"),
        None => match place.env_file_line(name) {
            Some(line) => format!("variable {name} at {line}"),
            None => format!("the default of {name} (not set)"),
        },
    };
    place.variables.iter().map(describe).collect::<Vec<_>>().join(" and ")
}
