//! Which requests go to a proxy. The variables are the process's, so each set of them gets a process of its own.

use std::{env, process::Command};

use dagstack_config::{Config, HttpSource, VaultAuth, VaultSource};
use server_tests::{Proxy, output};

/// It leads to this machine, but unlike a loopback address it is not always exempt from proxies.
const HOST: &str = "0.0.0.0";

fn send_tokens(address: &str) {
    let vault = VaultSource::new(address, VaultAuth::token("vault-token")).backend().unwrap();
    vault.resolve("secret/app#password").expect_err("the mock refuses");
    Config::builder().source(HttpSource::new(address).token("http-token")).load().expect_err("the mock refuses");
}

#[test]
fn a_token_goes_only_to_the_proxy_for_its_scheme() {
    if let Ok(address) = env::var("SERVER_ADDRESS") {
        return send_tokens(&address);
    }
    for (name, exceptions, is_proxied) in [
        ("HTTPS_PROXY", "", false),
        ("HTTP_PROXY", "a.test, 0.0.0.0/8", false),
        ("HTTP_PROXY", "a.test", true),
        ("ALL_PROXY", "", true),
    ] {
        let (server, proxy) = (Proxy::before(0), Proxy::before(0));
        for mock in [&server, &proxy] {
            mock.answer("HTTP/1.1 403 Forbidden\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
        }
        let mut client = Command::new(env::current_exe().unwrap());
        client.args(["--exact", "a_token_goes_only_to_the_proxy_for_its_scheme"]);
        client.env_clear().env(name, format!("http://127.0.0.1:{}", proxy.port)).env("NO_PROXY", exceptions);
        output(client.env("SERVER_ADDRESS", format!("http://{HOST}:{}", server.port)));
        let (used, spared) = if is_proxied { (proxy, server) } else { (server, proxy) };
        assert!(used.connections() >= 2, "{name} {exceptions}");
        assert_eq!(spared.connections(), 0, "{name} {exceptions}");
    }
}

#[test]
fn a_proxy_that_refuses_is_named() {
    if let Ok(address) = env::var("SERVER_ADDRESS") {
        return println!("{}", Config::builder().source(HttpSource::new(address)).load().unwrap_err());
    }
    let (proxy, closed) = (Proxy::before(0), server_tests::Port::free());
    proxy.answer("HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n");
    for (port, says) in [(proxy.port, " answered 407 to CONNECT"), (closed.number, ": cannot reach")] {
        let mut client = Command::new(env::current_exe().unwrap());
        client.args(["--exact", "a_proxy_that_refuses_is_named", "--nocapture"]).env_clear();
        client.env("HTTPS_PROXY", format!("http://user:canary@127.0.0.1:{port}"));
        let printed = output(client.env("SERVER_ADDRESS", format!("https://{HOST}:{closed}")));
        assert!(
            printed.contains(&format!("the proxy 127.0.0.1:{port}{says}")) && !printed.contains("canary"),
            "{printed}"
        );
    }
}
