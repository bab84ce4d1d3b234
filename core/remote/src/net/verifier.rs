//! Decides whether a server's certificate is accepted.

use std::sync::Arc;

use rustls::{
    CertificateError, DigitallySignedStruct, Error, OtherError, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::ParsedCertificate,
};
use x509_cert::{
    Certificate, Version,
    der::{
        Decode,
        oid::{
            ObjectIdentifier,
            db::{rfc4519::COMMON_NAME, rfc5280, rfc5912::SECP_521_R_1},
        },
    },
};

use super::tls;

/// What a certificate must show.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Check {
    Nothing,
    /// It comes from a trusted authority, and may have any name.
    Authority,
    /// It also has the server's name among its alternative names.
    Name,
    /// As in libpq, the common name counts too if there is no alternative name.
    NameOrCommonName,
}

#[derive(Debug)]
pub(super) struct Verifier {
    check: Check,
    authorities: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    pub fn new(check: Check, authorities: Vec<CertificateDer<'static>>) -> Verifier {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(authorities.iter().map(|der| CertificateDer::from(&der[..])));
        Verifier { check, authorities, roots, algorithms: tls::provider().signature_verification_algorithms }
    }

    /// Why a chain was refused, where rustls's own words would mislead.
    fn explain(&self, error: Error, presented: &CertificateDer, intermediates: &[CertificateDer]) -> Error {
        let chain: Vec<_> = [presented].into_iter().chain(intermediates).flat_map(decode).collect();
        let has_signed =
            |signer: &Certificate| chain.iter().any(|it| it.tbs_certificate.issuer == signer.tbs_certificate.subject);
        let mut signers = self.authorities.iter().chain(intermediates).flat_map(decode).filter(has_signed);
        if signers.any(|signer| is_on_p521(&signer)) {
            unfit("its authority has a P-521 key, which is not supported; use one with RSA, P-256, P-384 or Ed25519")
        } else if chain.first().is_some_and(|it| it.tbs_certificate.issuer == it.tbs_certificate.subject) {
            unfit("it is self-signed, and is not among the trusted certificates")
        } else {
            error
        }
    }

    /// A constraint on an authority's names is applied only to alternative names, so a common name would escape it.
    fn is_unconstrained(&self, intermediates: &[CertificateDer]) -> bool {
        self.roots.roots.iter().all(|root| root.name_constraints.is_none())
            && intermediates.iter().all(|der| decode(der).is_ok_and(|it| lacks(&it, rfc5280::ID_CE_NAME_CONSTRAINTS)))
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.check == Check::Nothing {
            return Ok(ServerCertVerified::assertion());
        }
        let parsed = ParsedCertificate::try_from(presented).map_err(|error| match is_version_1(presented) {
            true => unfit("it is an X.509 version 1 certificate; issue it again with a subjectAltName"),
            false => error,
        })?;
        // `openssl req -x509` marks its certificate as an authority's, which no chain may end in.
        let is_trusted_itself = self.authorities.iter().any(|authority| authority[..] == presented[..]);
        if is_trusted_itself {
            check_dates(&decode(presented)?, now)?;
        } else {
            verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, intermediates, now, self.algorithms.all)
                .map_err(|error| self.explain(error, presented, intermediates))?;
        }
        if self.check != Check::Authority {
            verify_server_name(&parsed, name).or_else(|error| {
                let may_fall_back = is_trusted_itself
                    || (self.check == Check::NameOrCommonName && self.is_unconstrained(intermediates));
                if may_fall_back && is_named_only(&decode(presented)?, name) { Ok(()) } else { Err(error) }
            })?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.check == Check::Nothing {
            return Ok(HandshakeSignatureValid::assertion());
        }
        crypto::verify_tls12_signature(message, certificate, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.check == Check::Nothing {
            return Ok(HandshakeSignatureValid::assertion());
        }
        crypto::verify_tls13_signature(message, certificate, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn decode(der: &CertificateDer) -> Result<Certificate, Error> {
    Certificate::from_der(der).map_err(|_| CertificateError::BadEncoding.into())
}

fn is_version_1(der: &CertificateDer) -> bool {
    decode(der).is_ok_and(|certificate| certificate.tbs_certificate.version == Version::V1)
}

fn is_on_p521(certificate: &Certificate) -> bool {
    let curve = certificate.tbs_certificate.subject_public_key_info.algorithm.parameters.as_ref();
    curve.is_some_and(|curve| curve.value() == SECP_521_R_1.as_bytes())
}

fn lacks(certificate: &Certificate, extension: ObjectIdentifier) -> bool {
    certificate.tbs_certificate.extensions.iter().flatten().all(|present| present.extn_id != extension)
}

fn check_dates(certificate: &Certificate, now: UnixTime) -> Result<(), CertificateError> {
    let validity = certificate.tbs_certificate.validity;
    let [not_before, not_after] =
        [validity.not_before, validity.not_after].map(|time| UnixTime::since_unix_epoch(time.to_unix_duration()));
    match now {
        time if time < not_before => Err(CertificateError::NotValidYetContext { time, not_before }),
        time if time > not_after => Err(CertificateError::ExpiredContext { time, not_after }),
        _ => Ok(()),
    }
}

/// Whether it has no alternative name, and its common name is `name` or a wildcard for it.
fn is_named_only(certificate: &Certificate, name: &ServerName) -> bool {
    let mut attributes = certificate.tbs_certificate.subject.0.iter().flat_map(|part| part.0.iter());
    let Some(common) = attributes.find(|attribute| attribute.oid == COMMON_NAME) else { return false };
    let host = name.to_str();
    let parent = host.split_once('.').filter(|_| matches!(name, ServerName::DnsName(_)));
    let mut spellings = parent.map(|(_, parent)| format!("*.{parent}")).into_iter().chain([host.to_string()]);
    lacks(certificate, rfc5280::ID_CE_SUBJECT_ALT_NAME)
        && spellings.any(|spelling| common.value.value().eq_ignore_ascii_case(spelling.as_bytes()))
}

fn unfit(why: &'static str) -> Error {
    CertificateError::Other(OtherError(Arc::from(Box::<dyn std::error::Error + Send + Sync>::from(why)))).into()
}
