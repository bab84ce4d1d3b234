//! Many processes, in all four languages, on one etcd cluster.

use std::{
    fs,
    sync::{
        Barrier,
        atomic::{AtomicU32, Ordering::SeqCst},
    },
    thread,
    time::Instant,
};

use serde_json::{Value, json};
use server_tests::{Language, Mode, PATIENCE, Program, Proxy, Store, etcd::Etcd, eventually, http::url, with};
use tempfile::TempDir;

fn fleet(size: usize) -> Vec<Program> {
    Language::ALL.into_iter().cycle().take(size).map(Program::start).collect()
}

fn file(folder: &TempDir, name: &str, text: &str) -> Value {
    let path = folder.path().join(name);
    fs::write(&path, text).unwrap();
    json!({"kind": "yaml", "path": path})
}

fn is_healthy(program: &mut Program, source: usize) -> bool {
    program.call(json!({"op": "status"}))[source]["healthy"] == true
}

#[test]
fn twenty_clients_see_whole_transactions_through_faults() {
    let (mut etcd, folder) = (Etcd::cluster(3, Mode::Open, &[]), TempDir::new().unwrap());
    let written = AtomicU32::new(0);
    let write = |etcd: &Etcd| {
        let n = written.fetch_add(1, SeqCst) + 1;
        etcd.commit([("/app/server/host", Some(format!("h{n}"))), ("/app/server/port", Some(n.to_string()))])
    };
    let write_some = |etcd: &Etcd| (0..30).map(|_| write(etcd)).max().unwrap();
    write(&etcd);

    let proxies: Vec<Proxy> = etcd.members.iter().map(|member| Proxy::before(member.port.number)).collect();
    let base = file(&folder, "base.yaml", "server: {host: empty, port: 65535}");
    let mut clients = fleet(20);
    for (at, client) in clients.iter_mut().enumerate() {
        let proxied = proxies.iter().map(|proxy| url(false, proxy.port)).collect();
        let endpoints = if at < Language::ALL.len() { proxied } else { etcd.endpoints() };
        client.load(json!({"sources": [base, with(etcd.direct(), json!({"endpoints": endpoints}))]}));
        client.call(json!({"op": "on_section_change", "name": "s", "path": "server", "schema": "server"}));
    }
    write_some(&etcd);

    // The leader dies while the writer is at work.
    let leader = etcd.leader();
    thread::scope(|scope| {
        let before = written.load(SeqCst);
        scope.spawn(|| (0..3).for_each(|_| _ = write_some(&etcd)));
        eventually("the writer to be under way", || written.load(SeqCst) > before + 5);
        etcd.members[leader].process.signal("KILL");
    });
    etcd.members[leader].process.stop();

    // One client of each language is cut off, and the history that it missed is compacted.
    proxies.iter().for_each(Proxy::cut);
    etcd.compact(write_some(&etcd));
    clients[..Language::ALL.len()].iter_mut().for_each(|client| eventually("an outage", || !is_healthy(client, 1)));
    etcd.members[leader].process.resume();
    etcd.compact(write_some(&etcd));
    proxies.iter().for_each(Proxy::forward);
    write_some(&etcd);

    let field = |event: &Value, name: &str| {
        event["new"]["map"].as_array().unwrap().iter().find(|pair| pair[0] == name).unwrap()[1].clone()
    };
    let last = format!("h{}", written.load(SeqCst));
    for client in &mut clients {
        eventually("the final state", || field(client.events("s", 1).last().unwrap(), "host") == last);
        eventually("health", || is_healthy(client, 1));
        let mut ports = Vec::new();
        for event in client.events("s", 1) {
            let port: u32 = field(&event, "port")["int"].as_str().unwrap().parse().unwrap();
            assert_eq!(field(&event, "host"), format!("h{port}"));
            ports.push(port);
        }
        assert!(ports.is_sorted(), "{ports:?}");
    }
}

#[test]
fn ten_processes_that_start_at_once_agree_on_a_frozen_key() {
    let (etcd, folder) = (Etcd::start(Mode::Open), TempDir::new().unwrap());
    let mut programs = fleet(10);
    for round in 0..5 {
        let source =
            with(etcd.direct(), json!({"prefix": format!("/r{round}"), "persist_frozen": true, "timeout": 30}));
        let gate = Barrier::new(programs.len());
        thread::scope(|scope| {
            for (n, program) in programs.iter_mut().enumerate() {
                let own = file(&folder, &format!("{n}.yaml"), &format!("{{shards: {n}, cluster: c{n}}}"));
                let (request, gate) = (json!({"sources": [own, source], "frozen": ["shards", "cluster"]}), &gate);
                scope.spawn(move || {
                    gate.wait();
                    program.load(request);
                });
            }
        });
        let cluster = etcd.get(&format!("/r{round}/cluster")).unwrap();
        for program in &mut programs {
            assert_eq!(program.string("cluster"), cluster);
            assert_eq!(program.call(json!({"op": "get", "path": "shards"})), json!({"int": cluster[1..]}));
        }
    }
}

#[test]
fn one_put_kills_a_flag_everywhere_while_another_file_is_invalid() {
    let (mut etcd, folder) = (Etcd::start(Mode::Open), TempDir::new().unwrap());
    let flags = file(&folder, "flags.yaml", "flags: {checkout: {percentage: 100}}");
    let sources = json!([flags, file(&folder, "other.yaml", "port: 1"), etcd.direct()]);
    let evaluate = json!({"op": "evaluate", "from": "f", "key": "checkout", "customer_id": "c-1"});
    let mut programs = fleet(4);
    for program in &mut programs {
        program.load(json!({"sources": sources}));
        program.call(json!({"op": "flags", "name": "f"}));
        assert_eq!(program.call(evaluate.clone())["value"], true);
    }
    file(&folder, "other.yaml", "port: [");
    programs.iter_mut().for_each(|program| eventually("the file to be rejected", || !is_healthy(program, 1)));

    for killed in [true, false].repeat(5) {
        let began = Instant::now();
        etcd.put("flags/checkout/killed", &killed.to_string());
        for program in &mut programs {
            while program.call(evaluate.clone())["value"] == killed {
                assert!(began.elapsed() < PATIENCE, "the flag did not change");
            }
            assert_eq!(program.call(evaluate.clone())["reason"] == "kill_switch", killed);
        }
        println!("killed={killed} in all four after {:?}", began.elapsed());
    }
    assert!(programs.iter_mut().all(|program| !is_healthy(program, 1)));
}

#[test]
fn each_language_warns_that_it_starts_from_the_cache() {
    let (mut etcd, folder) = (Etcd::start(Mode::Open), TempDir::new().unwrap());
    etcd.put("name", "cached");
    let request = json!({"sources": [with(etcd.direct(), json!({"cache": folder.path().join("cache")}))]});
    let mut programs = fleet(4);
    programs[0].load(request.clone());
    etcd.stop();
    for program in &mut programs {
        let warnings = program.load(request.clone());
        assert!(warnings[0].as_str().unwrap().contains("is used until it answers"), "{warnings}");
        assert_eq!(program.string("name"), "cached");
    }
}
