//! Reads the certificates that [`Tls`] names.

use std::{path::Path, sync::Arc};

use dagstack_engine::source::{Failure, Outcome, Tls};
use rustls::{
    AlertDescription, CertificateError, ClientConfig, Error,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
};
use x509_cert::der::{Decode, Encode};

pub(crate) use super::verifier::Check;
use super::verifier::Verifier;

/// A certificate with its key.
#[derive(Clone)]
pub struct Identity(Arc<CertifiedKey>);

/// PEM text, and what to call it in an error.
pub(crate) struct Pem {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Pem {
    pub fn read(path: &Path) -> Outcome<Pem> {
        let name = path.display().to_string();
        let bytes = std::fs::read(path).map_err(|error| Failure::Refused(format!("cannot read {name}: {error}")))?;
        Ok(Pem { name, bytes })
    }

    fn certificates(&self) -> Outcome<Vec<CertificateDer<'static>>> {
        let found = CertificateDer::pem_slice_iter(&self.bytes).collect::<Result<Vec<_>, _>>().unwrap_or_default();
        if found.is_empty() {
            return Err(Failure::Refused(format!("{} holds no PEM certificate", self.name)));
        }
        Ok(found)
    }
}

impl Identity {
    pub(crate) fn new(certificate: &Pem, key: &Pem) -> Outcome<Identity> {
        let chain = certificate.certificates()?;
        let refused = |why: &str| Failure::Refused(format!("{} {why}", key.name));
        let der =
            PrivateKeyDer::from_pem_slice(&key.bytes).map_err(|_| refused("holds no unencrypted PEM private key"))?;
        let signer = provider().key_provider.load_private_key(der).map_err(|_| {
            refused("holds a key that cannot be used; use RSA of 2048 to 4096 bits, P-256, P-384 or Ed25519")
        })?;
        // rustls's own comparison refuses a version 1 certificate, which servers accept.
        let certified = x509_cert::Certificate::from_der(&chain[0])
            .and_then(|parsed| parsed.tbs_certificate.subject_public_key_info.to_der());
        if certified.ok().zip(signer.public_key()).is_some_and(|(certified, own)| certified[..] != own[..]) {
            return Err(refused(&format!("does not go with {}", certificate.name)));
        }
        Ok(Identity(Arc::new(CertifiedKey::new(chain, signer))))
    }
}

// ring has no post-quantum key exchange. aws-lc has, but is a far larger library to build and to link into each package.
#[allow(deprecated)]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn authorities(tls: &Tls) -> Outcome<Vec<CertificateDer<'static>>> {
    let mut authorities = match &tls.ca_file {
        Some(path) if path.is_dir() => rustls_native_certs::load_certs_from_paths(None, Some(path)).certs,
        Some(path) => Pem::read(path)?.certificates()?,
        None if tls.ca_pem.is_none() => return Ok(rustls_native_certs::load_native_certs().certs),
        None => Vec::new(),
    };
    authorities.extend(tls.ca_pem.iter().flat_map(|pem| CertificateDer::pem_slice_iter(pem.as_bytes())).flatten());
    if authorities.is_empty() {
        return Err(Failure::Refused("the given authority holds no PEM certificate".into()));
    }
    Ok(authorities)
}

pub fn identity(tls: &Tls) -> Outcome<Option<Identity>> {
    let (cert_file, key_file) = match (&tls.cert_file, &tls.key_file) {
        (Some(cert_file), key_file) => (cert_file, key_file.as_ref().unwrap_or(cert_file)),
        (None, Some(_)) => return Err(Failure::Refused("a client key needs its certificate".into())),
        (None, None) => return Ok(None),
    };
    Identity::new(&Pem::read(cert_file)?, &Pem::read(key_file)?).map(Some)
}

/// The settings that `tls` asks for, with `identity` as the client's certificate.
pub(crate) fn client_config(tls: &Tls, identity: Option<Identity>, check: Check) -> Outcome<ClientConfig> {
    let verifier =
        if tls.insecure { Verifier::new(Check::Nothing, Vec::new()) } else { Verifier::new(check, authorities(tls)?) };
    let verifier = Arc::new(verifier);
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| refusal(&error))?.dangerous().with_custom_certificate_verifier(verifier);
    Ok(match identity {
        Some(Identity(key)) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
        None => builder.with_no_client_auth(),
    })
}

/// The name that is sent to the server, and that its certificate must have.
pub(crate) fn server_name(name: &str) -> Outcome<ServerName<'static>> {
    ServerName::try_from(name.trim_matches(['[', ']']).to_owned())
        .map_err(|_| Failure::Refused(format!("no certificate can have the name '{}'", name.escape_debug())))
}

/// A server that answers with the wrong certificate has been reached, so the offline cache must not hide it.
pub fn failure(error: &std::io::Error) -> Option<Failure> {
    error.get_ref()?.downcast_ref().map(refusal)
}

pub(crate) fn refusal(error: &Error) -> Failure {
    Failure::Refused(match error {
        Error::InvalidCertificate(CertificateError::Other(why)) => {
            format!("TLS failed: invalid peer certificate: {why}")
        }
        Error::AlertReceived(AlertDescription::HandshakeFailure) => {
            format!(
                "TLS failed: {error}; the server may want a client certificate, or have a P-521 key, which is not supported"
            )
        }
        _ => format!("TLS failed: {error}"),
    })
}
