//! Reads the certificates that [`Tls`] names.

use std::{path::Path, sync::Arc};

use dagstack_engine::source::{Failure, Outcome, Tls};
use rustls::{
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::CertifiedKey,
};

/// A client's certificate, and its key in the form that each client takes.
pub struct Identity {
    pub chain: Vec<CertificateDer<'static>>,
    pub key: PrivateKeyDer<'static>,
    pub key_pem: Vec<u8>,
}

// ring has no post-quantum key exchange. aws-lc has, but is a far larger library to build and to link into each package.
#[allow(deprecated)]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub(crate) fn authorities(tls: &Tls) -> Outcome<Vec<CertificateDer<'static>>> {
    let mut authorities = match &tls.ca_file {
        Some(path) if path.is_dir() => rustls_native_certs::load_certs_from_paths(None, Some(path)).certs,
        Some(path) => certificates(path)?,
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
    let chain = certificates(cert_file)?;
    let key_pem = read(key_file)?;
    let key = PrivateKeyDer::from_pem_slice(&key_pem)
        .map_err(|_| Failure::Refused(format!("{} holds no unencrypted PEM private key", key_file.display())))?;
    CertifiedKey::from_der(chain.clone(), key.clone_key(), &provider()).map_err(|error| {
        Failure::Refused(format!("{} does not go with {}: {error}", key_file.display(), cert_file.display()))
    })?;
    Ok(Some(Identity { chain, key, key_pem }))
}

/// Builds rustls's own settings, for the clients that take those.
#[cfg(feature = "_async")]
pub(crate) fn client_config(tls: &Tls, authorities: Vec<CertificateDer<'static>>) -> Outcome<rustls::ClientConfig> {
    let refused = |error: rustls::Error| Failure::Refused(format!("TLS failed: {error}"));
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(authorities);
    let builder = rustls::ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    let builder = builder.map_err(refused)?.with_root_certificates(roots);
    let mut config = match identity(tls)? {
        Some(Identity { chain, key, .. }) => builder.with_client_auth_cert(chain, key).map_err(refused)?,
        None => builder.with_no_client_auth(),
    };
    if tls.insecure {
        config.dangerous().set_certificate_verifier(Arc::new(super::unverified::AnyCertificate(provider())));
    }
    Ok(config)
}

fn certificates(path: &Path) -> Outcome<Vec<CertificateDer<'static>>> {
    let certificates = CertificateDer::pem_slice_iter(&read(path)?).collect::<Result<Vec<_>, _>>().unwrap_or_default();
    if certificates.is_empty() {
        return Err(Failure::Refused(format!("{} holds no PEM certificate", path.display())));
    }
    Ok(certificates)
}

fn read(path: &Path) -> Outcome<Vec<u8>> {
    std::fs::read(path).map_err(|error| Failure::Refused(format!("cannot read {}: {error}", path.display())))
}

/// A server that answers with the wrong certificate has been reached, so the offline cache must not hide it.
pub fn failure(error: &std::io::Error) -> Option<Failure> {
    let error: &rustls::Error = error.get_ref()?.downcast_ref()?;
    Some(Failure::Refused(format!("TLS failed: {error}")))
}
