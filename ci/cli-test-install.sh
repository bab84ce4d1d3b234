#!/usr/bin/env bash
# Installs the command line in each way that the manual gives, outside the checkout, and uses it there.
# `cargo install` sees what is committed. Run by `make cli-test-install`.
set -euo pipefail
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$root"/examples/config/*.yaml .

use() {
    local name=$1 program=$2
    [[ $(env -i "$program" get database.pool_size --env production) == 100 ]]
    env -i "$program" check --all-envs --strict >/dev/null
    echo "cli: it runs from the $name"
}

use binary "$root/dist/bin/dagstack-config"

"$PYTHON" -m venv venv
venv/bin/pip install --quiet --disable-pip-version-check --no-index "$root"/dist/dagstack_config_cli-*.whl
use wheel venv/bin/dagstack-config

ln -s "$root/ci/copy-rustc" .
RUSTC_WORKSPACE_WRAPPER=$PWD/copy-rustc cargo install --quiet --locked --root cargo --git "file://$root" dagstack-config-cli
use repository cargo/bin/dagstack-config

if [[ -d $CORPUS ]]; then
    run() { env -i "$root/dist/bin/dagstack-config" "$@"; }
    run check -c "$CORPUS/real/backstage/app-config.yaml" --all-envs --strict --allow-unset
    run check -c "$CORPUS/real/otel-sdk.yaml" --strict --allow-unset
    run check -c "$CORPUS/real/milvus.yaml" --strict --allow literal_secret
    run dump -c "$CORPUS/real/milvus.yaml" --reveal >dumped.yaml
    run dump -c "$CORPUS/real/milvus.yaml" --reveal --json >original.json
    run dump -c dumped.yaml --reveal --json | cmp - original.json
else
    echo "cli: $CORPUS is absent, so the real-world files were not read"
fi
