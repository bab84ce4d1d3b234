#!/usr/bin/env bash
# Depends on the crate by git URL from an empty folder, and runs the example. It sees what is committed.
set -euo pipefail
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cd "$work"
cargo init --quiet --vcs none --name installed-example
cargo add --quiet dagstack-config --git "file://$root"
cargo add --quiet serde --features derive
cp "$root/examples/rust/src/main.rs" src/main.rs
DAGSTACK_ENV=production cargo run --quiet -- "$root/examples/config/app-config.yaml" |
  diff - "$root/examples/config/expected-output.txt"
echo 'rust: the crate installs from a git URL and runs the example'
