#!/usr/bin/env bash
# Exports one model from each language, and fails if an export differs from the shared schema or holds a secret.
set -euo pipefail
cd "$(dirname "$0")/.."
target=${CARGO_TARGET_DIR:-$PWD/target} models=conformance/models out=.build/schema-exports
mkdir -p $out

.build/venv/bin/python $models/model.py > $out/python.json
node $models/model.mjs > $out/node.json
go run -C bindings-go ../$models/model.go > $out/go.json
cargo run --quiet --locked --manifest-path $models/rust/Cargo.toml --target-dir $out/target > $out/schemars.json
cargo run --quiet --locked --release -p dagstack-config-cli --example export_schema < $out/schemars.json > $out/rust.json

printf 'name: shop\ntimeout: 30s\nmax_body: 1.5GB\n' > $out/app-config.yaml
for language in python node go rust; do
  echo "== $language"
  "$target/release/dagstack-config" schema diff --both-ways $models/shared.schema.json $out/$language.json
  "$target/release/dagstack-config" check --strict --config $out/app-config.yaml --schema $out/$language.json
  grep -q 'Shown in logs' $out/$language.json
  if grep hunter2 $out/$language.json; then exit 1; fi
done
