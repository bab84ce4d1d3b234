//! Rewrites the generated files. `make generate` runs it.

fn main() -> anyhow::Result<()> {
    for (path, text) in dagstack_config_codegen::generated_files()? {
        if std::fs::read_to_string(&path).ok().as_ref() != Some(&text) {
            std::fs::write(&path, text)?;
            println!("wrote {}", path.display());
        }
    }
    Ok(())
}
