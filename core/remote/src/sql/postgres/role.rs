//! The values of `target_session_attrs` that our client lacks.

use dagstack_engine::source::{Failure, Outcome};
use tokio_postgres::{Client, SimpleQueryMessage};

use super::failure;

/// Which kind of server will do.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Any,
    Primary,
    Standby,
    PreferStandby,
}

impl Role {
    /// A server of the other kind counts as an outage, as it is one during a failover.
    pub async fn check(self, client: &Client) -> Outcome<()> {
        if self == Role::Any {
            return Ok(());
        }
        let messages = client.simple_query("SELECT pg_catalog.pg_is_in_recovery()").await.map_err(failure::of)?;
        let says_yes =
            |message| matches!(message, SimpleQueryMessage::Row(row) if matches!(row.try_get(0), Ok(Some("t"))));
        match (self == Role::Primary, messages.into_iter().any(says_yes)) {
            (true, true) => Err(Failure::Unreachable("the server is a standby, and a primary was asked for".into())),
            (false, false) => Err(Failure::Unreachable("the server is a primary, and a standby was asked for".into())),
            _ => Ok(()),
        }
    }
}
