#!/usr/bin/env bash
# What `make dist` builds, for Git's bash on Windows, where the Makefile does not run. The release workflow packs the
# addon and Go's library.
set -euo pipefail
cd "$(dirname "$0")/.."

python -m pip install --quiet --constraint ci/python-requirements.txt maturin
python ci/licenses.py notices >LICENSE-THIRD-PARTY
cp LICENSE-THIRD-PARTY cli/

# With the C runtime linked in, the packages need no Visual C++ redistributable.
export CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS='-C target-feature=+crt-static'
maturin build --profile dist --locked --out dist
(cd cli && maturin build --profile dist --locked --out ../dist)
python -m zipfile --extract dist/dagstack_config_cli-*.whl .build/cli-wheel
mkdir -p dist/bin
cp .build/cli-wheel/*.data/scripts/dagstack-config.exe dist/bin/

npm ci --ignore-scripts --no-audit --no-fund
node bindings-node/scripts/build.mjs dist

rustup target add x86_64-pc-windows-gnu
ci/go-library.sh dist
