//! A table of PostgreSQL. The client is asynchronous, because only that lets a silent server be timed out.

mod failure;
mod files;
mod role;
mod rows;
mod settings;
mod url;
mod variables;

use std::{pin::pin, sync::Arc, time::Duration};

use dagstack_engine::{
    source::{Failure, Options, Outcome, Payload, Server, Session, Tls},
    task::{Interrupt, Signal},
};
use dagstack_values::{Environment, Result};
use futures_util::{stream, stream::StreamExt};
use tokio::sync::Notify;
use tokio_postgres::{
    AsyncMessage, Client, Config,
    config::{Host, LoadBalanceHosts, SslMode},
};
use tokio_postgres_rustls::MakeRustlsConnect;

pub(super) use self::variables::completed_from_variables;
use self::{
    role::Role,
    settings::{Place, Settings},
};
use super::{Sql, Table};
use crate::net::{Driver, addresses_of, first_success, tls, too_slow};

const POLL_INTERVAL: Duration = Duration::from_secs(30);

pub(super) struct Database {
    settings: Settings,
    table: Table,
}

impl Database {
    pub fn new(sql: &Sql, table: Table, tls: &Tls, environment: &dyn Environment) -> Result<Database> {
        let mut parameters = variables::completed(&sql.url.0, *tls != Tls::default(), environment)?;
        parameters.extend(sql.password.iter().map(|password| ("password".into(), password.0.clone())));
        Ok(Database { settings: Settings::new(parameters, tls.clone(), environment)?, table })
    }

    fn connector(&self) -> Outcome<MakeRustlsConnect> {
        let Settings { config, tls, check, .. } = &self.settings;
        let mut config = match config.get_ssl_mode() {
            // No handshake takes place, so no file is read.
            SslMode::Disable => tls::client_config(&Tls::new().insecure(true), None, *check)?,
            _ => tls::client_config(tls, tls::identity(tls)?, *check)?,
        };
        // With `sslnegotiation=direct`, the server insists on it.
        config.alpn_protocols = vec![b"postgresql".into()];
        Ok(MakeRustlsConnect::new(config))
    }

    async fn connect(&self, woken: &Arc<Notify>, timeout: Duration) -> Outcome<Client> {
        let role = self.settings.role;
        if role != Role::PreferStandby {
            return self.connect_to(role, woken, timeout).await;
        }
        match tokio::time::timeout(timeout / 2, self.connect_to(Role::Standby, woken, timeout / 2)).await {
            Ok(outcome @ (Ok(_) | Err(Failure::Denied(_)))) => outcome,
            _ => self.connect_to(Role::Any, woken, timeout / 2).await,
        }
    }

    async fn connect_to(&self, role: Role, woken: &Arc<Notify>, timeout: Duration) -> Outcome<Client> {
        let (connector, share) = (&self.connector()?, timeout / self.settings.places.len() as u32);
        let attempts = self.settings.places.iter().map(|place| async move {
            let routes = self.routes_to(place).await?;
            let share = share / routes.len().max(1) as u32;
            let attempts = routes.into_iter().map(|route| self.listen(route, role, connector.clone(), woken.clone()));
            first_success(self.in_order(attempts.collect()), share).await
        });
        first_success(self.in_order(attempts.collect()), share).await
    }

    /// The settings for each of a server's addresses.
    async fn routes_to(&self, place: &Place) -> Outcome<Vec<Config>> {
        let mut config = self.settings.config.clone();
        config.port(place.port);
        if let Some(password) = self.settings.saved_password(place) {
            config.password(password);
        }
        match &place.host {
            // Each route has an address, so this name serves only TLS.
            Host::Tcp(name) => config.host(self.settings.tls.server_name.as_ref().unwrap_or(name)),
            #[cfg(unix)]
            Host::Unix(path) => config.host_path(path),
        };
        let at = |address| config.clone().hostaddr(address).clone();
        Ok(match (place.address, &place.host) {
            (Some(address), _) => vec![at(address)],
            (None, Host::Tcp(name)) => {
                addresses_of(name, place.port).await?.iter().map(|found| at(found.ip())).collect()
            }
            #[cfg(unix)]
            (None, Host::Unix(_)) => vec![config],
        })
    }

    fn failed_login(&self, error: tokio_postgres::Error) -> Failure {
        let ignored = self.settings.passwords.as_ref().and_then(|passwords| passwords.why_ignored());
        match (failure::of(error), ignored) {
            (Failure::Refused(message), Some(why)) if message.contains("password missing") => {
                Failure::Refused(format!("{message}; {why}"))
            }
            (failure, _) => failure,
        }
    }

    fn in_order<T>(&self, mut attempts: Vec<T>) -> Vec<T> {
        if self.settings.config.get_load_balance_hosts() == LoadBalanceHosts::Random {
            fastrand::shuffle(&mut attempts);
        }
        attempts
    }

    /// Starts to listen. This comes before the first read, since a notification that has no listener is lost.
    async fn listen(
        &self,
        route: Config,
        role: Role,
        connector: MakeRustlsConnect,
        woken: Arc<Notify>,
    ) -> Outcome<Client> {
        let (client, mut connection) = route.connect(connector).await.map_err(|error| self.failed_login(error))?;
        tokio::spawn(async move {
            let mut messages = pin!(stream::poll_fn(|context| connection.poll_message(context)));
            while let Some(Ok(message)) = messages.next().await {
                if let AsyncMessage::Notification(_) = message {
                    woken.notify_one();
                }
            }
            woken.notify_one();
        });
        role.check(&client).await?;
        let channel = self.table.0.rsplit('.').next().unwrap_or_default();
        match client.batch_execute(&format!("LISTEN \"{channel}\"")).await {
            Err(error) if failure::ends_the_session(&error) => Err(failure::of(error)),
            // A standby cannot listen, and is only polled.
            _ => Ok(client),
        }
    }
}

impl Server for Database {
    fn id(&self) -> String {
        let hosts = self.settings.places.iter().map(|place| match &place.host {
            Host::Tcp(name) => format!("{name}:{}", place.port),
            #[cfg(unix)]
            Host::Unix(path) => path.display().to_string(),
        });
        let database = self.settings.config.get_dbname().unwrap_or_default();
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
                None => client.insert(database.connect(woken, options.timeout).await?),
            };
            rows::read(client, &database.table, options.timeout).await.map(Payload::Keys)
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
