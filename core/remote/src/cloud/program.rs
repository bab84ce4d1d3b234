//! Runs a program that prints credentials.

use std::{
    io::Read,
    path::Path,
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use dagstack_engine::source::{Failure, Outcome};

use super::Variables;

/// The program may be waiting for a person to touch a key.
const TIME_LIMIT: Duration = Duration::from_secs(60);
const OUTPUT_BYTES: u64 = 1024 * 1024;

/// What `line` prints when the system's shell runs it, in `folder` or else here. No error quotes the line or its output.
pub fn output_of(line: &str, folder: Option<&Path>, variables: &Variables) -> Outcome<Vec<u8>> {
    let failed = |why: String| Failure::Denied(format!("the program {why}"));
    let mut command = shell(line);
    if let Some(folder) = folder {
        command.current_dir(folder);
    }
    command.envs(variables.set()).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(|error| failed(format!("cannot start: {error}")))?;
    let (stdout, (sender, printed)) = (child.stdout.take().expect("it is piped"), mpsc::channel());
    let deadline = Instant::now() + TIME_LIMIT;
    // If no thread starts, the channel closes and there is no output.
    let _ = thread::Builder::new().name("dagstack-fetch".into()).spawn(move || {
        let mut bytes = Vec::new();
        let _ = stdout.take(OUTPUT_BYTES).read_to_end(&mut bytes);
        let _ = sender.send(bytes);
    });
    let output = printed.recv_timeout(TIME_LIMIT).unwrap_or_default();
    loop {
        match child.try_wait() {
            Ok(Some(status)) if !status.success() => return Err(failed(format!("failed with {status}"))),
            // A host that reaps every child itself leaves no status to read.
            Ok(Some(_)) | Err(_) => return Ok(output),
            Ok(None) if Instant::now() < deadline => thread::sleep(Duration::from_millis(2)),
            Ok(None) => {
                let _ = child.kill().and_then(|()| child.wait());
                return Err(Failure::Unreachable("the program did not end within a minute".into()));
            }
        }
    }
}

#[cfg(not(windows))]
fn shell(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]);
    command
}

#[cfg(windows)]
fn shell(line: &str) -> Command {
    use std::os::windows::process::CommandExt;
    let mut command = Command::new("cmd.exe");
    command.raw_arg(format!("/S /C \"{line}\""));
    command
}
