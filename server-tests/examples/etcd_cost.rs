//! Measures what one client asks of etcd, for `docs/etcd.md`.

use std::{thread, time::Duration};

use dagstack_config::Config;
use server_tests::{Access, Mode, Proxy, Store, etcd::Etcd, eventually};

const CLIENTS: usize = 100;
const KEYS: usize = 1_000;
const CHANGES: usize = 100;
const IDLE_MINUTES: usize = 2;

/// Connections, requests, bytes sent and received, and the server's processor time in milliseconds.
fn totals(etcd: &Etcd, proxy: &Proxy) -> [f64; 5] {
    let requests = etcd.calls("Range") + etcd.calls("Watch");
    let counts = [proxy.connections(), requests, proxy.sent_bytes(), proxy.received()];
    let [connections, requests, sent, received] = counts.map(|count| count as f64);
    [connections, requests, sent, received, etcd.metric("process_cpu_seconds_total") * 1000.0]
}

fn main() {
    let etcd = Etcd::cluster(1, Mode::Open, &["--max-txn-ops", "10000"]);
    etcd.commit((0..KEYS).map(|n| (format!("/app/section{:02}/key{n:04}", n % 50), Some("x".repeat(32)))));
    let proxy = Proxy::before(etcd.port());
    let measure = |what: &str, times: usize, work: &mut dyn FnMut()| {
        let before = totals(&etcd, &proxy);
        work();
        let each =
            totals(&etcd, &proxy).into_iter().zip(before).map(|(now, was)| (now - was) / (CLIENTS * times) as f64);
        println!("{what:28}{}", each.map(|figure| format!("{figure:12.2}")).collect::<String>());
    };
    println!(
        "{:28}{:>12}{:>12}{:>12}{:>12}{:>12}",
        "Per client", "connections", "requests", "sent", "received", "CPU ms"
    );

    let mut clients = Vec::new();
    measure("start", 1, &mut || {
        let load = || Config::builder().source(Etcd::source(etcd.spec(Access::at(proxy.port)))).watch(true).load();
        clients.extend((0..CLIENTS).map(|_| load().expect("etcd is up")));
        eventually("the watches", || etcd.calls("Watch") >= CLIENTS);
    });
    measure("change", CHANGES, &mut || {
        for n in 0..CHANGES {
            let value = format!("{n:032}");
            etcd.commit([("/app/section00/key0000", Some(&value))]);
            let has_it = |config: &Config| config.get_string("section00.key0000").is_ok_and(|held| held == value);
            eventually("the change", || clients.iter().all(has_it));
        }
    });
    measure("idle minute, quiet cluster", IDLE_MINUTES, &mut || {
        thread::sleep(Duration::from_secs(60 * IDLE_MINUTES as u64));
    });
    measure("idle minute, other writes", IDLE_MINUTES, &mut || {
        for _ in 0..60 * IDLE_MINUTES {
            etcd.commit([("/other", Some("1"))]);
            thread::sleep(Duration::from_secs(1));
        }
    });
}
