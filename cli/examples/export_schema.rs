//! Respells the schema on standard input, as a Rust program would one from schemars.

fn main() -> serde_json::Result<()> {
    let exported: serde_json::Value = serde_json::from_reader(std::io::stdin())?;
    println!("{}", dagstack_config::schema::export_schema(exported));
    Ok(())
}
