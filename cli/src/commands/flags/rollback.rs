use std::{
    fs,
    io::{self, BufRead, BufReader, IsTerminal, Read, Write},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use clap::{Args, ValueHint};
use dagstack_config::{Segment, Value, format_path, limits, parse_path, schema::Schema};
use dagstack_config_server::paths::value_at;
use serde_json::{Value as Json, json};

use crate::{
    input,
    load::Shared,
    outcome::{CommandError, Outcome, Verdict},
    screen::{ERROR, GOOD, STRONG, Screen, count},
};

/// Also how long a violation waits to be printed.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
const MARK: &str = "\u{FEFF}";

#[derive(Args)]
pub struct CheckRollback {
    /// The JSON Schema of what the old code can read
    #[arg(long, value_name = "OLD.json", value_hint = ValueHint::FilePath)]
    schema: PathBuf,

    /// One JSON record on each line; - is standard input
    #[arg(value_name = "RECORDS.jsonl", value_hint = ValueHint::FilePath)]
    records: PathBuf,

    /// Name a failing record by the value at this path
    #[arg(long, value_name = "PATH", value_parser = crate::commands::path)]
    id: Option<String>,
}

/// A line on the terminal that is written over.
struct Progress {
    /// `None` for a pipe.
    size: Option<u64>,
    is_wanted: bool,
    is_shown: bool,
}

impl CheckRollback {
    pub fn run(self, shared: &Shared, out: &mut Screen) -> Outcome {
        let (schema, id_path) = (read_schema(&self.schema)?, self.id.as_deref().map(parse_path).transpose()?);
        let (name, stream) = input::open(&self.records)?;
        let mut stream = BufReader::with_capacity(64 * 1024, stream);
        let size = self.records.metadata().ok().map(|metadata| metadata.len()).filter(|size| *size > 0);
        let mut progress = Progress { size, is_wanted: io::stderr().is_terminal(), is_shown: false };
        let (mut bytes, mut done, mut records, mut violations, mut due) = (Vec::new(), 0, 0, 0, Instant::now());
        for line in 1_u64.. {
            bytes.clear();
            let read = stream.by_ref().take(limits::SOURCE_BYTES as u64 + 1).read_until(b'\n', &mut bytes);
            if read.map_err(|error| CommandError::unreadable(&self.records, &error))? == 0 {
                break;
            } else if bytes.len() > limits::SOURCE_BYTES {
                progress.hide();
                out.flush()?;
                return Err(CommandError::Usage(format!("{name}:{line}: the line is longer than the limit of 64 MiB")));
            }
            done += bytes.len() as u64;
            let text = bytes.strip_prefix(MARK.as_bytes()).unwrap_or(&bytes).trim_ascii_end();
            if text.is_empty() {
                continue;
            }
            if let Some((id, detail)) = violation(&schema, text, id_path.as_deref()) {
                if shared.json {
                    out.json(&json!({"index": records, "line": line, "id": id, "detail": detail}));
                } else {
                    let id = id.map(|id| format!("{id}: ")).unwrap_or_default();
                    out.styled(STRONG, &format!("{name}:{line}")).text(&format!(": {id}{detail}")).end_line();
                }
                violations += 1;
            }
            records += 1;
            if out.is_full() || due <= Instant::now() {
                due = Instant::now() + PROGRESS_INTERVAL;
                progress.hide();
                out.flush()?;
                if out.is_closed() {
                    return Ok(Verdict::AtFault);
                }
                progress.show(done, records, violations);
            }
        }
        progress.hide();
        if shared.json {
            out.json(&json!({"ok": violations == 0, "records": records, "violations": violations}));
        } else {
            let (style, word) = if violations == 0 { (GOOD, "ok") } else { (ERROR, "failed") };
            out.styled(style, word).text(&format!(": {}", tally(records, violations))).end_line();
        }
        Ok(if violations == 0 { Verdict::Fine } else { Verdict::AtFault })
    }
}

/// The record's id, and what is wrong with it in words that quote none of it.
fn violation(schema: &Schema, text: &[u8], id_path: Option<&[Segment]>) -> Option<(Option<String>, String)> {
    let record: Json = match serde_json::from_slice(text) {
        Ok(record) => record,
        Err(error) => return Some((None, format!("the line is not JSON, at column {}", error.column()))),
    };
    let described = |(path, message): (Vec<Segment>, String)| {
        if path.is_empty() { message } else { format!("{}: {message}", format_path(&path)) }
    };
    let faults: Vec<String> = schema.violations(&record).into_iter().map(described).collect();
    if faults.is_empty() {
        return None;
    }
    let id = id_path.and_then(|path| match value_at(&record.into(), path)? {
        Value::String(id) => Some(id.to_string()),
        other => Some(json!(other).to_string()),
    });
    Some((id, faults.join("; ")))
}

fn read_schema(path: &Path) -> Outcome<Schema> {
    let text = fs::read_to_string(path).map_err(|error| CommandError::unreadable(path, &error))?;
    let unusable = |why: &str| CommandError::Usage(format!("{}: {why}", path.display()));
    let json = serde_json::from_str(text.trim_start_matches(MARK));
    let json = json.map_err(|error| unusable(&format!("the schema is not JSON: {error}")))?;
    Schema::exact(json).map_err(|error| unusable(error.details()))
}

fn tally(records: usize, violations: usize) -> String {
    format!("{} in {}", count(violations, "violation"), count(records, "record"))
}

impl Progress {
    fn show(&mut self, done: u64, records: usize, violations: usize) {
        if self.is_wanted {
            let share = self.size.map(|size| format!("{}%: ", (done * 100 / size).min(100))).unwrap_or_default();
            self.is_shown = write!(io::stderr(), "{share}{}", tally(records, violations)).is_ok();
        }
    }

    fn hide(&mut self) {
        if std::mem::take(&mut self.is_shown) {
            let _ = write!(io::stderr(), "\r\x1b[K");
        }
    }
}
