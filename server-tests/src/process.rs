//! Finds, starts and stops the servers' programs.

use std::{
    env,
    ffi::OsStr,
    fmt,
    fs::{self, File},
    net::TcpListener,
    os::{
        linux::net::SocketAddrExt,
        unix::net::{SocketAddr, UnixDatagram},
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    thread,
};

use crate::eventually;

/// A program in the folder `SERVERS`, which by default is where `make servers` installs them.
/// conda-forge has no PgBouncer, so that one is the system's. The variable `ETCD` names another etcd.
pub fn program(name: &str) -> PathBuf {
    if name == "pgbouncer" {
        let folders = env::var_os("PATH").unwrap_or_default();
        let mut paths = env::split_paths(&folders).chain(["/usr/sbin".into()]).map(|folder| folder.join(name));
        return paths.find(|path| path.exists()).expect("pgbouncer is missing; install the system's package");
    }
    if let Some(path) = env::var_os("ETCD").filter(|_| name == "etcd") {
        return path.into();
    }
    let installed = || Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(".build/servers");
    let path = env::var_os("SERVERS").map_or_else(installed, PathBuf::from).join("bin").join(name);
    assert!(path.exists(), "{} is missing; run `make servers`", path.display());
    path
}

/// The only way to run a server's program: it inherits no proxy and no credential, and calls no other host.
pub fn command(name: &str, home: &Path) -> Command {
    let mut command = Command::new(program(name));
    command.env_clear().current_dir(home).stdin(Stdio::null()).env("HOME", home).env("PATH", "/usr/bin:/bin").envs([
        ("CHECKPOINT_DISABLE", "1"),
        // Vault's bundled drivers would ask cloud metadata addresses where they are.
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true"),
    ]);
    command
}

/// Runs a command that must succeed, and gives what it printed.
#[track_caller]
pub fn output(command: &mut Command) -> String {
    let output = command.output().expect("the program starts");
    assert!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into()
}

/// A server that is killed when this is dropped. A failing test shows the end of its log.
pub struct Process {
    command: Command,
    child: Option<Child>,
    log: PathBuf,
    stop_signal: &'static str,
}

impl Process {
    /// Starts a [`command`]. Its log goes in its home.
    pub fn start(mut command: Command) -> Process {
        let name = Path::new(command.get_program()).file_name().unwrap_or(OsStr::new("server"));
        let log = command.get_current_dir().expect("it has a home").join(name).with_extension("log");
        let file = File::options().create(true).append(true).open(&log).expect("the log opens");
        command.stdout(file.try_clone().expect("the log opens")).stderr(file);
        let mut process = Process { command, child: None, log, stop_signal: "KILL" };
        process.resume();
        process
    }

    /// For a server whose children would outlive a `KILL`.
    pub fn stopped_by(mut self, signal: &'static str) -> Process {
        self.stop_signal = signal;
        self
    }

    /// Waits for `is_ready`, and fails at once if the server exits.
    #[track_caller]
    pub fn wait_until(&mut self, mut is_ready: impl FnMut() -> bool) {
        let child = self.child.as_mut().expect("it was started");
        eventually("the server to be ready", || {
            assert_eq!(child.try_wait().expect("it is a child"), None, "the server exited");
            is_ready()
        });
    }

    /// Sends a signal by its name, such as `STOP`.
    pub fn signal(&self, name: &str) {
        let pid = self.child.as_ref().expect("it was started").id();
        output(Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]));
    }

    /// Ends the server, and waits until it has gone.
    pub fn stop(&mut self) {
        if self.child.as_mut().is_some_and(|child| matches!(child.try_wait(), Ok(None))) {
            self.signal(self.stop_signal);
        }
        if let Some(mut child) = self.child.take() {
            child.wait().expect("it is a child");
        }
    }

    /// Starts a stopped server with the same arguments.
    pub fn resume(&mut self) {
        assert!(self.child.is_none(), "the server is running");
        self.child = Some(self.command.spawn().expect("the server starts"));
    }

    /// All that it has printed.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
        if thread::panicking() {
            let log = self.log();
            let lines: Vec<&str> = log.lines().collect();
            eprintln!("{}:\n{}", self.log.display(), lines[lines.len().saturating_sub(8)..].join("\n"));
        }
    }
}

/// A free port of 127.0.0.1. No other test, in any process, gets it while this lives, even if its server is stopped.
pub struct Port {
    /// It is below the range of outgoing connections. The next port is free too, as Vault takes it unasked.
    pub number: u16,
    _claim: UnixDatagram,
}

impl Port {
    /// Claims one.
    pub fn free() -> Port {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        loop {
            let number = 20_000 + 2 * ((std::process::id() * 97 + NEXT.fetch_add(1, Relaxed)) % 6_000) as u16;
            let name = SocketAddr::from_abstract_name(format!("dagstack-config-port-{number}")).expect("it is short");
            let Ok(claim) = UnixDatagram::bind_addr(&name) else { continue };
            if [number, number + 1].iter().all(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()) {
                return Port { number, _claim: claim };
            }
        }
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.number.fmt(f)
    }
}
