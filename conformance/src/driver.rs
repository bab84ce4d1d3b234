//! A driver process: starting it, asking it, and noticing that it died or hung.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::str::FromStr;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{env, fs, io, thread};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value as Json;

use crate::reply::{self, ReportedError};

/// A driver gets no other variable, so that the caller's shell cannot change a case.
const INHERITED: [&str; 6] = ["PATH", "HOME", "LANG", "TMPDIR", "LD_LIBRARY_PATH", "PYTHONPATH"];
/// Generous, so that only a hung driver reaches it on a busy machine.
pub const REPLY_TIMEOUT: Duration = Duration::from_secs(60);
/// After this many losses the remaining cases fail at once, not after a timeout each.
const MAX_LOSSES: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Language {
    Rust,
    Python,
    Node,
    Go,
}

impl Language {
    pub const ALL: [Language; 4] = [Self::Rust, Self::Python, Self::Node, Self::Go];

    pub fn name(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::Node => "node",
            Self::Go => "go",
        }
    }

    /// Go maps have no order, and JavaScript objects put integer keys first.
    pub fn keeps_key_order(self) -> bool {
        matches!(self, Self::Rust | Self::Python)
    }

    /// The driver as the make targets build it, from any working directory and for a test's executable too.
    pub fn default_command(self) -> Result<Vec<String>> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("the crate is in a repository")?;
        let executable = env::current_exe()?;
        let built = executable.ancestors().skip(1).find(|folder| !folder.ends_with("deps")).context("no folder")?;
        let words = match self {
            Self::Rust => vec![built.join("conformance-rust")],
            Self::Python => {
                vec![root.join(".build/venv/bin/python"), root.join("conformance/drivers/python/driver.py")]
            }
            Self::Node => vec!["node".into(), root.join("conformance/drivers/node/driver.mjs")],
            Self::Go => vec![root.join(".build/bin/conformance-go")],
        };
        Ok(words.iter().map(|word| word.to_string_lossy().into_owned()).collect())
    }
}

impl FromStr for Language {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|language| language.name() == name);
        found.with_context(|| format!("unknown language {name:?}; use rust, python, node or go"))
    }
}

/// What a process has used so far. Processor time, unlike the clock, holds on a busy machine.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub processor_time: Duration,
    pub peak_megabytes: u64,
}

pub struct Driver {
    pub language: Language,
    command: Vec<String>,
    timeout: Duration,
    process: Option<Process>,
    losses: u32,
}

impl Driver {
    /// The process starts at the first request, and again after a loss.
    pub fn new(language: Language, command: Vec<String>, timeout: Duration) -> Self {
        Driver { language, command, timeout, process: None, losses: 0 }
    }

    /// The language's default driver.
    pub fn of(language: Language) -> Result<Self> {
        Ok(Driver::new(language, language.default_command()?, REPLY_TIMEOUT))
    }

    /// Sends one request, and gives its `RESULT` or the library's error. A fault or a lost driver is the outer error.
    pub fn call(&mut self, request: &Json) -> Result<Result<Json, ReportedError>> {
        reply::open(&self.ask(request)?)
    }

    /// Sends one request and gives the reply's line.
    pub fn ask(&mut self, request: &Json) -> Result<String> {
        ensure!(self.losses < MAX_LOSSES, "the driver was lost {MAX_LOSSES} times and is given up");
        let reply = self.exchange(request);
        if reply.is_err() {
            self.losses += 1;
            self.stop();
        }
        reply
    }

    /// How long to go on asking for a change that has not come.
    pub fn patience(&self) -> Duration {
        self.timeout / 3
    }

    pub fn stop(&mut self) {
        self.process = None;
    }

    /// Read from Linux's `/proc`.
    pub fn usage(&self) -> Result<Usage> {
        const MILLISECONDS_PER_TICK: u64 = 10;
        let id = self.process.as_ref().context("the driver is not running")?.child.id();
        let stat = fs::read_to_string(format!("/proc/{id}/stat"))?;
        let after_name = stat.rsplit(')').next().unwrap_or_default();
        let user_and_system = after_name.split_whitespace().skip(11).take(2);
        let ticks = user_and_system.map(str::parse::<u64>).sum::<Result<u64, _>>()?;
        let status = fs::read_to_string(format!("/proc/{id}/status"))?;
        let peak = status.split_whitespace().skip_while(|&word| word != "VmHWM:").nth(1);
        Ok(Usage {
            processor_time: Duration::from_millis(ticks * MILLISECONDS_PER_TICK),
            peak_megabytes: peak.context("no peak memory in /proc")?.parse::<u64>()? / 1024,
        })
    }

    fn exchange(&mut self, request: &Json) -> Result<String> {
        let process = match &mut self.process {
            Some(process) => process,
            stopped => stopped.insert(Process::start(&self.command)?),
        };
        process.requests.send(ascii_line(request)).context("the driver died")?;
        match process.replies.recv_timeout(self.timeout) {
            Ok(line) => line.context("the driver's reply is unreadable"),
            Err(RecvTimeoutError::Disconnected) => Err(anyhow!("the driver died")),
            Err(RecvTimeoutError::Timeout) => Err(anyhow!("the driver hung for {:?}", self.timeout)),
        }
    }
}

/// Threads do the reading and the writing, since a hung driver can block either.
struct Process {
    child: Child,
    requests: Sender<String>,
    replies: Receiver<io::Result<String>>,
}

impl Process {
    fn start(command: &[String]) -> Result<Self> {
        let (program, arguments) = command.split_first().context("the driver's command is empty")?;
        let mut child = Command::new(program)
            .args(arguments)
            .env_clear()
            .envs(INHERITED.iter().filter_map(|name| Some((name, env::var_os(name)?))))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot start the driver {program}"))?;
        let mut stdin = child.stdin.take().context("no stdin")?;
        let stdout = BufReader::new(child.stdout.take().context("no stdout")?);
        let (requests, to_write) = mpsc::channel::<String>();
        let (read, replies) = mpsc::channel();
        thread::spawn(move || to_write.iter().try_for_each(|line| stdin.write_all(line.as_bytes())));
        thread::spawn(move || stdout.lines().try_for_each(|line| read.send(line)));
        Ok(Process { child, requests, replies })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only for a process that is already gone.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Escapes everything beyond ASCII, because some line readers also split at U+2028.
fn ascii_line(request: &Json) -> String {
    let units = request.to_string().encode_utf16().collect::<Vec<_>>();
    let mut line = String::with_capacity(units.len() + 1);
    for unit in units {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => line.push(byte.into()),
            _ => line.push_str(&format!("\\u{unit:04x}")),
        }
    }
    line + "\n"
}
