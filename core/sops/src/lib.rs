//! Reads the files that SOPS has encrypted. The plain text stays in memory, with each decrypted value marked as a secret.

#![forbid(unsafe_code)]

#[cfg(feature = "decrypt")]
mod decrypt;
pub mod kms;
mod refusal;
mod variables;

use std::path::PathBuf;

use dagstack_values::{
    Environment, Format, Reason, Result, Text, Value,
    layer::Origin,
    local::{
        env_file::{EnvFile, EnvFiles},
        file::File,
    },
    parse::{self, sops},
    tree::Node,
};
pub use refusal::Refusal;
pub use variables::KeyVariables;

const NOT_DOTENV: &str = "SOPS has encrypted this file in its binary or JSON format, not as a .env file; encrypt the \
                          plain file with '--input-type dotenv --output-type dotenv'";

/// What a file's bytes hold.
pub enum Parsed {
    /// A document's map, or the text of a `.env` file.
    Plain(Result<Node>),
    Encrypted(Encrypted),
}

/// A file that is yet to be decrypted.
#[derive(Clone)]
pub struct Encrypted {
    origin: Origin,
    body: Body,
}

#[derive(Clone)]
#[cfg_attr(not(feature = "decrypt"), expect(dead_code))]
enum Body {
    Document(Node, Format, Text),
    Dotenv(Text),
}

impl Parsed {
    pub fn document(file: &File, bytes: &[u8], interpolate: bool) -> Parsed {
        let plain = file.parse(bytes, interpolate);
        if plain.as_ref().is_ok_and(sops::has_ciphertext) {
            return Parsed::Plain(Err(file.origin.fault(Reason::ParseError, sops::NO_SECTION)));
        }
        // The usual parser refuses an encrypted document, so no other file pays for a second look.
        match plain.is_err().then(|| sops::document(bytes, file.format)).flatten() {
            Some(root) => {
                let text = Text::from(&*parse::decode(bytes).unwrap_or_default());
                Parsed::encrypted(file, Body::Document(root, file.format, text))
            }
            None => Parsed::Plain(plain),
        }
    }

    pub fn env_file(file: &File, bytes: &[u8]) -> Parsed {
        match EnvFile::decode(&file.origin, bytes) {
            Ok(text) if sops::is_dotenv(&text) => Parsed::encrypted(file, Body::Dotenv(text)),
            Ok(text) if text.starts_with('{') && sops::document(bytes, Format::Json).is_some() => {
                Parsed::Plain(Err(file.origin.fault(Reason::ParseError, NOT_DOTENV)))
            }
            text => Parsed::Plain(text.map(|text| Value::String(text).into())),
        }
    }

    fn encrypted(file: &File, body: Body) -> Parsed {
        Parsed::Encrypted(Encrypted { origin: file.origin.clone(), body })
    }

    /// Only an encrypted file consults the environment.
    pub fn into_root(self, environment: &dyn Environment) -> Result<Node> {
        match self {
            Parsed::Plain(root) => root,
            Parsed::Encrypted(file) => file.decrypt(&KeyVariables::of(environment)).map_err(|refusal| refusal.error),
        }
    }
}

impl Encrypted {
    /// The file's checksum, still encrypted. Each edit changes it, and it gives nothing away.
    pub fn mac(&self) -> Option<&str> {
        match &self.body {
            Body::Document(root, ..) => root.value.as_map()?.get("sops")?.as_map()?.get("mac")?.as_str(),
            Body::Dotenv(text) => text.lines().find_map(|line| line.strip_prefix("sops_mac=")),
        }
    }

    /// A document's map, or the lines of a `.env` file as [`EnvFile::of_root`] takes them. It may wait for AWS KMS.
    #[cfg(feature = "decrypt")]
    pub fn decrypt(&self, variables: &KeyVariables) -> Result<Node, Refusal> {
        match &self.body {
            Body::Document(root, format, text) => decrypt::document(&self.origin, root, *format, text, variables),
            Body::Dotenv(text) => decrypt::dotenv(&self.origin, text, variables),
        }
    }

    #[cfg(not(feature = "decrypt"))]
    pub fn decrypt(&self, _: &KeyVariables) -> Result<Node, Refusal> {
        let message = "SOPS has encrypted this file; to decrypt it, build with the Cargo feature 'sops'";
        Err(self.origin.fault(Reason::ParseError, message).into())
    }
}

/// Reads those of `paths` that exist, outside any load.
pub fn read_env_files(paths: &[PathBuf], process: &dyn Environment) -> Result<EnvFiles> {
    let mut files = EnvFiles::default();
    for file in paths.iter().map(|path| File::of_variables(path)) {
        let Some(bytes) = file.read_if_present()? else { continue };
        let root = Parsed::env_file(&file, &bytes).into_root(&files.clone().below(process))?;
        let file = EnvFile::of_root(&file.origin, &root, &files, process);
        file.error.clone().map_or(Ok(()), Err)?;
        files.0.push(file.into());
    }
    Ok(files)
}
