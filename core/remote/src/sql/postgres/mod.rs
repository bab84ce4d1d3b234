//! A table of PostgreSQL. The client is asynchronous, because only that lets a silent server be timed out.

mod failure;
mod rows;
mod url;
mod variables;

use std::{pin::pin, sync::Arc, time::Duration};

use dagstack_engine::{
    source::{Options, Outcome, Payload, Server, Session, Tls, invalid},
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

use self::url::Place;
pub(super) use self::variables::completed_from_variables;
use super::{Sql, Table};
use crate::net::{Driver, TlsVariables, addresses_of, first_success, tls, too_slow};

const POLL_INTERVAL: Duration = Duration::from_secs(30);

pub(super) struct Database {
    places: Vec<Place>,
    /// The shared settings. They name no server, as the client would wait on a silent one and never try the next.
    config: Config,
    tls: Tls,
    table: Table,
}

impl Database {
    pub fn new(sql: &Sql, table: Table, tls: &Tls, environment: &dyn Environment) -> Result<Database> {
        let mut tls = tls.clone();
        let (places, mut config) = url::parse(&sql.url.0, &mut tls)?;
        if !sql.url.0.contains("sslmode=") && TlsVariables::POSTGRES.is_switched_on(environment) {
            config.ssl_mode(SslMode::Require);
            tls = TlsVariables::POSTGRES.tls_unless_given(&tls, environment);
        }
        if tls.insecure {
            return Err(invalid("PostgreSQL's certificate is always verified; give its authority, or sslmode=disable"));
        }
        // As in libpq, no TLS setting applies to a Unix socket.
        if !places.iter().any(|place| matches!(place.host, Host::Tcp(_))) {
            config.ssl_mode(SslMode::Disable);
        } else if tls != Tls::default() && config.get_ssl_mode() == SslMode::Prefer {
            config.ssl_mode(SslMode::Require);
        }
        if let Some(password) = &sql.password {
            config.password(&password.0);
        }
        if config.get_application_name().is_none() {
            config.application_name("dagstack-config");
        }
        Ok(Database { places, config, tls: tls.anchored(), table })
    }

    fn connector(&self) -> Outcome<MakeRustlsConnect> {
        let is_plain = self.config.get_ssl_mode() == SslMode::Disable;
        let authorities = if is_plain { Vec::new() } else { tls::authorities(&self.tls)? };
        let mut config = tls::client_config(&self.tls, authorities)?;
        // With `sslnegotiation=direct`, the server insists on it.
        config.alpn_protocols = vec![b"postgresql".into()];
        Ok(MakeRustlsConnect::new(config))
    }

    async fn connect(&self, woken: &Arc<Notify>, timeout: Duration) -> Outcome<Client> {
        let (connector, share) = (&self.connector()?, timeout / self.places.len() as u32);
        let attempts = self.places.iter().map(|place| async move {
            let routes = self.routes_to(place).await?;
            let share = share / routes.len().max(1) as u32;
            let attempts = routes.into_iter().map(|route| self.listen(route, connector.clone(), woken.clone()));
            first_success(self.in_order(attempts.collect()), share).await
        });
        first_success(self.in_order(attempts.collect()), share).await
    }

    /// The settings for each of a server's addresses.
    async fn routes_to(&self, place: &Place) -> Outcome<Vec<Config>> {
        let mut config = self.config.clone();
        config.port(place.port);
        match &place.host {
            Host::Tcp(name) => config.host(name),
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

    fn in_order<T>(&self, mut attempts: Vec<T>) -> Vec<T> {
        if self.config.get_load_balance_hosts() == LoadBalanceHosts::Random {
            fastrand::shuffle(&mut attempts);
        }
        attempts
    }

    /// Starts to listen. This comes before the first read, since a notification that has no listener is lost.
    async fn listen(&self, route: Config, connector: MakeRustlsConnect, woken: Arc<Notify>) -> Outcome<Client> {
        let (client, mut connection) = route.connect(connector).await.map_err(failure::of)?;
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
            Err(error) if failure::ends_the_session(&error) => Err(failure::of(error)),
            // A standby cannot listen, and is only polled.
            _ => Ok(client),
        }
    }
}

impl Server for Database {
    fn id(&self) -> String {
        let hosts = self.places.iter().map(|place| match &place.host {
            Host::Tcp(name) => format!("{name}:{}", place.port),
            #[cfg(unix)]
            Host::Unix(path) => path.display().to_string(),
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
