//! The offline cache: a source's last accepted content, as the server gave it.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, Write},
    path::Path,
};

use dagstack_values::{Format, Text};
use serde::{Deserialize, Serialize};

use crate::source::{Payload, Served};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    source: String,
    content: Content,
    /// The paths of the kills in newer content that was rejected. An earlier version passes over this field.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    kills: Vec<String>,
    /// The server's revision of the content. An earlier version passes over this field too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    revision: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Content {
    Keys(BTreeMap<String, String>),
    Yaml(String),
    Json(String),
    Toml(String),
}

/// Replaces the file whole, readable by its owner alone.
pub fn write(path: &Path, source_id: &str, served: &Served, kills: Vec<String>) -> io::Result<()> {
    let content = match &served.payload {
        Payload::Keys(keys) => Content::Keys(
            keys.iter().map(|(key, value)| (key.into(), value.as_str().unwrap_or_default().into())).collect(),
        ),
        Payload::Document(Format::Yaml, text) => Content::Yaml(text.to_string()),
        Payload::Document(Format::Json, text) => Content::Json(text.to_string()),
        Payload::Document(Format::Toml, text) => Content::Toml(text.to_string()),
        Payload::Tree(_) | Payload::Parts(_) => return Err(io::Error::other("secrets are not cached")),
    };
    let revision = served.revision.as_deref().map(String::from);
    let stored = Stored { format: FORMAT_VERSION, source: source_id.into(), content, kills, revision };
    let bytes = serde_json::to_vec(&stored)?;
    let directory = path.parent().unwrap_or(path);
    fs::create_dir_all(directory)?;
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(&bytes)?;
    file.as_file().sync_data()?;
    file.persist(path).map(drop).map_err(|error| error.error)
}

/// The content and the kills. The error says why the file is of no use.
pub fn read(path: &Path, source_id: &str) -> Result<(Served, Vec<String>), String> {
    let bytes = fs::read(path).map_err(|error| error.to_string())?;
    let stored = serde_json::from_slice::<Stored>(&bytes).ok().filter(|stored| stored.format == FORMAT_VERSION);
    let stored = stored.ok_or("it is damaged, or was written by a later version")?;
    if stored.source != source_id {
        return Err(format!("it belongs to {}", stored.source));
    }
    let payload = match stored.content {
        Content::Keys(keys) => Payload::Keys(keys.into_iter().collect()),
        Content::Yaml(text) => Payload::Document(Format::Yaml, Text::from(text)),
        Content::Json(text) => Payload::Document(Format::Json, Text::from(text)),
        Content::Toml(text) => Payload::Document(Format::Toml, Text::from(text)),
    };
    Ok((Served { payload, revision: stored.revision.map(Text::from) }, stored.kills))
}
