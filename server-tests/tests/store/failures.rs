//! Killed writers, a full disk, and a lost server.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use conformance::driver::{Driver, REPLY_TIMEOUT};
use dagstack_config::store::{Store, StoreAction, StoreErrorCode};
use dagstack_store::admin::{AdminStore, parse_value};
use serde_json::{Value as Json, json};
use server_tests::{Language, Proxy, eventually, http::url};

use crate::site::*;

fn counted(count: u64) -> Json {
    json!({"count": count, "padding": "x".repeat(count as usize % 7 * 1000)})
}

/// Each revision since `from` holds its own number, and was made by a call. Gives the newest.
#[track_caller]
fn assert_whole(site: &Site, store: &Store, from: u64) -> u64 {
    let entry = store.entry("count").unwrap();
    let newest = entry.summary.revision;
    assert_eq!(plain(&entry.value), counted(newest));
    assert_eq!(plain(&parse_value("file", site.read("count.yaml").as_bytes()).unwrap())["value"], counted(newest));
    let changes = AdminStore::from(store.clone()).history_page("count", from, u64::MAX, true).unwrap().revisions;
    assert!(changes.iter().all(|change| change.action != StoreAction::Edit));
    assert!(changes.iter().map(|change| plain(&change.value)).eq((from..=newest).map(counted)));
    newest
}

#[test]
fn a_killed_writer_loses_no_acknowledged_write() {
    let site = Site::start(Backend::Directory);
    let mut newest = site.open().register("count", anything().seed(counted(1))).unwrap();
    let mut random = fastrand::Rng::with_seed(9);
    let mut caught_in_the_act = 0;
    for _ in 0..200 {
        let mut writer = Command::new(&Language::Rust.default_command().unwrap()[0]);
        let mut writer = writer.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut input, output) = (writer.stdin.take().unwrap(), BufReader::new(writer.stdout.take().unwrap()));
        let change = |count: u64| match count % 3 {
            0 => {
                let (schema, value) = (encode(&json!({"title": count.to_string()})), encode(&counted(count)));
                let entry =
                    json!({"id": "count", "name": "", "description": "", "schema": schema, "initial_value": value});
                request("register", entry)
            }
            _ => request("set", json!({"id": "count", "value": encode(&counted(count))})),
        };
        let mut requests = [request("open", site.options.clone())].into_iter().chain((newest + 1..).map(change));
        let feeder = thread::spawn(move || requests.try_for_each(|request| writeln!(input, "{request}")));

        let mut replies = output.lines().map(Result::unwrap).skip(1);
        let first = replies.next();
        let began = Instant::now();
        let second = replies.next();
        // Anywhere in the next two writes, however fast this disk is.
        thread::sleep(began.elapsed().mul_f64(2.0 * random.f64()));
        writer.kill().unwrap();
        writer.wait().unwrap();
        let last = first.into_iter().chain(second).chain(replies).last().unwrap();
        let acknowledged = serde_json::from_str::<Json>(&last).unwrap()["ok"].as_u64().expect(&last);
        feeder.join().unwrap().unwrap_err();

        caught_in_the_act += u32::from(site.file(".store/entries/count/next.json").exists());
        let store = site.open();
        newest = assert_whole(&site, &store, newest);
        assert!((acknowledged..=acknowledged + 1).contains(&newest), "{acknowledged} was acknowledged, not {newest}");
        assert_eq!(store.warnings().unwrap().take(), None);
    }
    println!("{caught_in_the_act} of 200 writers died between preparing a change and recording it");
    assert!(caught_in_the_act > 0);
}

#[test]
fn a_killed_server_loses_no_acknowledged_write() {
    let mut site = Site::start(Backend::Server);
    let store = site.open();
    let mut newest = store.register("count", anything().seed(counted(1))).unwrap();
    let heard = Heard::of(&store, Some("count"), &[]);
    for _ in 0..10 {
        let server = site.server.as_mut().unwrap();
        let acknowledged = thread::scope(|scope| {
            let writer =
                scope.spawn(|| (newest + 1..).map_while(|count| store.set("count", counted(count)).ok()).last());
            thread::sleep(Duration::from_millis(30));
            server.process.stop();
            writer.join().unwrap().unwrap_or(newest)
        });
        refused(store.get("count"), StoreErrorCode::AdapterError);
        server.process.resume();
        server.wait_until_ready();
        newest = assert_whole(&site, &store, newest);
        assert!((acknowledged..=acknowledged + 1).contains(&newest));
    }
    assert!((2..=newest).all(|revision| heard.event().revision == revision));
}

/// The disk is a small tmpfs, in a namespace of the writer's own. It is reached from outside through `/proc`.
#[test]
fn a_full_disk_leaves_the_old_value_whole() {
    const PAGE: u64 = 4096;
    let site = Site::start(Backend::Directory);
    let (home, disk) = (site.home.path().to_str().unwrap(), site.file(""));
    fs::create_dir(&disk).unwrap();
    let script = r#"mount -t tmpfs -o size=1m disk "$0/config" && echo $$ > "$0/pid" && exec "$1""#;
    let program = &Language::Rust.default_command().unwrap()[0];
    let command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, home, program];
    let mut driver = Driver::new(Language::Rust, command.map(String::from).into(), REPLY_TIMEOUT);
    let mut call = |op, fields| driver.call(&request(op, fields)).expect("unshare must be able to mount a tmpfs");
    call("open", site.options.clone()).unwrap();
    let pid = fs::read_to_string(site.home.path().join("pid")).unwrap();
    let disk = format!("/proc/{}/root{}", pid.trim(), disk.display());

    let value = |count: u64| format!("{count} {}", "x".repeat(3 * PAGE as usize));
    call("register", json!({"id": "a", "name": "", "description": "", "schema": {"map": []}, "seed": value(1)}))
        .unwrap();
    let (mut newest, mut refusals) = (1, 0);
    // The room runs out at each step of a write in turn.
    for pages in 0..12 {
        let mut filler = fs::File::options().create(true).append(true).open(format!("{disk}filler")).unwrap();
        while filler.write_all(&[1; PAGE as usize]).is_ok() {}
        filler.set_len(filler.metadata().unwrap().len() - pages * PAGE).unwrap();
        match call("set", json!({"id": "a", "value": value(newest + 1)})) {
            Ok(_) => newest += 1,
            Err(error) => {
                assert_mentions(&error.printed, &["ADAPTER_ERROR", "No space left"]);
                refusals += 1;
            }
        }
        call("open", site.options.clone()).unwrap();
        assert_eq!(call("get", json!({"id": "a"})).unwrap(), value(newest));
        assert!(fs::read_to_string(format!("{disk}a.yaml")).unwrap().contains(&value(newest)));
        let history = call("history", json!({"id": "a"})).unwrap();
        assert!(
            history
                .as_array()
                .unwrap()
                .iter()
                .map(|change| change["value"].as_str().unwrap())
                .eq((1..=newest).map(value))
        );
    }
    assert!(refusals >= 8 && newest > 1, "{refusals} refusals");
}

#[test]
fn clients_go_on_when_one_of_two_servers_is_killed() {
    let site = Site::start(Backend::Etcd);
    let [mut first, second] = [(); 2].map(|()| Server::start(site.options["location"].as_str().unwrap(), 0));
    let balancer = Proxy::before(first.port.number);
    let client = |port| open(json!({"location": url(false, port), "token": first.token()})).unwrap();
    let (moving, staying) = (client(balancer.port), client(second.port.number));

    moving.register("http", http().seed(port(1))).unwrap();
    let heard = [&moving, &staying].map(|store| Heard::of(store, Some("http"), &[]));
    assert_eq!(staying.set_if("http", port(2), 1), Ok(2));
    refused(moving.set_if("http", port(0), 1), StoreErrorCode::Conflict);
    assert_eq!(moving.set_if("http", port(3), 2), Ok(3));
    assert_eq!(get(&staying, "http"), port(3));

    first.process.stop();
    staying.set("http", port(4)).unwrap();
    staying.set("http", port(5)).unwrap();
    balancer.lead_to(second.port.number);
    eventually("the other server", || moving.get("http").is_ok());
    assert_eq!(moving.set("http", port(6)), Ok(6));
    for heard in heard {
        (2..=6).for_each(|at| assert_eq!(heard.change(), json!(["updated", "http", at, port(at - 1), port(at)])));
    }
    assert_eq!(moving.history("http", true).unwrap(), site.open().history("http", true).unwrap());
}

#[test]
fn subscribers_go_on_after_etcd_restarts() {
    let mut site = Site::start(Backend::Etcd);
    let store = site.open();
    store.register("http", http().seed(port(1))).unwrap();
    let heard = Heard::of(&store, Some("http"), &[]);
    server_tests::Store::stop(site.etcd.as_mut().unwrap());
    refused(store.get("http"), StoreErrorCode::AdapterError);
    server_tests::Store::resume(site.etcd.as_mut().unwrap());
    store.set("http", port(2)).unwrap();
    assert_eq!(heard.change(), json!(["updated", "http", 2, port(1), port(2)]));
}

#[test]
fn a_history_that_goes_nowhere_is_an_error() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let store = Store::open(url(false, listener.local_addr().unwrap().port())).unwrap();
    // As a cache that ignores the query would answer.
    let first = json!({"revision": 1, "at": 1, "by": "a", "action": "set", "value": 1});
    let page = json!({"revisions": [first], "latest": 2, "schema": null});
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten().take(5) {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{page}").unwrap();
        }
    });
    assert_mentions(&refused(store.history("a", false), StoreErrorCode::AdapterError).message, &["out of order"]);
}
