//! Writes Prometheus's text format, for a configuration and for the store's server.

use std::fmt::{Display, Write};

/// The metrics of one scrape. Each family is followed by its samples.
#[derive(Default)]
pub struct Page {
    text: String,
    family: String,
}

impl Page {
    /// Begins the family `dagstack_config_NAME`.
    pub fn family(&mut self, name: &str, kind: &str, help: &str) -> &mut Page {
        self.family = format!("dagstack_config_{name}");
        let _ = writeln!(self.text, "# HELP {0} {help}\n# TYPE {0} {kind}", self.family);
        self
    }

    pub fn sample(&mut self, labels: &[(&str, &str)], value: impl Display) -> &mut Page {
        self.suffixed("", labels, value)
    }

    /// A sample of a histogram, whose name has a suffix such as `_bucket`.
    pub fn suffixed(&mut self, suffix: &str, labels: &[(&str, &str)], value: impl Display) -> &mut Page {
        let _ = write!(self.text, "{}{suffix}", self.family);
        for (at, (name, text)) in labels.iter().enumerate() {
            let escaped = text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
            let _ = write!(self.text, "{}{name}=\"{escaped}\"", if at == 0 { '{' } else { ',' });
        }
        let _ = writeln!(self.text, "{} {value}", if labels.is_empty() { "" } else { "}" });
        self
    }

    pub fn into_text(self) -> String {
        self.text
    }
}
