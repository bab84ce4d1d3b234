//! ConfigMaps and Secrets, through the Kubernetes API.

mod api;
mod config_map;
mod kubeconfig;
mod login;
mod plugin;
mod secrets;

pub use config_map::KubernetesSource;
pub use secrets::KubernetesSecretSource;
