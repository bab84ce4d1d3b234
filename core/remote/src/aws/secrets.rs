//! The `aws` and `awsssm` schemes.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use dagstack_engine::source::{Backend, Contents, Stored};
use dagstack_values::secret::{Address, Miss, cloud};
use serde::Deserialize;
use serde_json::json;

use super::{api::Api, settings::Service};
use crate::{cloud::contents_of, net::malformed};

pub const SECRETS_MANAGER: Service = Service { name: "secretsmanager", id: "secrets_manager" };
pub const PARAMETER_STORE: Service = Service { name: "ssm", id: "ssm" };

pub struct Secrets {
    pub api: Api,
    pub poll_interval: Duration,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct SecretValue {
    version_id: Option<String>,
    secret_string: Option<String>,
    secret_binary: Option<String>,
}

impl Backend for Secrets {
    fn scheme(&self) -> &'static str {
        "aws"
    }

    fn id(&self) -> String {
        self.api.id(self.scheme())
    }

    fn poll_interval(&self) -> Option<Duration> {
        Some(self.poll_interval)
    }

    fn read(&self, address: &Address) -> Result<Stored, Miss> {
        let mut body = json!({"SecretId": address.path});
        if let Some((name, value)) = cloud::selector(address)? {
            body[if name == "stage" { "VersionStage" } else { "VersionId" }] = value.into();
        }
        let reply = self.api.call(None, "secretsmanager.GetSecretValue", &address.path, &body);
        let secret: SecretValue = reply.map_err(|refusal| match refusal.code.as_str() {
            "ResourceNotFoundException" => Miss::Absent(format!("Secrets Manager has no {}", cloud::named(address))),
            // The first is a secret whose deletion is pending. It can be restored, so no default stands in.
            "InvalidRequestException" | "InvalidParameterException" | "ValidationException" => {
                Miss::misused(refusal.failure.into_message())
            }
            _ => refusal.failure.into(),
        })?;
        let binary = || BASE64_STANDARD.decode(secret.secret_binary?).ok();
        let bytes = secret.secret_string.map(String::into_bytes).or_else(binary).ok_or_else(malformed)?;
        Ok(Stored { contents: contents_of(bytes)?, version: secret.version_id, expires_at: None })
    }
}

pub struct Parameters {
    pub api: Api,
    pub poll_interval: Duration,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Found {
    parameter: Parameter,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Parameter {
    pub name: String,
    pub r#type: String,
    pub value: String,
    pub version: Option<u64>,
}

impl Backend for Parameters {
    fn scheme(&self) -> &'static str {
        "awsssm"
    }

    fn id(&self) -> String {
        self.api.id(self.scheme())
    }

    fn poll_interval(&self) -> Option<Duration> {
        Some(self.poll_interval)
    }

    fn read(&self, address: &Address) -> Result<Stored, Miss> {
        let path = &address.path;
        // A name with levels always starts with a slash.
        let lead = if path.contains('/') && !path.starts_with('/') && !path.starts_with("arn:") { "/" } else { "" };
        let selector = cloud::selector(address)?.map(|(_, value)| format!(":{value}")).unwrap_or_default();
        let body = json!({"Name": format!("{lead}{path}{selector}"), "WithDecryption": true});
        let reply = self.api.call(None, "AmazonSSM.GetParameter", path, &body);
        let Found { parameter } = reply.map_err(|refusal| match refusal.code.as_str() {
            "ParameterNotFound" | "ParameterVersionNotFound" => {
                Miss::Absent(format!("Parameter Store has no {}", cloud::named(address)))
            }
            "ValidationException" => Miss::misused(refusal.failure.into_message()),
            _ => refusal.failure.into(),
        })?;
        let version = parameter.version.map(|number| number.to_string());
        Ok(Stored { contents: Contents::Json(parameter.value.into()), version, expires_at: None })
    }
}
