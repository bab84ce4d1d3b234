//! Findings as the workflow commands of GitHub Actions, which shows them on a pull request's lines.

use std::path::{Path, PathBuf};

use dagstack_config::audit::Finding;

use crate::{diagnostics, screen::Screen};

/// One line. The runner obeys `##[…]` anywhere in a line that is no command, so a file's text must appear only here.
pub fn write(screen: &mut Screen, finding: &Finding, note: Option<&str>) {
    screen.text("::").text(diagnostics::severity(finding)).text(" title=").text(finding.code.as_str());
    if let Some(place) = &finding.place
        && let Some(file) = from_workspace(Path::new(&place.label))
    {
        let file = file.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        screen.text(",file=").text(&escaped(&file).replace(':', "%3A").replace(',', "%2C"));
        if let (Some(line), Some(column)) = (place.line, place.column) {
            screen.text(&format!(",line={line},col={column}"));
        }
    }
    // The log shows the message alone, so it repeats the place.
    let note = note.map(|note| format!(" ({note})")).unwrap_or_default();
    screen.text("::").text(&escaped(&format!("{finding}{note}"))).end_line();
}

/// The screen escapes line breaks, as it does every control character.
fn escaped(text: &str) -> String {
    text.replace('%', "%25")
}

/// GitHub wants a path from the top of the checkout, wherever the step runs. `None` if this is no file.
fn from_workspace(file: &Path) -> Option<PathBuf> {
    let real = file.canonicalize().ok()?;
    let workspace = std::env::var_os("GITHUB_WORKSPACE").and_then(|folder| Path::new(&folder).canonicalize().ok());
    Some(workspace.and_then(|workspace| real.strip_prefix(workspace).ok()).unwrap_or(file).into())
}
