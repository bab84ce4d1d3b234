//! AWS: Secrets Manager, Parameter Store, and the one call of KMS that opens a data key.

mod api;
mod credentials;
pub mod kms;
mod layer;
mod metadata;
mod options;
mod profile;
mod secrets;
mod settings;
mod signature;
mod sso;
mod sts;

pub use options::{AwsParameterSecretSource, AwsParameterSource, AwsSecretSource};
