//! Reads the cluster, the user and the namespace from the files that kubectl reads.

use std::{
    io::ErrorKind,
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use dagstack_engine::source::{Credential, Tls, invalid};
use dagstack_values::{Environment, Error, Format, Result, parse};
use serde_json::{Value, json};

use super::{
    login::{Login, PemSource},
    plugin::Plugin,
};
use crate::net::{home, variable};

pub(super) struct Context {
    pub server: String,
    pub tls: Tls,
    pub proxy: Option<String>,
    pub namespace: Option<String>,
    pub login: Login,
    pub password: Option<(String, Credential)>,
}

/// The context `name`, or else the current one. `None` if nothing was asked for and there is no current context.
pub(super) fn context(
    path: Option<&Path>,
    name: Option<&str>,
    environment: &dyn Environment,
) -> Result<Option<Context>> {
    let paths: Vec<PathBuf> = match (path, variable(environment, "KUBECONFIG")) {
        (Some(path), _) => vec![path.into()],
        (None, Some(list)) => std::env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect(),
        (None, None) => home(environment).map(|home| home.join(".kube").join("config")).into_iter().collect(),
    };
    let read = |each: &PathBuf| File::read(each, path.is_some()).transpose();
    let files = paths.iter().filter_map(read).collect::<Result<Vec<_>>>()?;
    let Some(name) = name.or_else(|| files.iter().find_map(|file| text(&file.root["current-context"]))) else {
        return path.map_or(Ok(None), |path| Err(invalid(format!("{} has no current-context", path.display()))));
    };
    let context = Entry::find(&files, "context", name)?;
    let cluster = Entry::find(&files, "cluster", context.text("cluster").unwrap_or_default())?;
    let user = context.text("user").map(|user| Entry::find(&files, "user", user)).transpose()?;
    let server = cluster.text("server").ok_or_else(|| cluster.fault("has no server"))?;
    // kubectl sends no credential in clear.
    let user = user.filter(|_| !server.starts_with("http://"));
    let password = |user: &Entry| Some((user.text("username")?.into(), Credential::new(user.text("password")?)));
    Ok(Some(Context {
        server: server.into(),
        tls: cluster.tls()?,
        proxy: cluster.text("proxy-url").map(String::from),
        namespace: context.text("namespace").map(String::from),
        password: user.as_ref().and_then(password),
        login: user.map_or_else(|| Ok(Login::default()), |user| user.login(&cluster))?,
    }))
}

struct File {
    path: PathBuf,
    root: Value,
}

impl File {
    fn read(path: &Path, is_required: bool) -> Result<Option<File>> {
        let bytes = match std::fs::read(path) {
            Err(error) if !is_required && matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(None);
            }
            read => read.map_err(|error| invalid(format!("cannot read {}: {error}", path.display())))?,
        };
        let options = parse::Options { format: Format::Yaml, defer_tags: false };
        // The parser's message could quote a token.
        let document = parse::decode(&bytes).and_then(|text| parse::parse(&text, options));
        let document = document.map_err(|_| invalid(format!("the kubeconfig {} is not valid YAML", path.display())))?;
        let root = json!(document.root.map(|root| root.value));
        Ok(Some(File { path: std::path::absolute(path).unwrap_or_else(|_| path.into()), root }))
    }
}

/// One context, cluster or user.
struct Entry<'a> {
    kind: &'static str,
    name: &'a str,
    fields: &'a Value,
    file: &'a Path,
}

impl<'a> Entry<'a> {
    /// The first file that has the name gives the whole entry.
    fn find(files: &'a [File], kind: &'static str, name: &'a str) -> Result<Entry<'a>> {
        let found = files.iter().find_map(|file| {
            let item = items(&file.root[format!("{kind}s")]).find(|item| item["name"] == name)?;
            Some(Entry { kind, name, fields: &item[kind], file: &file.path })
        });
        found.ok_or_else(|| invalid(format!("the kubeconfig has no {kind} '{}'", name.escape_debug())))
    }

    fn fault(&self, what: &str) -> Error {
        invalid(format!("the {} '{}' in {} {what}", self.kind, self.name.escape_debug(), self.file.display()))
    }

    fn text(&self, field: &str) -> Option<&'a str> {
        text(&self.fields[field])
    }

    fn path(&self, field: &str) -> Option<PathBuf> {
        self.text(field).map(|path| self.file.with_file_name("").join(path))
    }

    /// What the field `NAME-data` holds, or else the file that `NAME` names.
    fn pem(&self, name: &str) -> Result<Option<PemSource>> {
        let field = format!("{name}-data");
        let Some(encoded) = self.text(&field) else { return Ok(self.path(name).map(PemSource::File)) };
        let bytes = BASE64_STANDARD.decode(encoded.split_whitespace().collect::<String>());
        let bytes = bytes.map_err(|_| self.fault(&format!("has a {field} that is not base64")))?;
        Ok(Some(PemSource::Inline(format!("the kubeconfig's {field}"), bytes)))
    }

    fn tls(&self) -> Result<Tls> {
        let mut tls = match self.pem("certificate-authority")? {
            Some(PemSource::File(path)) => Tls::new().ca_file(path),
            Some(PemSource::Inline(_, bytes)) => Tls::new().ca_pem(String::from_utf8_lossy(&bytes)),
            None => Tls::new().insecure(self.fields["insecure-skip-tls-verify"] == true),
        };
        tls.server_name = self.text("tls-server-name").map(String::from);
        Ok(tls)
    }

    fn login(&self, cluster: &Entry) -> Result<Login> {
        if let Some(field) = ["auth-provider", "as-user-extra"].iter().find(|field| !self.fields[**field].is_null()) {
            return Err(self.fault(&format!("has {field}, which is not supported")));
        }
        let certificate = match (self.pem("client-certificate")?, self.pem("client-key")?) {
            (Some(certificate), Some(key)) => Some([certificate, key]),
            (Some(_), None) => return Err(self.fault("has a client certificate and no key")),
            (None, _) => None,
        };
        let named = [("Impersonate-User", self.text("as")), ("Impersonate-Uid", self.text("as-uid"))];
        let groups = items(&self.fields["as-groups"]).map(|group| ("Impersonate-Group", text(group)));
        let impersonation = named.into_iter().chain(groups).filter_map(|(name, value)| Some((name, value?.into())));
        let token_file = self.path("tokenFile");
        let token = self.text("token").filter(|_| token_file.is_none()).map(Credential::new);
        let mut login = Login { token, token_file, certificate, plugin: None, impersonation: impersonation.collect() };
        if !login.has_token() && login.certificate.is_none() && self.text("username").is_none() {
            login.plugin = self.plugin(cluster)?;
        }
        Ok(login)
    }

    fn plugin(&self, cluster: &Entry) -> Result<Option<Plugin>> {
        let exec = Entry { fields: &self.fields["exec"], ..*self };
        if exec.fields.is_null() {
            return Ok(None);
        }
        let command = exec.text("command").ok_or_else(|| self.fault("has an exec with no command"))?;
        if exec.text("interactiveMode") == Some("Always") {
            return Err(self.fault("has a plugin that always needs a terminal's input, which it cannot have here"));
        }
        let mut spec = json!({"interactive": false});
        if exec.fields["provideClusterInfo"] == true {
            spec["cluster"] = cluster.for_a_plugin();
        }
        let call = json!({"apiVersion": exec.text("apiVersion"), "kind": "ExecCredential", "spec": spec});
        let pair = |item: &Value| Some((text(&item["name"])?.into(), item["value"].as_str()?.into()));
        let variables = items(&exec.fields["env"]).filter_map(pair);
        let argument = |item: &Value| item.as_str().map_or_else(|| item.to_string(), String::from);
        Ok(Some(Plugin {
            // A bare name is looked for on PATH.
            command: exec
                .path("command")
                .filter(|_| command.contains(std::path::is_separator))
                .unwrap_or(command.into()),
            arguments: items(&exec.fields["args"]).map(argument).collect(),
            variables: variables.chain([("KUBERNETES_EXEC_INFO".into(), call.to_string())]).collect(),
            last: Default::default(),
        }))
    }

    fn for_a_plugin(&self) -> Value {
        let shared =
            ["server", "tls-server-name", "insecure-skip-tls-verify", "certificate-authority-data", "proxy-url"];
        let mut cluster: Value =
            shared.into_iter().filter_map(|name| Some((name, self.fields.get(name)?.clone()))).collect();
        if let Some(authority) = self.path("certificate-authority").and_then(|path| std::fs::read(path).ok()) {
            cluster["certificate-authority-data"] = BASE64_STANDARD.encode(authority).into();
        }
        let own = items(&self.fields["extensions"]).find(|item| item["name"] == "client.authentication.k8s.io/exec");
        cluster["config"] = own.map_or(Value::Null, |item| item["extension"].clone());
        cluster
    }
}

/// kubectl writes an absent text as `""`.
fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// kubectl writes an empty list as `null`.
fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
