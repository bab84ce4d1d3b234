//! Tells an outage, which the offline cache may cover, from a refusal.

use std::error::Error as _;

use dagstack_engine::source::Failure;
use tokio_postgres::error::{DbError, SqlState};

use crate::net::tls;

/// What PgBouncer says, or passes on from PostgreSQL, when the credentials are refused.
const POOLER_DENIALS: &[&str] =
    &["authentication failed", "no such user", "login rejected", "pg_hba.conf", "not permitted to log in"];

/// What PgBouncer says when a later try may succeed.
const POOLER_OUTAGES: &[&str] = &[
    "timeout",
    "cannot connect",
    "connect failed",
    "conn crashed",
    "lookup failed",
    "has been failing",
    "try again later",
    "shutting down",
    "the database system is",
    "no more connections",
    "too many",
    "remaining connection slots",
    "connections exceeded",
    "does not allow connections",
    "is disabled",
    "terminating connection",
    "no memory",
];

pub(super) fn of(error: tokio_postgres::Error) -> Failure {
    if let Some(answer) = error.as_db_error() {
        return kind_of(answer)(format!("the server answered: {}", answer.message()));
    }
    let cause = error.source();
    let message = cause.map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"));
    match cause.and_then(|cause| cause.downcast_ref::<std::io::Error>()) {
        Some(cause) if tls::failure(cause).is_some() => {
            let message = tls::failure(cause).map_or(message, Failure::into_message);
            let advice = match message.contains("not valid for name") {
                true => "sslmode=verify-ca with the server's authority does not check the name",
                false => "give the server's authority, or sslmode=disable",
            };
            Failure::Refused(format!("{message}; {advice}"))
        }
        Some(cause) if cause.kind() != std::io::ErrorKind::InvalidInput => Failure::Unreachable(message),
        None if error.is_closed() => Failure::Unreachable(message),
        _ => Failure::Refused(message),
    }
}

/// A pooler may accept a login, and say only at the first statement why it has no server.
pub(super) fn ends_the_session(error: &tokio_postgres::Error) -> bool {
    let is_fatal = |answer: &DbError| answer.severity() == "FATAL" || *answer.code() == SqlState::PROTOCOL_VIOLATION;
    error.as_db_error().is_none_or(is_fatal)
}

fn kind_of(answer: &DbError) -> fn(String) -> Failure {
    // PgBouncer gives this code to every error of its own, so only the text tells them apart.
    if *answer.code() == SqlState::PROTOCOL_VIOLATION {
        // A user's or a database's name, which is quoted or follows a colon, says nothing about the error.
        let text: String = answer.message().split('"').step_by(2).collect();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
        if says(POOLER_DENIALS) {
            return Failure::Denied;
        }
        let is_outage = says(POOLER_OUTAGES) && !says(&["no such database", "unsupported startup parameter"]);
        return if is_outage { Failure::Unreachable } else { Failure::Refused };
    }
    // The first two characters are the class of the SQLSTATE.
    match answer.code().code().get(..2) {
        Some("28") => Failure::Denied,
        Some("08" | "40" | "53" | "57") => Failure::Unreachable,
        _ if *answer.code() == SqlState::LOCK_NOT_AVAILABLE => Failure::Unreachable,
        _ => Failure::Refused,
    }
}
