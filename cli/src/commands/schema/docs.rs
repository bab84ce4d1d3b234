use dagstack_config::{format_path, schema::Setting};
use serde_json::{Value as Json, json};

use super::shown_path;
use crate::screen::Screen;

pub fn write(out: &mut Screen, settings: &[Setting], as_json: bool) {
    if as_json {
        let each = |setting: &Setting| {
            json!({
                "path": format_path(&setting.path),
                "type": setting.kind,
                "default": setting.default,
                "required": setting.is_required,
                "secret": setting.is_secret,
                "description": setting.description,
            })
        };
        out.json(&settings.iter().map(each).collect::<Vec<_>>());
        return;
    }
    out.text("| Setting | Type | Default | Description |").end_line().text("|---|---|---|---|").end_line();
    for setting in settings {
        let kind = plain(&setting.kind) + if setting.is_secret { ", secret" } else { "" };
        let default = match &setting.default {
            Some(Json::String(text)) if !text.is_empty() && text.trim() == text => code(text),
            Some(default) => code(&default.to_string()),
            None if setting.is_required => "required".into(),
            None => String::new(),
        };
        // A description is often Markdown already, so it keeps its marks.
        let words: Vec<&str> = setting.description.iter().flat_map(|text| text.split_whitespace()).collect();
        let cells = [code(&shown_path(&setting.path)), kind, default, words.join(" ")];
        out.text(&format!("| {} |", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))).end_line();
    }
}

/// Text, such as a pattern, in which Markdown must find no marks.
fn plain(text: &str) -> String {
    text.chars()
        .flat_map(|character| "\\`*_[<".contains(character).then_some('\\').into_iter().chain([character]))
        .collect()
}

fn code(text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let (fence, gap) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{fence}{gap}{text}{gap}{fence}")
}
