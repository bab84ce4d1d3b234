#!/usr/bin/env bash
# Installs the wheel, the sdist and the git repository, each into a new environment outside the
# checkout, and runs the example there. Run by `make python-test-install`.
set -euo pipefail

root=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

install_and_run() {
    local name=$1 requirement=$2
    mkdir "$scratch/$name"
    (
        cd "$scratch/$name"
        ln -s "$root/ci/copy-rustc" .
        export RUSTC_WORKSPACE_WRAPPER=$PWD/copy-rustc
        "$PYTHON" -m venv venv
        # Without pip's cache, so that a wheel built earlier cannot stand in for this build.
        venv/bin/pip install --quiet --no-cache-dir \
            --constraint "$root/ci/python-requirements.txt" "$requirement"
        cp "$root"/examples/config/* "$root/examples/python/main.py" .
        DAGSTACK_ENV=production venv/bin/python main.py app-config.yaml | diff expected-output.txt -
    )
    echo "python: the example runs from the $name"
}

install_and_run wheel "$root"/dist/dagstack_config-*.whl
install_and_run sdist "$root"/dist/dagstack_config-*.tar.gz
install_and_run repository "git+file://$root"

if [ -d "$CORPUS" ]; then
    cargo run --release --locked --quiet -p dagstack-config-conformance --bin conformance -- \
        --corpus "$CORPUS" --sets real --languages python \
        --driver "python=$scratch/wheel/venv/bin/python conformance/drivers/python/driver.py"
else
    echo "python: $CORPUS is absent, so the real-world files were not read"
fi
