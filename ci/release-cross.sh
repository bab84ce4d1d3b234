#!/usr/bin/env bash
# Type-checks the core, the bindings and the command line for the targets given, with warnings as errors.
set -euo pipefail

# Nothing is linked, so SQLite and ring's C, which need each system's SDK, are left out.
targets=()
for target in "$@"; do
  targets+=(--target "$target")
  export "CC_${target//-/_}=true" "AR_${target//-/_}=$PWD/ci/empty-ar"
done

export RUSTFLAGS='-D warnings'
cargo check --locked --keep-going "${targets[@]}" --features dagstack-config/openfeature \
  -p dagstack-config -p dagstack-config-cli -p dagstack-config-python -p dagstack-config-node -p dagstack-config-ffi
cargo check --locked --keep-going "${targets[@]}" -p dagstack-config
