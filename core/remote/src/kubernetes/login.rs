//! How a client proves to the API server who it is.

use std::path::PathBuf;

use dagstack_engine::source::{Credential, Outcome};

use super::plugin::Plugin;
use crate::net::{
    Request, read_token,
    tls::{Identity, Pem},
};

#[derive(Default)]
pub(super) struct Login {
    pub token: Option<Credential>,
    pub token_file: Option<PathBuf>,
    /// A certificate and its key.
    pub certificate: Option<[PemSource; 2]>,
    pub plugin: Option<Plugin>,
    /// The headers that ask to act as another user.
    pub impersonation: Vec<(&'static str, String)>,
}

pub(super) enum PemSource {
    File(PathBuf),
    /// The name of a kubeconfig's field, and what it holds.
    Inline(String, Vec<u8>),
}

impl PemSource {
    fn read(&self) -> Outcome<Pem> {
        match self {
            PemSource::File(path) => Pem::read(path),
            PemSource::Inline(name, bytes) => Ok(Pem { name: name.clone(), bytes: bytes.clone() }),
        }
    }
}

impl Login {
    pub fn has_token(&self) -> bool {
        self.token.is_some() || self.token_file.is_some()
    }

    pub fn identity(&self) -> Outcome<Option<Identity>> {
        match (&self.certificate, &self.plugin) {
            (Some([certificate, key]), _) => Identity::new(&certificate.read()?, &key.read()?).map(Some),
            (None, Some(plugin)) => Ok(plugin.credentials()?.identity),
            (None, None) => Ok(None),
        }
    }

    /// A pod's token rotates, so its file is read for each request.
    pub fn sign(&self, request: Request) -> Outcome<Request> {
        let token = match (&self.token, &self.token_file, &self.plugin) {
            (None, Some(file), _) => Some(read_token(file)?),
            (None, None, Some(plugin)) => plugin.credentials()?.token,
            (token, ..) => token.clone(),
        };
        let request = self.impersonation.iter().fold(request, |request, (name, value)| request.header(name, value));
        Ok(request.basic_login().credential("Authorization", "Bearer ", token.as_ref()))
    }
}
