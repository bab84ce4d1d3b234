use std::{
    io::{self, IsTerminal, Write},
    net::{Ipv4Addr, SocketAddr, ToSocketAddrs},
    path::PathBuf,
    time::Duration,
};

use clap::{Args, ValueHint};
use dagstack_config::{
    FromValue,
    store::{Result, StoreError, StoreErrorCode, StoreOptions},
};
use dagstack_config_server::{
    Certificate, Origin, Server,
    tokens::{Access, Token, TokenStore},
};
use dagstack_store::admin::AdminStore;
use serde_json::json;
use tempfile::NamedTempFile;

use crate::{
    load::Shared,
    location::{Location, is_client},
    logger,
    outcome::{CommandError, Outcome, Verdict},
    screen::{GOOD, STRONG, Screen},
};

const FIRST_TOKEN: &str = "admin";

#[derive(Args)]
pub struct Serve {
    /// HOST:PORT, or a port of the loopback address; with port 0 the system picks one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7373", value_parser = address)]
    listen: SocketAddr,

    /// Delete an entry this long after its last subscriber left, as in 60s
    #[arg(long, value_name = "TIME", value_parser = duration)]
    ttl: Option<Duration>,

    /// Take seeds, and the store's own settings, from the workers of this file
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    bootstrap: Option<PathBuf>,

    /// Serve TLS with this PEM certificate chain; a renewed one is picked up
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// The certificate's PEM key
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// Keep the tokens' hashes in this file [default: in the store]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, env = "DAGSTACK_STORE_TOKENS")]
    tokens: Option<PathBuf>,

    /// Let the pages of this origin evaluate flags, as in https://shop.example.com. Repeatable
    #[arg(long = "allow-origin", value_name = "ORIGIN", value_delimiter = ',')]
    origins: Vec<Origin>,

    #[command(flatten)]
    location: Location,
}

impl Serve {
    pub fn run(self, shared: &Shared, out: &mut Screen) -> Outcome {
        logger::install(shared.json);
        let certificate = self.tls_cert.zip(self.tls_key).map(|(chain, key)| Certificate::read(chain, key));
        let certificate = certificate.transpose().map_err(CommandError::Usage)?;
        let scheme = if certificate.is_some() { "https" } else { "http" };

        let options = self.location.options()?.masked_keys(&shared.masked_keys);
        let options = self.bootstrap.iter().fold(options, StoreOptions::bootstrap);
        let store = AdminStore::from(self.ttl.into_iter().fold(options.clone(), StoreOptions::ttl).open()?);
        if is_client(&store) {
            return Err(CommandError::Usage("a server's store is a directory or etcd, and not another server".into()));
        }
        let token_store =
            self.tokens.map_or_else(|| TokenStore::of(&store, options), |path| Ok(TokenStore::File(path)))?;
        let location = store.location().to_owned();
        let server = Server::bind(self.listen, certificate, store, token_store, self.origins)?;

        let mut address = server.address();
        if !address.ip().is_loopback() && scheme == "http" {
            log::warn!("tokens and values cross the network as plain text; use --tls-cert, or a proxy that has TLS");
        }
        let url = format!("{scheme}://{address}");
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let link_for = |token: &str| format!("{scheme}://{address}/#token={token}");
        // Anything but a terminal is likely to be a log, which others read.
        let may_print = shared.json || io::stdout().is_terminal();
        let mut link_file = None;
        // Last, so that no failure can follow and lose it.
        let token = first_token(server.token_store(), |token| {
            if !may_print {
                link_file = Some(write_link(server.token_store(), &link_for(token))?);
            }
            Ok(())
        })?;
        let link = token.as_deref().map(link_for);
        if shared.json {
            out.json(&json!({"url": url, "store": location, "token": token, "link": link}));
        } else {
            out.text("listening on ").styled(STRONG, &url).end_line();
            match (link, link_file) {
                (Some(_), Some(file)) => {
                    let path = file.into_temp_path().keep().map_err(|error| link_failure(&error.error))?;
                    out.text("log in with the link in this file, then delete it: ").text(&path.to_string_lossy())
                }
                (Some(link), None) => out.text("log in with this link, which is shown only once: ").styled(GOOD, &link),
                (None, _) => out.text("log in with a token; 'dagstack-config token create NAME' makes one"),
            }
            .end_line();
        }
        out.flush()?;
        server.run();
        Ok(Verdict::Fine)
    }
}

/// Only if there has never been a token: revoking them all is meant to last.
/// No token is made unless `deliver` succeeds, because nobody would know it.
fn first_token(token_store: &TokenStore, mut deliver: impl FnMut(&str) -> Result<()>) -> Result<Option<String>> {
    let (token, secret) = Token::new(FIRST_TOKEN, Access::ReadWrite, None)?;
    let mut is_first = false;
    token_store.change(&mut |tokens| {
        is_first = tokens.is_none();
        is_first.then(|| deliver(&secret).map(|()| vec![token.clone()])).transpose()
    })?;
    Ok(is_first.then_some(secret))
}

/// A new file of mode 0600, beside the tokens' file if there is one. It is removed unless it is kept.
fn write_link(token_store: &TokenStore, link: &str) -> Result<NamedTempFile> {
    let folder = match token_store {
        TokenStore::File(path) => path.with_file_name(""),
        TokenStore::Etcd(_) => std::env::temp_dir(),
    };
    let write = || {
        let mut file = tempfile::Builder::new().prefix("admin-link-").suffix(".txt").tempfile_in(&folder)?;
        writeln!(file, "{link}")?;
        file.as_file().sync_all().map(|()| file)
    };
    write().map_err(|error| link_failure(&error))
}

fn link_failure(error: &io::Error) -> StoreError {
    let advice = "make a token with 'dagstack-config token create NAME' before the first start";
    StoreError::new(StoreErrorCode::AdapterError, format!("cannot write the first token's link: {error}; {advice}"))
}

fn address(text: &str) -> Result<SocketAddr, String> {
    if let Ok(port) = text.parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let first = text.to_socket_addrs().map_err(|error| format!("expected HOST:PORT or a port: {error}"))?.next();
    first.ok_or_else(|| "the host has no address".into())
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    Duration::from_value(&text.into()).ok_or("expected a time with its unit, such as 60s or 1h")
}
