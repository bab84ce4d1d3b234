//! Finds credentials in the order of `DefaultAzureCredential`.

use std::{
    path::PathBuf,
    time::{Duration, SystemTime},
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use dagstack_engine::source::{Credential, Failure, Outcome};
use ring::{
    digest::{SHA1_FOR_LEGACY_USE_ONLY, digest},
    rand::{self, SystemRandom},
};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde_json::json;

use super::{AzureCloud, managed};
use crate::{
    cloud::{
        Chain, Client, Grant, Variables, during, hex, is_label,
        oauth::{self, Token},
        program, read_named, secure_address,
    },
    net::Request,
};

pub const VARIABLES: &str = "AZURE_TENANT_ID AZURE_CLIENT_ID AZURE_CLIENT_SECRET AZURE_CLIENT_CERTIFICATE_PATH \
    AZURE_CLIENT_SEND_CERTIFICATE_CHAIN AZURE_PASSWORD AZURE_FEDERATED_TOKEN_FILE AZURE_AUTHORITY_HOST \
    AZURE_TOKEN_CREDENTIALS AZURE_CONFIG_DIR AZURE_POD_IDENTITY_AUTHORITY_HOST IDENTITY_ENDPOINT IDENTITY_HEADER \
    IDENTITY_SERVER_THUMBPRINT MSI_ENDPOINT";
const CERTIFICATE: &str = "AZURE_CLIENT_CERTIFICATE_PATH";
const FEDERATED_TOKEN: &str = "AZURE_FEDERATED_TOKEN_FILE";
/// An older `az` gives a token's end only in local time. It hands out none with less than five minutes left.
const CLI_TOKEN_LIFETIME: Duration = Duration::from_secs(240);

pub struct Credentials {
    pub token: Option<Credential>,
    pub cloud: &'static AzureCloud,
    pub variables: Variables,
    pub client: Client,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Token,
    Variables,
    Workload,
    Managed,
    Cli,
}

impl Chain for Credentials {
    type Credentials = Credential;
    type Place = Place;

    fn find(&self) -> Outcome<(Place, Token)> {
        let has = |names: &[&str]| names.iter().any(|name| self.variables.get(name).is_some());
        let mut lacks = Vec::new();
        for &place in self.places()? {
            match place {
                Place::Variables if !has(&["AZURE_CLIENT_SECRET", CERTIFICATE, "AZURE_PASSWORD"]) => {
                    lacks.push("AZURE_CLIENT_SECRET is not set".into());
                }
                Place::Workload if !has(&[FEDERATED_TOKEN]) => lacks.push(format!("{FEDERATED_TOKEN} is not set")),
                Place::Managed => match managed::token(self, true)? {
                    Some(token) => return Ok((place, token)),
                    None => lacks.push("there is no managed identity".into()),
                },
                Place::Cli if !self.has_cli() => lacks.push("az is not on PATH".into()),
                _ => return Ok((place, self.ask(place)?)),
            }
        }
        Err(Failure::Denied(format!("no Azure credentials were found: {}", lacks.join(", "))))
    }

    fn ask(&self, place: Place) -> Outcome<Token> {
        match place {
            Place::Token => Ok(Grant { credentials: self.token.clone().unwrap_or_default(), ends_at: None }),
            Place::Variables | Place::Workload => {
                self.log_in(place).map_err(|failure| during("the Azure login", failure))
            }
            Place::Managed => {
                managed::token(self, false)?.ok_or_else(|| Failure::Denied("the identity has gone".into()))
            }
            Place::Cli => self.ask_cli().map_err(|failure| during("az gave no token; try `az login`", failure)),
        }
    }
}

/// Where `az` runs. Windows looks for a program in the working directory first, and that may be anybody's checkout.
fn system_folder() -> PathBuf {
    if cfg!(windows) { std::env::var_os("SYSTEMROOT").unwrap_or(r"C:\Windows".into()).into() } else { "/".into() }
}

impl Credentials {
    pub fn resource(&self) -> String {
        format!("https://{}", self.cloud.vault_domain)
    }

    fn places(&self) -> Outcome<&'static [Place]> {
        let chosen = self.variables.get("AZURE_TOKEN_CREDENTIALS").map(|name| name.trim().to_ascii_lowercase());
        Ok(match chosen.as_deref() {
            _ if self.token.is_some() => &[Place::Token],
            None => &[Place::Variables, Place::Workload, Place::Managed, Place::Cli],
            Some("prod") => &[Place::Variables, Place::Workload, Place::Managed],
            Some("dev" | "azureclicredential") => &[Place::Cli],
            Some("environmentcredential") => &[Place::Variables],
            Some("workloadidentitycredential") => &[Place::Workload],
            Some("managedidentitycredential") => &[Place::Managed],
            Some(_) => {
                return Err(Failure::Denied("AZURE_TOKEN_CREDENTIALS names a kind that is not supported".into()));
            }
        })
    }

    fn require(&self, name: &str) -> Outcome<&str> {
        self.variables.get(name).ok_or_else(|| Failure::Denied(format!("the variable {name} is not set")))
    }

    /// It goes into a URL and into a command line.
    fn tenant(&self) -> Outcome<&str> {
        let tenant = Some(self.require("AZURE_TENANT_ID")?).filter(|tenant| tenant.split('.').all(is_label));
        tenant.ok_or_else(|| Failure::Denied("AZURE_TENANT_ID has only letters, digits, '-' and '.'".into()))
    }

    fn log_in(&self, place: Place) -> Outcome<Token> {
        let authority = self.variables.get("AZURE_AUTHORITY_HOST").unwrap_or(self.cloud.authority);
        let path = format!("/{}/oauth2/v2.0/token", self.tenant()?);
        let endpoint = secure_address(authority, "AZURE_AUTHORITY_HOST")?.at(&path, "");
        let (client_id, scope) = (self.require("AZURE_CLIENT_ID")?, format!("{}/.default", self.resource()));
        let mut fields = vec![("grant_type", "client_credentials"), ("client_id", client_id), ("scope", &scope)];
        let (name, proof) = match (self.variables.get("AZURE_CLIENT_SECRET"), self.variables.get(CERTIFICATE)) {
            _ if place == Place::Workload => {
                ("client_assertion", read_named(self.require(FEDERATED_TOKEN)?, FEDERATED_TOKEN)?)
            }
            (Some(secret), _) => ("client_secret", secret.into()),
            (None, Some(path)) => ("client_assertion", self.certificate_assertion(path, client_id, &endpoint.url())?),
            (None, None) => return Err(Failure::Denied("AZURE_USERNAME and AZURE_PASSWORD are not supported".into())),
        };
        if name == "client_assertion" {
            fields.push(("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"));
        }
        let http = self.client.pool(&endpoint)?;
        oauth::request_token(&http, &Request::form(endpoint, &fields, &[(name, proof.trim())], self.client.timeout))
    }

    fn certificate_assertion(&self, path: &str, client_id: &str, audience: &str) -> Outcome<String> {
        let advice = "; it must hold a certificate and its key in PEM, as PKCS #12 is not supported";
        let unusable = |why: String| Failure::Denied(why + advice);
        let pem = read_named(path, CERTIFICATE).map_err(|failure| unusable(failure.into_message()))?;
        let chain: Vec<_> = CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect();
        let own = chain.first().ok_or_else(|| unusable(format!("the file of {CERTIFICATE} has no certificate")))?;
        let mut header = json!({"x5t": BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, own))});
        let sends_chain = "AZURE_CLIENT_SEND_CERTIFICATE_CHAIN";
        if self.variables.is_true(sends_chain) || self.variables.get(sends_chain) == Some("1") {
            header["x5c"] = chain.iter().map(|der| base64::prelude::BASE64_STANDARD.encode(der)).collect();
        }
        // The system's generator gives a forked child numbers of its own.
        let id = rand::generate::<[u8; 16]>(&SystemRandom::new());
        let id = hex(&id.map_err(|_| Failure::Refused("the system gave no random bytes".into()))?.expose());
        oauth::assertion(header, json!({"aud": audience, "iss": client_id, "sub": client_id, "jti": id}), &pem)
    }

    fn has_cli(&self) -> bool {
        let mut folders = std::env::split_paths(self.variables.get("PATH").unwrap_or_default());
        folders.any(|folder| folder.is_absolute() && folder.join(if cfg!(windows) { "az.cmd" } else { "az" }).is_file())
    }

    fn ask_cli(&self) -> Outcome<Token> {
        let mut line = format!("az account get-access-token --output json --resource {}", self.resource());
        if self.variables.get("AZURE_TENANT_ID").is_some() {
            line += &format!(" --tenant {}", self.tenant()?);
        }
        let output = program::output_of(&line, Some(&system_folder()), &self.variables)?;
        let printed = serde_json::from_slice(&output).unwrap_or_default();
        let token = oauth::token_in(&printed, "accessToken")?;
        Ok(Grant { ends_at: token.ends_at.or(Some(SystemTime::now() + CLI_TOKEN_LIFETIME)), ..token })
    }
}
