//! Bearer tokens, and the signed assertions that are traded for them.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use dagstack_engine::source::{Credential, Failure, Outcome};
use ring::{
    rand::SystemRandom,
    signature::{RSA_PKCS1_SHA256, RsaKeyPair},
};
use rustls::pki_types::{PrivateKeyDer, pem::PemObject};
use serde_json::Value;

use super::{Client, Grant, Refusal};
use crate::net::{Http, Request, malformed};

const ASSERTION_SECONDS: u64 = 600;

pub type Token = Grant<Credential>;

pub fn is_spent(refusal: &Refusal) -> bool {
    refusal.status == 401
}

pub fn request_token(http: &Http, request: &Request) -> Outcome<Token> {
    token_in(&Client::send(http, request).map_err(Refusal::of_login)?.json()?, "access_token")
}

/// Azure writes its numbers as text in some replies, and gives the end in place of the lifetime in others.
pub fn token_in(reply: &Value, name: &str) -> Outcome<Token> {
    let after = |start: SystemTime, name: &str| {
        let seconds = reply[name].as_u64().or_else(|| reply[name].as_str()?.parse().ok())?;
        start.checked_add(Duration::from_secs(seconds))
    };
    let ends_at = after(UNIX_EPOCH, "expires_on").or_else(|| after(SystemTime::now(), "expires_in"));
    Ok(Grant { credentials: Credential::new(reply[name].as_str().ok_or_else(malformed)?), ends_at })
}

/// A JSON Web Token that is valid from now, signed with the RSA key in `pem`.
pub fn assertion(mut header: Value, mut claims: Value, pem: &str) -> Outcome<String> {
    let unusable =
        || Failure::Denied("the private key is not an unencrypted RSA key of 2048 to 4096 bits, in PEM".into());
    let key = match PrivateKeyDer::from_pem_slice(pem.as_bytes()) {
        Ok(PrivateKeyDer::Pkcs8(key)) => RsaKeyPair::from_pkcs8(key.secret_pkcs8_der()).ok(),
        Ok(PrivateKeyDer::Pkcs1(key)) => RsaKeyPair::from_der(key.secret_pkcs1_der()).ok(),
        _ => None,
    };
    let key = key.ok_or_else(unusable)?;
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    (header["alg"], header["typ"]) = ("RS256".into(), "JWT".into());
    (claims["iat"], claims["exp"]) = (now.into(), (now + ASSERTION_SECONDS).into());
    let signed = [header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let mut signature = vec![0; key.public().modulus_len()];
    key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature).map_err(|_| unusable())?;
    Ok(format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
}
