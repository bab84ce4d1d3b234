//! The text of `--help`.

use crate::{path::Segment, vocabulary::words};

const WIDTH: usize = 100;
/// An option that is wider than this has its description on the next line.
const WIDEST_OPTION: usize = 36;

/// What the help says of one key.
pub(super) struct Row {
    pub path: Vec<Segment>,
    /// What it takes, or `None` for a switch.
    pub takes: Option<&'static str>,
    pub description: String,
}

/// The option that sets `path`, without its dashes: `db.pool-size` for `db.poolSize`.
pub(super) fn option_name(path: &[Segment]) -> String {
    let is_plain = |key: &str| key.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'));
    let level = |step: &Segment| match step {
        Segment::Key(key) if is_plain(key) => words(key).join("-").to_lowercase(),
        Segment::Key(key) => key.to_string(),
        Segment::Index(at) => at.to_string(),
        Segment::All => String::new(),
    };
    path.iter().map(level).collect::<Vec<_>>().join(".")
}

pub(super) fn text(program: Option<&str>, rows: impl Iterator<Item = Row>) -> String {
    let option = |Row { path, takes, description }: Row| match (option_name(&path), takes) {
        (name, Some(takes)) => (format!("--{name} <{takes}>"), description),
        (name, None) => (format!("--[no-]{name}"), description),
    };
    let rows: Vec<_> = rows.map(option).chain([("-h, --help".into(), "Show this help and exit.".into())]).collect();
    let widths = rows.iter().map(|(option, _)| option.chars().count());
    let indent = 4 + widths.filter(|width| *width <= WIDEST_OPTION).max().unwrap_or_default();
    let mut text =
        format!("Usage: {}[OPTIONS]\n\nOptions:\n", program.map(|name| format!("{name} ")).unwrap_or_default());
    for (option, description) in rows {
        let mut line = format!("  {option}");
        for (at, word) in description.split_whitespace().enumerate() {
            let width = line.chars().count();
            if if at == 0 { width + 2 > indent } else { width + 1 + word.chars().count() > WIDTH } {
                text.extend([std::mem::take(&mut line).as_str(), "\n"]);
            }
            line = format!("{line:0$} {word}", indent - 1);
        }
        text.extend([line.as_str(), "\n"]);
    }
    text
}
