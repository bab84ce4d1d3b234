//! Measures what one instance's reports ask of etcd, for `docs/instances.md`.

use std::{thread, time::Duration};

use dagstack_config::store::{Registration, Store};
use serde_json::json;
use server_tests::{Mode, etcd::Etcd, eventually};

const INSTANCES: usize = 100;
const CHANGES: u64 = 5;
const IDLE: Duration = Duration::from_secs(30);

/// Renewals of leases, transactions, and the server's processor time in milliseconds.
fn totals(etcd: &Etcd) -> [f64; 3] {
    let milliseconds = etcd.metric("process_cpu_seconds_total") * 1000.0;
    [etcd.calls("LeaseKeepAlive") as f64, etcd.calls("Txn") as f64, milliseconds]
}

fn main() {
    println!("{:36}{:>14}{:>14}{:>14}", "Per instance", "renewals", "transactions", "CPU ms");
    for reports in [false, true] {
        let etcd = Etcd::cluster(1, Mode::Open, &[]);
        let options = Store::options().location(format!("etcd://127.0.0.1:{}", etcd.members[0].port));
        let operator = options.clone().open().expect("etcd is up");
        operator.register("http", Registration::new(json!({}), "HTTP", "").seed(1)).expect("etcd is up");
        let measure = |what: &str, times: f64, work: &dyn Fn()| {
            let before = totals(&etcd);
            work();
            let each = totals(&etcd).into_iter().zip(before).map(|(now, was)| (now - was) / INSTANCES as f64 / times);
            let what = format!("{what}, {} reports", if reports { "with" } else { "without" });
            println!("{what:36}{}", each.map(|figure| format!("{figure:14.2}")).collect::<String>());
        };
        let (heard, events) = std::sync::mpsc::channel();
        let subscribe = |_| {
            let (store, heard) = (options.clone().report(reports).open().expect("etcd is up"), heard.clone());
            store.subscribe(Some("http"), &[], move |_| _ = heard.send(())).expect("etcd is up");
            store
        };
        let _readers = Vec::from_iter((0..INSTANCES).map(subscribe));
        let wait_for = |revision: u64| {
            eventually("the reports", || {
                thread::sleep(Duration::from_millis(200));
                let instances = operator.instances("http").expect("etcd is up");
                instances.iter().filter(|it| it.revision == revision).count() == if reports { INSTANCES } else { 0 }
            });
        };
        wait_for(1);
        measure("idle minute", IDLE.as_secs_f64() / 60.0, &|| thread::sleep(IDLE));
        measure("change", CHANGES as f64, &|| {
            for revision in 2..CHANGES + 2 {
                operator.set("http", revision as i64).expect("etcd is up");
                events.iter().take(INSTANCES).for_each(drop);
                wait_for(revision);
            }
        });
    }
}
