//! The `key` and `value` columns of a table.

#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::time::Duration;

use dagstack_engine::source::{Credential, Link, RemoteSource, ServerUrl, SourceSpec, invalid};
use dagstack_values::{Environment, Result};

use crate::{
    Remote,
    url::{FromUrl, SourceUrl},
};

/// The rows of a PostgreSQL or SQLite table, which is polled. PostgreSQL is also read at each `NOTIFY <table>`.
pub type SqlSource = Remote<Sql>;

/// The options that only [`SqlSource`] has.
#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sql {
    url: ServerUrl,
    table: String,
    password: Option<Credential>,
}

impl SqlSource {
    /// `url` is `postgresql://user:password@host/database` or `sqlite:PATH`. `table` is a name or `schema.name`.
    pub fn new(url: impl Into<String>, table: impl Into<String>) -> Self {
        Remote::of(Sql { url: Credential::new(url), table: table.into(), password: None })
    }

    /// Gives PostgreSQL's password apart from the URL, where it would have to be percent-encoded.
    pub fn password(mut self, password: impl Into<String>) -> Self {
        self.server.password = Some(Credential::new(password));
        self
    }

    /// How often to read the table; 30 s for PostgreSQL and 1 s for SQLite by default.
    pub fn poll_interval(mut self, interval: Duration) -> Self {
        self.options.poll_interval = Some(interval);
        self
    }
}

impl RemoteSource for SqlSource {
    fn link(&self, _environment: &dyn Environment) -> Result<Link> {
        let table = Table::new(&self.server.table)?;
        match self.server.url.0.split_once(':') {
            #[cfg(feature = "postgres")]
            Some(("postgres" | "postgresql", _)) => {
                Link::new(postgres::Database::new(&self.server, table, &self.options.tls, _environment)?, &self.options)
            }
            #[cfg(feature = "sqlite")]
            Some(("sqlite", location)) => Link::new(sqlite::Database::new(location, table)?, &self.options),
            _ => Err(invalid(
                "a database's URL starts with postgresql:// or sqlite:, and needs that database's Cargo feature",
            )),
        }
    }
}

impl FromUrl for SqlSource {
    const SCHEMES: &[&str] = &["postgresql", "sqlite"];
    const ALIASES: &[&str] = &["postgres"];

    #[cfg_attr(not(feature = "postgres"), expect(unused_mut))]
    fn from_url(mut url: SourceUrl<'_>) -> Result<SourceSpec> {
        let location = match url.scheme {
            #[cfg(feature = "postgres")]
            "postgres" | "postgresql" => postgres::completed_from_variables(&mut url)?,
            _ => url.location.to_owned(),
        };
        Ok(url.finish::<Self>(serde_json::json!({"url": location}))?.into())
    }
}

/// A name that has been checked, so that it can stand in a query.
struct Table(String);

impl Table {
    fn new(name: &str) -> Result<Table> {
        let is_name =
            |part: &str| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'));
        if name.splitn(2, '.').all(is_name) {
            Ok(Table(name.into()))
        } else {
            Err(invalid("a table is named by letters, digits, '_' and '-', with an optional 'schema.' before it"))
        }
    }

    fn quoted(&self) -> String {
        format!("\"{}\"", self.0.replace('.', "\".\""))
    }
}
