//! A table of PostgreSQL. The client is asynchronous, because only that lets a silent server be timed out.

use std::{error::Error as _, pin::pin, sync::Arc, time::Duration};

use futures_util::{TryStreamExt, stream, stream::StreamExt};
use percent_encoding::percent_decode_str;
use tokio::sync::Notify;
use tokio_postgres::{
    AsyncMessage, Client, Config, SimpleQueryMessage,
    config::{Host, SslMode},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Sql, Table};
use crate::{
    Result, limits,
    remote::{
        Failure, Options, Outcome, Payload, Server, Session, Tls, invalid,
        keys::Collector,
        net::{Driver, tls, too_slow},
    },
    task::{Interrupt, Signal},
};

const POLL_INTERVAL: Duration = Duration::from_secs(30);

pub(super) struct Database {
    config: Config,
    tls: Tls,
    table: Table,
}

impl Database {
    pub fn new(sql: &Sql, table: Table, tls: &Tls) -> Result<Database> {
        let (address, query) = sql.url.0.split_once('?').unwrap_or((&sql.url.0, ""));
        let mut tls = tls.clone();
        let mut kept = Vec::new();
        // libpq's TLS parameters, which the client does not know. Certificates are verified in every mode.
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            let path = |value| Some(percent_decode_str(value).decode_utf8_lossy().into_owned().into());
            match parameter.split_once('=').unwrap_or_default() {
                ("sslrootcert", "system") | ("sslmode", "verify-ca" | "verify-full") => kept.push("sslmode=require"),
                ("sslrootcert", value) => tls.ca_file = path(value),
                ("sslcert", value) => tls.cert_file = path(value),
                ("sslkey", value) => tls.key_file = path(value),
                _ => kept.push(parameter),
            }
        }
        let malformed = || {
            invalid(
                "the URL is not postgresql://user:password@host:port/database?parameters, with special characters percent-encoded",
            )
        };
        let mut config: Config = format!("{address}?{}", kept.join("&")).parse().map_err(|_| malformed())?;
        // An unescaped `@` would put a part of the password in the id.
        if config.get_hosts().is_empty() || address.matches('@').count() > 1 {
            return Err(malformed());
        }
        if tls.insecure {
            return Err(invalid("PostgreSQL's certificate is always verified; give its authority, or sslmode=disable"));
        }
        if tls != Tls::default() && config.get_ssl_mode() == SslMode::Prefer {
            config.ssl_mode(SslMode::Require);
        }
        if let Some(password) = &sql.password {
            config.password(&password.0);
        }
        if config.get_application_name().is_none() {
            config.application_name("dagstack-config");
        }
        Ok(Database { config, tls: tls.anchored(), table })
    }

    fn connector(&self) -> Outcome<MakeRustlsConnect> {
        let is_plain = self.config.get_ssl_mode() == SslMode::Disable;
        let authorities = if is_plain { Vec::new() } else { tls::authorities(&self.tls)? };
        tls::client_config(&self.tls, authorities).map(MakeRustlsConnect::new)
    }

    /// Listens before the first read, since a notification that is sent with no listener is lost.
    async fn connect(&self, woken: Arc<Notify>, timeout: Duration) -> Outcome<Client> {
        let mut config = self.config.clone();
        if config.get_connect_timeout().is_none() {
            // A host that is down must leave time for the next.
            config.connect_timeout(timeout / config.get_hosts().len() as u32);
        }
        let (client, mut connection) = config.connect(self.connector()?).await?;
        tokio::spawn(async move {
            let mut messages = pin!(stream::poll_fn(|context| connection.poll_message(context)));
            while let Some(Ok(message)) = messages.next().await {
                if let AsyncMessage::Notification(_) = message {
                    woken.notify_one();
                }
            }
            woken.notify_one();
        });
        let channel = self.table.0.rsplit('.').next().unwrap_or_default();
        match client.batch_execute(&format!("LISTEN \"{channel}\"")).await {
            // A standby cannot listen, and is only polled.
            Err(error) if error.as_db_error().is_none() => Err(error.into()),
            _ => Ok(client),
        }
    }

    async fn rows(&self, client: &Client, timeout: Duration) -> Outcome<Payload> {
        let (table, longest) = (self.table.quoted(), limits::SOURCE_BYTES);
        // A value past the limit stays on the server.
        let value = format!(r#"CASE WHEN octet_length("value"::text) <= {longest} THEN "value"::text END"#);
        let query = format!(r#"SELECT "key"::text, {value} FROM {table} WHERE "key" NOTNULL AND "value" NOTNULL"#);
        // A query that waits for a lock outlives its connection, so each retry would take one more from the server.
        let timed = format!("SET LOCAL statement_timeout = {}; {query}", timeout.as_millis().max(1));
        let mut messages = pin!(client.simple_query_raw(&timed).await?);
        let mut keys = Collector::default();
        while let Some(message) = messages.try_next().await? {
            let SimpleQueryMessage::Row(row) = message else { continue };
            let (key, value) = (row.try_get(0)?.unwrap_or_default(), row.try_get(1)?);
            keys.add(key.as_bytes(), value.ok_or(Failure::TooLarge)?.as_bytes())?;
        }
        keys.finish().map(Payload::Keys)
    }
}

impl Server for Database {
    fn id(&self) -> String {
        let ports = self.config.get_ports();
        let hosts = self.config.get_hosts().iter().enumerate().map(|(at, host)| {
            let port = ports.get(at).or(ports.first()).unwrap_or(&5432);
            match host {
                Host::Tcp(name) => format!("{name}:{port}"),
                #[cfg(unix)]
                Host::Unix(path) => path.display().to_string(),
            }
        });
        let database = self.config.get_dbname().unwrap_or_default();
        format!("postgresql://{}/{database}#{}", hosts.collect::<Vec<_>>().join(","), self.table.0)
    }

    fn session(self: Arc<Self>, options: &Options) -> Outcome<Box<dyn Session>> {
        let woken = Arc::default();
        Ok(Box::new(Listener { database: self, options: options.clone(), client: None, woken, driver: Driver::new()? }))
    }
}

struct Listener {
    database: Arc<Database>,
    options: Options,
    client: Option<Client>,
    woken: Arc<Notify>,
    driver: Driver,
}

impl Session for Listener {
    fn read(&mut self) -> Outcome<Payload> {
        let Listener { database, options, client, woken, driver } = self;
        let read = async {
            let client = match client {
                Some(client) => client,
                None => client.insert(database.connect(woken.clone(), options.timeout).await?),
            };
            database.rows(client, options.timeout).await
        };
        driver.run(options.timeout, read).ok_or_else(too_slow)?
    }

    fn wait(&mut self, signal: &Signal) -> Outcome<Option<Payload>> {
        self.driver.run(self.options.poll_interval.unwrap_or(POLL_INTERVAL), self.woken.notified());
        if signal.is_stopped() { Ok(None) } else { self.read().map(Some) }
    }

    fn interrupt(&self) -> Interrupt {
        self.driver.interrupt()
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Failure {
        if let Some(answer) = error.as_db_error() {
            let message = format!("the server answered: {}", answer.message());
            // By the class of its SQLSTATE.
            return match answer.code().code().get(..2) {
                Some("28") => Failure::Denied(message),
                Some("08" | "53" | "57") => Failure::Unreachable(message),
                _ => Failure::Refused(message),
            };
        }
        let cause = error.source();
        let message = cause.map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"));
        match cause.and_then(|cause| cause.downcast_ref::<std::io::Error>()) {
            Some(cause) if tls::failure(cause).is_some() => {
                Failure::Refused(format!("{message}; give the server's authority, or sslmode=disable"))
            }
            Some(cause) if cause.kind() != std::io::ErrorKind::InvalidInput => Failure::Unreachable(message),
            None if error.is_closed() => Failure::Unreachable(message),
            _ => Failure::Refused(message),
        }
    }
}
