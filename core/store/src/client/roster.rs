//! A reader's report to a server. The server keeps the reply open for a while, and the reader then sends the report
//! again. So an idle reader costs little, its end shows at once, and any server behind a load balancer will do.

use std::time::{Duration, Instant};

use dagstack_engine::task::Interrupt;
use dagstack_remote::net::{Http, Line, Lines};

use super::Client;
use crate::{
    Result,
    fleet::report::{Ledger, Report, Roster, SentReport},
};

/// The server ends the reply after 20 s.
const SILENCE: Duration = Duration::from_secs(30);
/// A server that ends each reply at once is asked no more often than this.
const SHORTEST_VISIT: Duration = Duration::from_secs(1);

pub(super) struct ServerRoster {
    client: Client,
    secret: String,
    http: Option<Http>,
    reply: Option<Lines>,
}

impl ServerRoster {
    pub fn new(client: Client, secret: &str) -> ServerRoster {
        ServerRoster { client, secret: secret.into(), http: None, reply: None }
    }
}

impl Roster for ServerRoster {
    fn sync(&mut self, ledger: &Ledger) -> Result<()> {
        for report in ledger.reports.values() {
            let known = self.http.take().filter(|http| !http.is_interrupted());
            let http = known.map_or_else(|| self.client.new_http(), Ok)?;
            let sent = SentReport { secret: self.secret.clone(), report: Report::clone(report) };
            let request = self.client.request("/v1/instances", "").method("POST").json(&sent).streaming(SILENCE);
            let reply = self.client.send(&http, request)?.lines();
            (self.reply, self.http) = (Some(reply.map_err(|failure| self.client.failure(failure))?), Some(http));
        }
        Ok(())
    }

    fn wait(&mut self) -> Duration {
        let began = Instant::now();
        if let Some(mut reply) = self.reply.take() {
            while matches!(reply.next_bytes(), Ok(Line::Value(_))) && began.elapsed() < SILENCE {}
        }
        SHORTEST_VISIT.saturating_sub(began.elapsed())
    }

    fn interrupt(&self) -> Option<Interrupt> {
        self.http.as_ref().map(Http::interrupt)
    }
}
