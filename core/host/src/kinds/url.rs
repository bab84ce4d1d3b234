//! Any kind of source, from one URL.

use dagstack_engine::source::{Link, RemoteSource, ServerUrl, SourceSpec, invalid};
use dagstack_remote::url::{FromUrl, SourceUrl};
use dagstack_values::{Environment, ProcessEnvironment, Result};

use super::{FROM_URL, table::UrlForm};

/// The remote source that one URL names, as the command line's `--source` takes it.
#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct UrlSource {
    url: ServerUrl,
}

impl UrlSource {
    /// Options follow `#`, as in `etcd://127.0.0.1:2379/app#timeout=2s`. The variables of the load give what `url`
    /// leaves out, under the names that the server's own tools read.
    pub fn new(url: impl Into<String>) -> Self {
        UrlSource { url: ServerUrl::new(url) }
    }
}

impl RemoteSource for UrlSource {
    fn link(&self, environment: &dyn Environment) -> Result<Link> {
        match source_from_url(&self.url.0, environment)? {
            SourceSpec::Remote(source) => source.link(environment),
            _ => Err(invalid("a URL names only a remote source")),
        }
    }

    // The load's variables may complete the URL, so only its form can be judged before.
    fn check(&self) -> Result<()> {
        form_of(&SourceUrl::parse(&self.url.0, &ProcessEnvironment)?).map(drop)
    }
}

impl FromUrl for UrlSource {}

/// The source that `url` names. What it leaves out comes from the variables that the server's own tools read.
///
/// | URL | Variables |
/// |---|---|
/// | `etcd[+https]://host:port[,host:port…]/prefix` | `ETCDCTL_USER`, `_PASSWORD`, `_CACERT`, `_CERT`, `_KEY` |
/// | `consul[+https]://host:port/prefix[?dc=NAME]` | `CONSUL_HTTP_TOKEN`, `CONSUL_CACERT`, `_CLIENT_CERT`, `_CLIENT_KEY` |
/// | `postgresql://user@host/database#table=NAME` | `PGPASSWORD`, `PGSSLMODE`, `PGSSLROOTCERT`, `PGSSLCERT`, `PGSSLKEY` |
/// | `sqlite:PATH#table=NAME` | |
/// | `kubernetes://namespace/name` | `KUBERNETES_SERVICE_HOST`, `_PORT` |
/// | `http[s]://…` | |
/// | `awsssm:///path` | those of the AWS SDKs |
/// | `vault://mount/path[#at=PATH]` | those of `SecretSpec::vault_from` |
///
/// `etcd://` and `consul://` use TLS if an option or those tools' variables ask for it; `+http` never does.
///
/// Options follow `#` as `name=value&…`, under the names that Python gives them. Times have units, as in `timeout=2s`.
pub fn source_from_url(url: &str, environment: &dyn Environment) -> Result<SourceSpec> {
    let url = SourceUrl::parse(url, environment)?;
    (form_of(&url)?.read)(url)
}

fn form_of(SourceUrl { scheme, .. }: &SourceUrl<'_>) -> Result<&'static UrlForm> {
    FROM_URL.iter().find(|form| form.schemes.contains(scheme) || form.aliases.contains(scheme)).ok_or_else(|| {
        let schemes: Vec<_> = FROM_URL.iter().flat_map(|form| form.schemes).copied().collect();
        invalid(format!("a source's URL starts with one of {}", schemes.join(", ")))
    })
}
