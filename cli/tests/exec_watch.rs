//! `exec --watch`, with real signals and a real terminal. Each command is a script that logs what happens to it.

mod support;

use std::{
    fs::File,
    io::{Read, Write},
    os::unix::process::ExitStatusExt,
    path::Path,
    process::{Child, Command, ExitStatus, Stdio},
    sync::{Arc, Mutex},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use rustix::pty::{self, OpenptFlags};
use support::{Folder, PROGRAM, eventually};

/// A shell runs its traps between two sleeps.
const IDLE: &str = "while :; do sleep 0.05; done";
const SEARCH_PATH: &str = "/usr/bin:/bin";

struct Watched {
    folder: Folder,
    process: Child,
}

impl Watched {
    fn start(options: &str, script: &str) -> Watched {
        Watched::start_under(&["env"], options, script)
    }

    fn start_under(wrapper: &[&str], options: &str, script: &str) -> Watched {
        let schema = r#"{"properties": {"app": {"properties": {"n": {"type": "integer", "maximum": 9}}}}}"#;
        let folder = Folder::with(&[("app-config.yaml", "app: {n: 1}\n"), ("schema.json", schema), ("run.sh", script)]);
        let mut command = Command::new(wrapper[0]);
        // The test runner may have been started with some signals ignored, and no shell can trap those.
        command.args(&wrapper[1..]).args(["env", "--default-signal=INT,QUIT,USR1,TERM", PROGRAM, "exec", "--watch"]);
        command.args(options.split_whitespace()).args(["--path", "app", "sh", "run.sh"]);
        command.current_dir(folder.path()).env_clear().env("PATH", SEARCH_PATH).stdin(Stdio::null());
        let process = command.stderr(File::create(folder.path().join("errors")).unwrap()).spawn().unwrap();
        Watched { folder, process }
    }

    fn save(&self, text: &str) {
        self.folder.write("next", text);
        std::fs::rename(self.folder.path().join("next"), self.folder.path().join("app-config.yaml")).unwrap();
    }

    #[track_caller]
    fn await_log(&self, expected: &str) {
        eventually(expected, || self.folder.read("log").len() >= expected.len());
        assert_eq!(self.folder.read("log"), expected, "{}", self.folder.read("errors"));
    }

    #[track_caller]
    fn await_error(&self, text: &str) {
        eventually(text, || self.folder.read("errors").contains(text));
    }

    fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.process.id() as i32), signal).unwrap();
    }

    fn status(&mut self) -> ExitStatus {
        eventually("the end", || self.process.try_wait().unwrap().is_some());
        self.process.wait().unwrap()
    }

    /// The process id that the script wrote to a file.
    fn id_in(&self, name: &str) -> String {
        eventually(name, || self.folder.read(name).ends_with('\n'));
        self.folder.read(name).trim().into()
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn graceful() -> String {
    format!("trap 'echo stop $N >>log; exit 5' TERM; echo start $N >>log; {IDLE}")
}

/// `R`, `S`, `T` for stopped or `Z` for a zombie. `None` once the process has been reaped.
fn state(id: &str) -> Option<char> {
    std::fs::read_to_string(Path::new("/proc").join(id).join("stat")).ok()?.rsplit_once(") ")?.1.chars().next()
}

#[test]
fn only_an_accepted_change_of_its_variables_restarts_the_command() {
    let mut watched = Watched::start("", &graceful());
    watched.await_log("start 1\n");
    for (text, error) in [
        ("app: {n: [".into(), "parse_error"),
        ("app: {n: 2, a_b: 1, a: {b: 2}}".into(), "would both be"),
        (format!("app: {{n: {}}}", "x".repeat(200_000)), "128 KiB"),
        ("other: 1".into(), "[missing]"),
    ] {
        watched.save(&text);
        watched.await_error(error);
    }
    watched.save("app: {n: 1}\nother: 2");
    watched.save("app: {n: 3}\nother: 2");
    watched.await_log("start 1\nstop 1\nstart 3\n");
    watched.signal(Signal::SIGTERM);
    assert_eq!(watched.status().code(), Some(5));
    watched.await_log("start 1\nstop 1\nstart 3\nstop 3\n");
}

#[test]
fn a_change_that_the_schema_refuses_restarts_nothing_and_one_in_an_env_file_does() {
    let watched =
        Watched::start("--schema schema.json --env-file .env", &graceful().replace("start $N", "start $N$EXTRA"));
    watched.await_log("start 1\n");
    watched.save("app: {n: 10}");
    watched.await_error("expected at most 9");
    watched.save("app: {n: 2}");
    watched.await_log("start 1\nstop 1\nstart 2\n");
    watched.folder.write("next", "EXTRA=+");
    std::fs::rename(watched.folder.path().join("next"), watched.folder.path().join(".env")).unwrap();
    watched.await_log("start 1\nstop 1\nstart 2\nstop 2\nstart 2+\n");
}

#[test]
fn a_rotated_secret_restarts_the_command() {
    let watched = Watched::start("--secrets-dir . --stop-signal usr1", &graceful().replace("TERM", "USR1"));
    watched.await_log("start 1\n");
    watched.folder.write("token", "first");
    watched.save("app:\n  n: ${secret:file:token}");
    watched.await_log("start 1\nstop 1\nstart first\n");
    watched.folder.write("token", "second");
    watched.await_log("start 1\nstop 1\nstart first\nstop first\nstart second\n");
    assert!(!watched.folder.read("errors").contains("second"));
}

#[test]
fn a_chosen_signal_takes_the_place_of_the_restart() {
    let watched = Watched::start("--signal USR1", &format!("trap 'echo reload >>log' USR1; {}", graceful()));
    watched.await_log("start 1\n");
    watched.save("app: {n: 2}");
    watched.await_log("start 1\nreload\n");
    watched.signal(Signal::SIGUSR1);
    watched.await_log("start 1\nreload\nreload\n");
    assert_eq!(watched.folder.run("exec --watch --signal NOPE true").status, 2);
}

#[test]
fn a_restart_waits_for_what_a_wrapper_started_and_takes_the_newest_values() {
    let worker = "trap 'echo draining >>log; until [ -e go ]; do sleep 0.05; done; echo done >>log; exit' TERM";
    let script = format!("({worker}; echo start $N >>log; while [ -e log ]; do sleep 0.05; done); true");
    let mut watched = Watched::start("--stop-timeout 1h", &script);
    watched.await_log("start 1\n");
    watched.save("app: {n: 2}");
    watched.await_log("start 1\ndraining\n");
    watched.save("app: {n: 3}");
    watched.folder.write("go", "");
    eventually("the newest value", || watched.folder.read("log").ends_with("start 3\n"));
    assert!(watched.folder.read("log").starts_with("start 1\ndraining\ndone\nstart "));
    watched.signal(Signal::SIGTERM);
    assert_eq!(watched.status().signal(), Some(15));
    assert!(watched.folder.read("log").ends_with("start 3\ndraining\ndone\n"));
}

#[test]
fn a_command_that_does_not_stop_is_killed() {
    let watched = Watched::start("--stop-timeout 50ms", &format!("trap '' TERM; echo start $N >>log; {IDLE}"));
    watched.await_log("start 1\n");
    watched.save("app: {n: 2}");
    watched.await_log("start 1\nstart 2\n");
    watched.await_error("killed");
}

#[test]
fn a_signal_to_end_cancels_a_restart() {
    let script = format!("trap 'echo term >>log' TERM; trap 'exit 9' INT; echo start $N >>log; {IDLE}");
    let mut watched = Watched::start("--stop-timeout 1h", &script);
    watched.await_log("start 1\n");
    watched.save("app: {n: 2}");
    watched.await_log("start 1\nterm\n");
    watched.signal(Signal::SIGINT);
    assert_eq!(watched.status().code(), Some(9));
    watched.await_log("start 1\nterm\n");
}

#[test]
fn it_ends_as_the_command_does() {
    assert_eq!(Watched::start("", "exit 0").status().code(), Some(0));
    assert_eq!(Watched::start("", "exit 42").status().code(), Some(42));
    assert_eq!(Watched::start("", "kill -TERM $$").status().signal(), Some(15));
    assert_eq!(Watched::start("", "kill -USR1 $$").status().code(), Some(138));
    assert_eq!(Watched::start("", "kill -40 $$").status().code(), Some(168));
    assert_eq!(Watched::start("--config absent.yaml", "exit 0").status().code(), Some(1));
    assert_eq!(Folder::with(&[("app-config.yaml", "")]).run("exec --watch ./absent").status, 127);
}

#[test]
fn the_command_gets_the_signal_settings_that_it_would_have_had() {
    let folder = Folder::with(&[("app-config.yaml", "")]);
    let settings = |exec: &[&str]| {
        let mut command = Command::new("nohup");
        command.args(exec).args(["grep", "^Sig[BI]", "/proc/self/status"]).current_dir(folder.path());
        // The C library keeps the signals from 32 on for itself.
        let mask = |line: &str| u64::from_str_radix(&line["SigBlk:\t".len()..], 16).unwrap() & 0x7fff_ffff;
        support::finish(&mut command).out.lines().map(mask).collect::<Vec<_>>()
    };
    assert_eq!(settings(&[])[1] & 1, 1);
    assert_eq!(settings(&[PROGRAM, "exec", "--watch"]), settings(&[]));
}

#[test]
fn a_signal_ends_it_while_it_waits_for_a_server() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let source = format!("--source http://{}/app.yaml#timeout=10m", silent.local_addr().unwrap());
    let mut watched = Watched::start(&source, "exit 0");
    let _request = silent.accept().unwrap();
    watched.signal(Signal::SIGTERM);
    assert_eq!(watched.status().signal(), Some(15));
}

#[test]
fn it_reaps_orphans_and_takes_the_command_with_it_when_killed() {
    let watched = Watched::start("", &format!("(sleep 0.1 & echo $! >orphan); echo $$ >command; {IDLE}"));
    let (orphan, command) = (watched.id_in("orphan"), watched.id_in("command"));
    eventually("the orphan to be reaped", || state(&orphan).is_none());
    watched.signal(Signal::SIGKILL);
    eventually("the command to end", || state(&command).is_none_or(|state| state == 'Z'));
}

#[test]
fn the_group_ends_however_the_command_does() {
    let worker = format!("(trap 'echo stop >>log; exit' TERM; echo start >>log; {IDLE}) &");
    let script = format!("echo $$ >command; {worker} until [ -e go ]; do sleep 0.05; done; exit 3");
    let ends: [fn(&Watched); 3] = [
        |watched| watched.folder.write("go", ""),
        |watched| watched.signal(Signal::SIGHUP),
        |watched| kill(Pid::from_raw(watched.id_in("command").parse().unwrap()), Signal::SIGKILL).unwrap(),
    ];
    for (end, expected) in ends.into_iter().zip([(Some(3), None), (None, Some(1)), (None, Some(9))]) {
        let mut watched = Watched::start_under(&["env", "--default-signal=HUP"], "--stop-timeout 1h", &script);
        watched.await_log("start\n");
        end(&watched);
        let status = watched.status();
        assert_eq!((status.code(), status.signal()), expected);
        assert_eq!(watched.folder.read("log"), "start\nstop\n");
    }
}

#[test]
fn a_worker_that_ignores_the_stop_signal_is_killed() {
    let mut watched = Watched::start("--stop-timeout 50ms", "trap '' TERM; sleep 600 & echo $! >worker; exit 3");
    assert_eq!(watched.status().code(), Some(3));
    let worker = watched.id_in("worker");
    eventually("the worker to end", || state(&worker).is_none_or(|state| state == 'Z'));
}

#[test]
fn the_whole_group_ends_when_it_is_killed() {
    let watched =
        Watched::start("", "trap 'echo ready >>log' USR1; sleep 600 & echo $! >worker; while :; do wait; done");
    let worker = watched.id_in("worker");
    // It passes a signal on only once it has finished starting the command.
    watched.signal(Signal::SIGUSR1);
    watched.await_log("ready\n");
    watched.signal(Signal::SIGKILL);
    eventually("the worker to end", || state(&worker).is_none_or(|state| state == 'Z'));
}

#[test]
#[ignore = "needs the right to make a PID namespace, which most containers lack"]
fn as_process_1_it_restarts_the_command_and_ends_at_a_signal() {
    let wrapper = ["unshare", "--pid", "--fork", "--kill-child"];
    let mut watched = Watched::start_under(&wrapper, "", &format!("echo start $N under $PPID >>log; {IDLE}"));
    watched.await_log("start 1 under 1\n");
    watched.save("app: {n: 2}");
    watched.await_log("start 1 under 1\nstart 2 under 1\n");
    let children = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", watched.process.id())).unwrap();
    kill(Pid::from_raw(children.trim().parse().unwrap()), Signal::SIGTERM).unwrap();
    assert_eq!(watched.status().code(), Some(143));
}

/// An interactive shell on a terminal of its own.
struct Session {
    watched: Watched,
    keyboard: File,
    shown: Arc<Mutex<String>>,
}

impl Session {
    fn start(script: &str) -> Session {
        let folder = Folder::with(&[("app-config.yaml", "n: 1\n"), ("run.sh", script)]);
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        pty::grantpt(&master).and_then(|()| pty::unlockpt(&master)).unwrap();
        let name = pty::ptsname(&master, []).unwrap();
        let terminal = || File::options().read(true).write(true).open(name.to_str().unwrap()).unwrap();
        let mut shell = Command::new("setsid");
        shell.args(["--ctty", "env", "--default-signal", "bash", "--norc", "--noediting", "-i"]);
        shell.current_dir(folder.path()).env_clear().envs([("PATH", SEARCH_PATH), ("CLI", PROGRAM), ("HISTFILE", "")]);
        let process = shell.stdin(terminal()).stdout(terminal()).stderr(terminal()).spawn().unwrap();
        let (keyboard, shown) = (File::from(master), Arc::<Mutex<String>>::default());
        let (mut screen, text, mut bytes) = (keyboard.try_clone().unwrap(), shown.clone(), [0; 4096]);
        std::thread::spawn(move || {
            while let Ok(length @ 1..) = screen.read(&mut bytes) {
                text.lock().unwrap().push_str(&String::from_utf8_lossy(&bytes[..length]));
            }
        });
        Session { watched: Watched { folder, process }, keyboard, shown }
    }

    fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    fn await_shown(&self, text: &str) {
        eventually(text, || self.shown.lock().unwrap().contains(text));
    }
}

#[test]
fn the_command_has_the_terminal_across_restarts_and_job_control() {
    let script = "echo $$ >command; echo start $N $(stty -a | grep -ow -- '-\\?echo') >>log; stty -echo; echo ready $N; \
                  while read line; do echo $N read $line >>log; done";
    let mut session = Session::start(script);
    session.press("\"$CLI\" exec --watch sh run.sh\n");
    session.await_shown("ready 1");
    session.press("a\n");
    session.watched.await_log("start 1 echo\n1 read a\n");

    session.watched.save("n: 2");
    session.await_shown("ready 2");
    let command = session.watched.id_in("command");
    session.press("\x1a");
    session.await_shown("Stopped");
    assert_eq!(state(&command), Some('T'));
    session.press("fg\n");
    eventually("the command to resume", || state(&command) != Some('T'));
    session.press("b\n");
    session.watched.await_log("start 1 echo\n1 read a\nstart 2 echo\n2 read b\n");

    session.press("\x03");
    eventually("the command to end", || state(&command).is_none());
    session.press("echo status $?\n");
    session.await_shown("status 130");
}

#[test]
fn a_command_whose_input_is_elsewhere_gets_the_terminal_when_it_asks() {
    let mut session = Session::start("read line </dev/tty; echo $line >>log");
    session.press("sh -c '\"$CLI\" exec --watch sh run.sh </dev/null; read line; echo $line >>log'\nfirst\nsecond\n");
    session.watched.await_log("first\nsecond\n");
}
