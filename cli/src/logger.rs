//! Prints what the store and the server log to standard error.

use std::time::SystemTime;

use log::{Level, LevelFilter, Log, Metadata, Record};
use serde_json::json;

use crate::screen::{ERROR, FAINT, STRONG, Screen, WARNING};

struct Logger {
    as_json: bool,
}

pub fn install(as_json: bool) {
    let _ = log::set_logger(if as_json { &Logger { as_json: true } } else { &Logger { as_json: false } });
    log::set_max_level(LevelFilter::Info);
}

impl Log for Logger {
    /// Other libraries' messages could quote a header or a URL.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("dagstack_config")
    }

    fn log(&self, record: &Record<'_>) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let (style, level) = match record.level() {
            Level::Error => (ERROR, "error"),
            Level::Warn => (WARNING, "warning"),
            _ => (STRONG, "info"),
        };
        let (time, message) = (humantime::format_rfc3339_seconds(SystemTime::now()).to_string(), record.args());
        let mut screen = Screen::stderr();
        if self.as_json {
            screen.json(&json!({"time": time, "level": level, "message": message.to_string()}));
        } else {
            screen.styled(FAINT, &time).text(" ").styled(style, level).text(&format!(": {message}")).end_line();
        }
        // A lost line must not stop a server.
        let _ = screen.flush();
    }

    fn flush(&self) {}
}
