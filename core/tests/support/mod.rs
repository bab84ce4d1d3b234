#![allow(dead_code)]

pub mod live;
pub mod secrets;

use dagstack_config::{Config, Result};

pub fn load_named(name: &str, content: impl AsRef<[u8]>, env: &[(&str, &str)]) -> Result<Config> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, content).unwrap();
    let env: std::collections::HashMap<String, String> =
        env.iter().map(|(k, v)| (k.to_string(), v.to_string())).collect();
    Config::builder().layered(path).env(env).load()
}

pub fn load(content: impl AsRef<[u8]>) -> Result<Config> {
    load_named("app.yaml", content, &[])
}
