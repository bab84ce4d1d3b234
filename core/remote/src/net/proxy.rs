//! Chooses a request's proxy from the usual variables. A host that Go or curl would reach directly is reached directly.

use std::net::IpAddr;

use dagstack_engine::source::{Failure, Outcome};
use dagstack_values::Environment;
use ureq::{Proxy, ProxyProtocol};

use super::{Endpoint, variable};

pub(super) fn proxy_for(target: &Endpoint, environment: &dyn Environment) -> Outcome<Option<Proxy>> {
    let exceptions = ["no_proxy", "NO_PROXY"].map(|name| variable(environment, name).unwrap_or_default()).join(",");
    let mut exceptions = exceptions.split(|c: char| c == ',' || c.is_whitespace());
    if target.is_loopback() || exceptions.any(|exception| covers(exception, target)) {
        return Ok(None);
    }
    let names: &[&str] = match target.is_secure {
        true => &["https_proxy", "HTTPS_PROXY"],
        // A CGI server sets HTTP_PROXY from a request's `Proxy` header.
        false if variable(environment, "REQUEST_METHOD").is_some() => &["http_proxy"],
        false => &["http_proxy", "HTTP_PROXY"],
    };
    let first_set = |names: &[&'static str]| names.iter().find_map(|name| Some((*name, variable(environment, name)?)));
    match first_set(names) {
        Some((name, url)) => http_proxy(&url).map(Some).ok_or_else(|| {
            Failure::Refused(format!("the variable {name} is not the URL of an http:// or https:// proxy"))
        }),
        // ALL_PROXY often names a SOCKS proxy, which this client cannot use. That is ignored, as it is in Go.
        None => Ok(first_set(&["all_proxy", "ALL_PROXY"]).and_then(|(_, url)| http_proxy(&url))),
    }
}

fn http_proxy(url: &str) -> Option<Proxy> {
    Proxy::new(url.trim()).ok().filter(|proxy| matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https))
}

/// An entry of NO_PROXY is `*`, a network, or an address or a domain with an optional port. Matching uses no DNS.
fn covers(exception: &str, target: &Endpoint) -> bool {
    let address = target.host.parse::<IpAddr>().ok().map(|address| address.to_canonical());
    if let Some((network, bits)) = exception.split_once('/') {
        let (Some(network), Ok(bits)) = (ip_address(network), bits.parse()) else { return false };
        return address.is_some_and(|address| is_in_network(address, network, bits));
    }
    let host = match exception.rsplit_once(':').filter(|_| ip_address(exception).is_none()) {
        Some((host, port)) if port.parse() == Ok(target.port) => host,
        Some(_) => return false,
        None => exception,
    };
    if host == "*" {
        return true;
    }
    if address.is_some() {
        return address == ip_address(host);
    }
    let domain = host.strip_prefix("*.").unwrap_or(host).trim_matches('.').to_ascii_lowercase();
    let above = target.host.trim_end_matches('.').strip_suffix(&domain);
    !domain.is_empty() && above.is_some_and(|above| above.is_empty() || above.ends_with('.'))
}

fn ip_address(text: &str) -> Option<IpAddr> {
    let bare = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(text);
    bare.parse().ok().map(|address: IpAddr| address.to_canonical())
}

fn is_in_network(address: IpAddr, network: IpAddr, bits: u32) -> bool {
    let shared_bits = match (address, network) {
        (IpAddr::V4(address), IpAddr::V4(network)) => (address.to_bits() ^ network.to_bits()).leading_zeros(),
        (IpAddr::V6(address), IpAddr::V6(network)) => (address.to_bits() ^ network.to_bits()).leading_zeros(),
        _ => return false,
    };
    shared_bits >= bits
}

#[cfg(test)]
mod tests {
    use super::*;
    use dagstack_engine::source::Tls;

    /// The proxy's host, `direct`, or the error.
    fn route<const N: usize>(url: &str, variables: [(&str, &str); N]) -> String {
        let proxy = proxy_for(&Endpoint::parse(url, &Tls::default()).unwrap(), &variables);
        proxy.map_or_else(Failure::into_message, |proxy| proxy.map_or("direct".into(), |proxy| proxy.host().into()))
    }

    #[test]
    fn the_scheme_chooses_the_variable() {
        assert_eq!(route("http://a.test", [("HTTPS_PROXY", "secure:1")]), "direct");
        assert_eq!(route("https://a.test", [("HTTP_PROXY", "plain:1")]), "direct");
        let all = [("ALL_PROXY", "all:1"), ("HTTPS_PROXY", "secure:1"), ("HTTP_PROXY", "http://plain:1")];
        assert_eq!([route("http://a.test", all), route("https://a.test", all)], ["plain", "secure"]);
        assert_eq!(route("http://a.test", [("http_proxy", ""), ("ALL_PROXY", "all:1")]), "all");
        assert_eq!(route("http://a.test", [("http_proxy", "lower:1"), ("HTTP_PROXY", "upper:1")]), "lower");
        assert_eq!(route("http://a.test", [("HTTP_PROXY", "header:1"), ("REQUEST_METHOD", "GET")]), "direct");
        for url in
            ["http://localhost", "http://127.0.0.2", "https://[::1]", "http://127.1", "http://[::ffff:127.0.0.1]"]
        {
            assert_eq!(route(url, all), "direct");
        }
    }

    #[test]
    fn a_proxy_that_cannot_be_used_is_named_and_not_quoted() {
        for url in ["socks5://user:s3cret@proxy:1", "http://user:s3cret word@proxy"] {
            let error = route("https://a.test", [("HTTPS_PROXY", url)]);
            assert!(error.contains("HTTPS_PROXY") && !error.contains("s3cret"), "{error}");
            assert_eq!(route("https://a.test", [("ALL_PROXY", url)]), "direct");
        }
    }

    #[test]
    fn exceptions_cover_subdomains_networks_and_ports() {
        for (exceptions, covered, others) in [
            ("corp.test", "corp.test a.b.corp.test CORP.test.", "acorp.test corp.test.org test"),
            (".Corp.test", "corp.test a.corp.test", "acorp.test"),
            ("*.corp.test", "a.corp.test", "acorp.test"),
            ("a.test, b.test c.test,,", "a.test b.test c.test", "d.test"),
            ("a.test:8200", "a.test:8200 b.a.test:8200", "a.test a.test:8201"),
            ("a.test:80", "a.test", "a.test:81"),
            ("10.0.0.0/8,192.0.2.7/32", "10.9.8.7 192.0.2.7 [::ffff:10.0.0.1]", "11.0.0.0 192.0.2.6 10.test"),
            ("192.0.2.7,2.8", "192.0.2.7:1", "192.0.2.70 192.0.2.8"),
            ("fd00::/8,2001:db8::1", "[fd12::1] [2001:db8:0::1]:1", "[fe00::1] [2001:db8::2] 253.0.0.1"),
            ("[2001:db8::1]:81,[2001:db8::2]", "[2001:db8::1]:81 [2001:db8::2]", "[2001:db8::1]"),
            ("0.0.0.0/0", "192.0.2.7", "a.test"),
            ("10.0.0.0/33,10.0.0.0/x,.", "", "10.0.0.0 a.test"),
            ("a.test,*", "b.test 192.0.2.7", ""),
        ] {
            for name in ["NO_PROXY", "no_proxy"] {
                let route = |host| route(&format!("http://{host}"), [("HTTP_PROXY", "proxy:1"), (name, exceptions)]);
                covered.split_whitespace().for_each(|host| assert_eq!(route(host), "direct", "{exceptions} {host}"));
                others.split_whitespace().for_each(|host| assert_eq!(route(host), "proxy", "{exceptions} {host}"));
            }
        }
    }
}
