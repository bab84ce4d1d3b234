//! The variables that Kubernetes gives a pod for each service in its namespace. For a service named `app` they include
//! `APP_PORT=tcp://10.0.0.7:80`, which is no setting, though it has the prefix `APP_`.

use std::{
    collections::BTreeMap,
    net::{IpAddr, SocketAddr},
};

const PROTOCOLS: [&str; 3] = ["tcp", "udp", "sctp"];

/// The ports of each service, by the start of its variables' names.
pub(super) struct ServiceLinks(foldhash::HashMap<String, Vec<Port>>);

#[derive(PartialEq)]
struct Port {
    protocol: &'static str,
    address: SocketAddr,
}

impl Port {
    fn of_url(url: &str) -> Option<Port> {
        let (scheme, address) = url.split_once("://")?;
        Some(Port { protocol: PROTOCOLS.into_iter().find(|known| *known == scheme)?, address: address.parse().ok()? })
    }

    /// As in `_PORT_80_TCP`.
    fn suffix(&self) -> String {
        format!("_PORT_{}_{}", self.address.port(), self.protocol.to_ascii_uppercase())
    }

    fn has_host(&self, text: &str) -> bool {
        text.parse::<IpAddr>() == Ok(self.address.ip())
    }

    /// Whether Kubernetes would give this value to the variable that ends in `suffix`.
    fn gives(&self, suffix: &str, value: &str) -> bool {
        let is_url = || Port::of_url(value).as_ref() == Some(self);
        let is_number = || value.parse() == Ok(self.address.port());
        match (suffix, suffix.strip_prefix(&self.suffix())) {
            ("_PORT", _) | (_, Some("")) => is_url(),
            ("_SERVICE_HOST", _) | (_, Some("_ADDR")) => self.has_host(value),
            ("_SERVICE_PORT", _) | (_, Some("_PORT")) => is_number(),
            (_, Some("_PROTO")) => value == self.protocol,
            _ => suffix.starts_with("_SERVICE_PORT_") && is_number(),
        }
    }
}

impl ServiceLinks {
    /// A port's URL shows a service if its name repeats the port, or if the service's host repeats the address.
    pub fn among(variables: &BTreeMap<String, Vec<u8>>) -> ServiceLinks {
        let text = |name: &str| str::from_utf8(variables.get(name)?).ok();
        let mut services = foldhash::HashMap::<String, Vec<Port>>::default();
        for (name, port) in variables.keys().filter_map(|name| Some((name, Port::of_url(text(name)?)?))) {
            let has_host =
                |service: &&str| text(&format!("{service}_SERVICE_HOST")).is_some_and(|host| port.has_host(host));
            if let Some(service) = name.strip_suffix(&port.suffix()).or(name.strip_suffix("_PORT").filter(has_host)) {
                services.entry(service.into()).or_default().push(port);
            }
        }
        ServiceLinks(services)
    }

    /// The value counts too, because a pod's own `APP_PORT=8080` takes the place of the service's.
    pub fn has(&self, name: &str, value: &str) -> bool {
        name.match_indices('_').any(|(at, _)| {
            let (service, suffix) = name.split_at(at);
            self.0.get(service).is_some_and(|ports| ports.iter().any(|port| port.gives(suffix, value)))
        })
    }
}
