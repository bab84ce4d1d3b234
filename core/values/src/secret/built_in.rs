//! What a reference to each built-in scheme may look like. The sources and an audit both ask here.

use super::{Address, Miss, cloud};
use crate::Reason;

pub const SCHEMES: [&str; 8] = ["env", "file", "vault", "k8ssecret", "aws", "awsssm", "gcp", "azure"];

/// Whether the built-in source of this scheme reads no server.
pub fn is_local(scheme: &str) -> bool {
    matches!(scheme, "env" | "file")
}

pub const VAULT_PATH_RULE: &str = "a Vault path is mount/key, as in secret/app/db";
pub const NO_FIELDS: &str = "the secret is one text, and has no fields";

/// Refuses a reference that the built-in source of its scheme could never answer.
pub fn check(address: &Address) -> Result<(), Miss> {
    match address.scheme.as_str() {
        "env" => check_variable(address),
        // Only the source knows its folder, but `..` is refused in any.
        "file" if address.path.split('/').any(|part| part == "..") => {
            Err(Miss::Failed(Reason::SecretPermissionDenied, "the path leads out of the folder of secrets".into()))
        }
        "file" if address.field.is_some() => Err(Miss::misused(NO_FIELDS)),
        "file" | "k8ssecret" => refuse_query(&address.scheme, address),
        "vault" if !is_vault_path(&address.path) => Err(Miss::misused(VAULT_PATH_RULE)),
        "vault" => vault_version(address).map(drop),
        "aws" | "awsssm" => cloud::selector(address).map(drop),
        "gcp" => cloud::gcp_name(address).map(drop),
        "azure" => cloud::azure_name(address).map(drop),
        _ => Ok(()),
    }
}

pub fn check_variable(address: &Address) -> Result<(), Miss> {
    if !address.query.is_empty() || address.field.is_some() || address.path.contains(['?', '#']) {
        return Err(Miss::misused("a variable is one text, so the env scheme takes no '?query' and no '#field'"));
    }
    Ok(())
}

pub fn refuse_query(scheme: &str, address: &Address) -> Result<(), Miss> {
    if address.query.is_empty() { Ok(()) } else { Err(Miss::misused(format!("the {scheme} scheme takes no '?query'"))) }
}

pub fn is_vault_path(path: &str) -> bool {
    let path = path.trim_matches('/');
    path.contains('/') && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}

/// The version that the reference asks for, if it asks for one.
pub fn vault_version(address: &Address) -> Result<Option<u32>, Miss> {
    let misused = || Miss::misused("the only query that Vault takes is ?version=N");
    match address.query.as_slice() {
        [] => Ok(None),
        [(name, number)] if name == "version" => number.parse().map(Some).map_err(|_| misused()),
        _ => Err(misused()),
    }
}
