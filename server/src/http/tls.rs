//! The server's certificate, which is read again when its files change.

use std::{path::PathBuf, sync::Arc};

use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        crypto::ring,
        pki_types::{CertificateDer, PrivateKeyDer, pem, pem::PemObject},
    },
};

use super::file_version::FileVersion;

pub struct Certificate {
    files: [PathBuf; 2],
    file_versions: [Option<FileVersion>; 2],
    acceptor: TlsAcceptor,
}

impl Certificate {
    pub fn read(chain: PathBuf, key: PathBuf) -> Result<Certificate, String> {
        let files = [chain, key];
        Ok(Certificate { file_versions: file_versions(&files), acceptor: acceptor(&files)?, files })
    }

    pub(super) fn acceptor(&mut self) -> TlsAcceptor {
        let file_versions = file_versions(&self.files);
        if std::mem::replace(&mut self.file_versions, file_versions) != file_versions {
            match acceptor(&self.files) {
                Ok(renewed) => self.acceptor = renewed,
                Err(why) => log::warn!("{why}; the certificate from before stays in use"),
            }
        }
        self.acceptor.clone()
    }
}

fn file_versions(files: &[PathBuf; 2]) -> [Option<FileVersion>; 2] {
    files.each_ref().map(|path| FileVersion::of(path))
}

// ring has no post-quantum key exchange, and is what the core links.
#[allow(deprecated)]
fn acceptor([chain_file, key_file]: &[PathBuf; 2]) -> Result<TlsAcceptor, String> {
    // The parser's own message could quote a line of the key.
    let unusable = |path: &PathBuf, what: &str, error| match error {
        pem::Error::Io(error) => format!("{}: cannot read the file: {error}", path.display()),
        _ => format!("{}: the file holds no PEM {what}", path.display()),
    };
    let chain = CertificateDer::pem_file_iter(chain_file)
        .and_then(Iterator::collect)
        .and_then(|chain: Vec<_>| if chain.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(chain) })
        .map_err(|error| unusable(chain_file, "certificate", error))?;
    let key = PrivateKeyDer::from_pem_file(key_file).map_err(|error| unusable(key_file, "private key", error))?;
    let mut config = ServerConfig::builder_with_provider(Arc::new(ring::default_provider()))
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map_err(|error| format!("{} cannot be used with {}: {error}", chain_file.display(), key_file.display()))?;
    config.alpn_protocols = vec![b"http/1.1".into()];
    Ok(Arc::new(config).into())
}
