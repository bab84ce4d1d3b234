//! Lists the console's built files, for the binary to embed.

use std::{env, fmt::Write, fs, io, path::Path};

fn main() -> io::Result<()> {
    let dist = Path::new(&env::var_os("CARGO_MANIFEST_DIR").expect("Cargo sets it")).join("console/dist");
    println!("cargo::rerun-if-changed=console/dist");
    let mut table = String::new();
    list(&dist, "", &mut table)?;
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("Cargo sets it")).join("console.rs"), format!("&[{table}]"))
}

fn list(folder: &Path, prefix: &str, table: &mut String) -> io::Result<()> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    for path in paths {
        let name = format!("{prefix}/{}", path.file_name().unwrap_or_default().display());
        if path.is_dir() {
            list(&path, &name, table)?;
        } else {
            let _ = writeln!(table, "({name:?}, include_bytes!({path:?})),");
        }
    }
    Ok(())
}
