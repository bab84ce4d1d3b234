//! A remote source written as one URL, as on a command line. Each client says what the parts mean for it.

use dagstack_engine::source::{SourceSpec, invalid};
use dagstack_values::{Environment, Result, SignedDuration};
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub(crate) const QUERY_ADVICE: &str = "options follow '#', and a '?' in a name or a password is written %3F";

/// How a URL names a kind of source. The defaults are for a kind that has no URL.
pub trait FromUrl {
    /// The schemes that an error offers.
    const SCHEMES: &[&str] = &[];
    /// Other schemes that mean the same.
    const ALIASES: &[&str] = &[];

    fn from_url(_: SourceUrl<'_>) -> Result<SourceSpec> {
        Err(invalid("this kind of source has no URL"))
    }
}

/// `scheme[+transport]://authority/path?query#options`, and the variables that complete it.
pub struct SourceUrl<'a> {
    /// All that precedes `#`.
    pub location: &'a str,
    pub scheme: &'a str,
    /// The transport as the start of a URL, such as `https://`, or empty.
    pub transport: String,
    pub authority: &'a str,
    /// The decoded path, with its first `/`.
    pub path: String,
    pub query: &'a str,
    pub options: Map<String, Value>,
    pub environment: &'a dyn Environment,
}

impl<'a> SourceUrl<'a> {
    pub fn parse(url: &'a str, environment: &'a dyn Environment) -> Result<Self> {
        let (location, fragment) = url.split_once('#').unwrap_or((url, ""));
        let (scheme, rest) = location.split_once(':').unwrap_or_default();
        let transport = scheme.split_once('+').map(|(_, transport)| format!("{transport}://")).unwrap_or_default();
        let rest = rest.strip_prefix("//").unwrap_or(rest);
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (path, options) = (decode(path), Map::new());
        let mut url = SourceUrl { location, scheme, transport, authority, path, query, options, environment };
        for option in fragment.split('&').filter(|option| !option.is_empty()) {
            // Anything else may be the rest of a password with `#` in it, which no error may quote.
            let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
            let named = option.split_once('=').filter(|(name, _)| is_name(name));
            let (name, text) = named.ok_or_else(|| invalid("an option after '#' is written name=value"))?;
            url.add(name, text)?;
        }
        ["timeout", "poll_interval"].into_iter().try_for_each(|name| url.time(name))?;
        ["interpolate", "insecure"].into_iter().try_for_each(|name| url.switch(name))?;
        Ok(url)
    }

    /// Adds an option from its encoded text.
    pub fn add(&mut self, name: &str, text: &str) -> Result<()> {
        match self.options.insert(name.into(), decode(text).into()) {
            Some(_) => Err(invalid(format!("the URL gives the option {name} twice"))),
            None => Ok(()),
        }
    }

    /// Reads the option `name`, if it is given, as true or false.
    pub fn switch(&mut self, name: &str) -> Result<()> {
        self.convert(name, "true or false", |text| text.parse::<bool>().ok())
    }

    /// Reads the option `name`, if it is given, as a time with a unit.
    pub fn time(&mut self, name: &str) -> Result<()> {
        self.convert(name, "a time such as 2s", |text| Some(SignedDuration::parse(text)?.to_std()?.as_secs_f64()))
    }

    fn convert<T: Into<Value>>(&mut self, name: &str, expected: &str, parse: fn(&str) -> Option<T>) -> Result<()> {
        if let Some(value) = self.options.get_mut(name) {
            let parsed = value.as_str().and_then(parse);
            *value = parsed.ok_or_else(|| invalid(format!("the option {name} takes {expected}")))?.into();
        }
        Ok(())
    }

    /// Gives an option that the URL leaves out.
    pub fn default(&mut self, name: &str, value: Option<String>) {
        if let Some(value) = value {
            self.options.entry(name).or_insert(value.into());
        }
    }

    /// Takes the certificates that the URL leaves out from the variables.
    #[cfg(feature = "_tls")]
    pub fn default_tls(&mut self, variables: &super::net::TlsVariables) {
        let dagstack_engine::source::Tls { ca_file, cert_file, key_file, server_name, .. } =
            variables.tls(self.environment);
        self.default("server_name", server_name);
        for (name, path) in [("ca_file", ca_file), ("cert_file", cert_file), ("key_file", key_file)] {
            self.default(name, path.map(|path| path.to_string_lossy().into()));
        }
    }

    pub fn refuse_query(&self) -> Result<()> {
        match self.query {
            "" => Ok(()),
            _ => Err(invalid(format!("{}:// takes no query; {QUERY_ADVICE}", self.scheme))),
        }
    }

    /// The source, from the options that the URL's parts stand for and those that follow `#`.
    pub fn finish<T: DeserializeOwned>(mut self, mut named: Value) -> Result<T> {
        let names = ["ca_file", "ca_pem", "cert_file", "key_file", "server_name", "insecure"];
        named["tls"] =
            names.into_iter().filter_map(|name| self.options.remove_entry(name)).collect::<Map<_, _>>().into();
        for (name, value) in self.options {
            if named.get(&name).is_some_and(|given| given != "" && given != "/") {
                return Err(invalid(format!("the option {name} would replace a part of the URL")));
            }
            named[name] = value;
        }
        serde_json::from_value(named)
            .map_err(|error| invalid(format!("the source's options, after '#', are wrong: {error}")))
    }
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
