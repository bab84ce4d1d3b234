//! A cloud's secret source, as a command line names it.

use dagstack_engine::source::{SecretBackend, invalid};
use dagstack_values::{Environment, Result};
use serde_json::json;

use crate::{
    aws::{AwsParameterSecretSource, AwsSecretSource},
    azure::AzureSecretSource,
    gcp::GcpSecretSource,
    url::SourceUrl,
};

/// The source that `scheme[#name=value&…]` describes, with credentials as these variables lead to them.
pub fn named_secret_source(text: &str, environment: &dyn Environment) -> Result<SecretBackend> {
    let (scheme, options) = text.split_once('#').unwrap_or((text, ""));
    let options = format!("#{options}");
    let url = SourceUrl::parse(&options, environment)?;
    match scheme {
        "aws" => url.finish::<AwsSecretSource>(json!({}))?.backend(environment),
        "awsssm" => url.finish::<AwsParameterSecretSource>(json!({}))?.backend(environment),
        "azure" => url.finish::<AzureSecretSource>(json!({}))?.backend(environment),
        "gcp" => url.finish::<GcpSecretSource>(json!({}))?.backend(environment),
        _ => Err(invalid("a secret source is aws, awsssm, gcp or azure, and its options follow '#'")),
    }
}
