//! Decrypts a data key.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use dagstack_engine::source::{Failure, Outcome};
use dagstack_values::Environment;
use serde_json::{Value, json};

use super::{
    api::Api,
    settings::{Access, Service},
};
use crate::{cloud::TIMEOUT, net::malformed};

const KMS: Service = Service { name: "kms", id: "kms" };

/// A key of KMS, and how to reach it.
#[derive(Default)]
pub struct Key {
    pub arn: String,
    /// A role to assume first.
    pub role: Option<String>,
    pub profile: Option<String>,
    pub context: BTreeMap<String, String>,
}

/// It blocks, and finds credentials as the AWS sources do.
pub fn decrypt(key: &Key, ciphertext: &[u8], environment: &dyn Environment) -> Outcome<Vec<u8>> {
    let [role, profile] = [&key.role, &key.profile].map(|name| name.clone().filter(|name| !name.is_empty()));
    let region = key.arn.split(':').nth(3).map(String::from);
    let access = Access { region, role, profile, timeout: TIMEOUT, ..Access::default() };
    let api = Api::new(KMS, access, None, environment).map_err(|error| Failure::Refused(error.details().into()))?;
    let mut body = json!({"KeyId": key.arn, "CiphertextBlob": BASE64_STANDARD.encode(ciphertext)});
    if !key.context.is_empty() {
        body["EncryptionContext"] = json!(key.context);
    }
    let reply: Value = api.call(None, "TrentService.Decrypt", &key.arn, &body).map_err(|refusal| refusal.failure)?;
    reply["Plaintext"].as_str().and_then(|text| BASE64_STANDARD.decode(text).ok()).ok_or_else(malformed)
}
