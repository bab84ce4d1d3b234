//! nginx, serving the files of one folder.

use std::{collections::BTreeMap, fs, net::TcpStream, path::PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Access, Ca, Mode, Port, Process, Store, command, http::url, nested};

const PASSWORD: &str = "reader-pa55word";

/// [`Store`] keeps its keys in `/app.json`. When locked, it asks for basic authentication.
pub struct Nginx {
    process: Process,
    port: Port,
    ca: Option<Ca>,
    keys: BTreeMap<String, String>,
    home: TempDir,
}

impl Nginx {
    /// Starts it with `directives` added to its one `server`.
    pub fn with(mode: Mode, directives: &str) -> Nginx {
        let (home, port) = (TempDir::new().expect("a scratch folder"), Port::free());
        let ca = (mode == Mode::Locked).then(Ca::generate);
        let listen = match ca.as_ref().map(|ca| ca.issue("server")) {
            Some(identity) => format!(
                "listen 127.0.0.1:{port} ssl; ssl_certificate {}; ssl_certificate_key {};
                 auth_basic test; auth_basic_user_file users;",
                identity.cert_file.display(),
                identity.key_file.display()
            ),
            None => format!("listen 127.0.0.1:{port};"),
        };
        let scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path tmp;"));
        let settings = format!(
            "daemon off; master_process off; user root; pid nginx.pid; events {{}}
             http {{
               log_format brief '$status $uri $http_authorization $http_x_api_key'; access_log requests brief;
               types {{ text/html html; }} {}
               server {{ {listen} root .; {directives} }}
             }}",
            scratch.concat()
        );
        fs::write(home.path().join("nginx.conf"), settings).expect("it is writable");
        fs::write(home.path().join("users"), format!("reader:{{PLAIN}}{PASSWORD}\n")).expect("it is writable");
        let mut server = command("nginx", home.path());
        server.arg("-p").arg(home.path()).args(["-c", "nginx.conf", "-e", "stderr"]);
        let mut nginx = Nginx { process: Process::start(server), port, ca, keys: BTreeMap::new(), home };
        nginx.publish();
        nginx.wait_until_ready();
        nginx
    }

    /// Replaces a file whole, and gives where it lies.
    pub fn serve(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let (draft, path) = (self.home.path().join("draft"), self.home.path().join(name));
        fs::write(&draft, content).and_then(|()| fs::rename(&draft, &path)).expect("it is writable");
        path
    }

    /// A file's address.
    pub fn url(&self, name: &str) -> String {
        format!("{}/{name}", url(self.ca.is_some(), self.port.number))
    }

    /// A line for each request: its status, its path, and its `Authorization` and `X-Api-Key`, or `-`.
    pub fn requests(&self) -> Vec<String> {
        let log = fs::read_to_string(self.home.path().join("requests")).expect("it logs");
        log.lines().map(str::to_owned).collect()
    }

    fn publish(&self) {
        self.serve("app.json", nested(&self.keys).to_string());
    }

    fn wait_until_ready(&mut self) {
        self.process.wait_until(|| TcpStream::connect(("127.0.0.1", self.port.number)).is_ok());
    }
}

impl Store for Nginx {
    fn start(mode: Mode) -> Nginx {
        Nginx::with(mode, "")
    }

    fn port(&self) -> u16 {
        self.port.number
    }

    fn ca(&self) -> Option<&Ca> {
        self.ca.as_ref()
    }

    fn spec(&self, access: Access) -> Value {
        let mut spec = json!({"kind": "http", "url": url(false, access.port) + "/app.json", "poll_interval": 0.1});
        if let Some(ca) = &self.ca {
            spec["url"] =
                json!(format!("https://reader:{}@127.0.0.1:{}/app.json", access.secret(PASSWORD), access.port));
            spec["tls"] = json!({"ca_file": ca.file});
        }
        spec
    }

    fn put(&mut self, key: &str, value: &str) {
        self.keys.insert(key.into(), value.into());
        self.publish();
    }

    fn delete(&mut self, key: &str) {
        self.keys.remove(key);
        self.publish();
    }

    fn stop(&mut self) {
        self.process.stop();
    }

    fn resume(&mut self) {
        self.process.resume();
        self.wait_until_ready();
    }
}
