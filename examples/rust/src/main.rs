//! Reads the three layers of `examples/config`. The base file's path is the first argument.

use dagstack_config::{Config, Result, canonical_json};

#[derive(serde::Deserialize)]
struct Database {
    host: String,
    port: u16,
    pool_size: u32,
}

fn main() -> Result<()> {
    let config = Config::load(std::env::args().nth(1).unwrap_or("app-config.yaml".into()))?;

    let database: Database = config.get_section("database")?;
    println!("database: {}:{}, pool of {}", database.host, database.port, database.pool_size);
    println!("timeout: {} s", config.get_duration("api.timeout")?.as_secs());

    let origin = config.explain("database.pool_size")?;
    let line = origin.line.unwrap_or_default();
    println!("pool_size comes from line {line}, over {} lower layers", origin.overridden.len());

    println!("{}", canonical_json(&config.scope("database")?.snapshot()?)?);
    Ok(())
}
