#!/usr/bin/env bash
# Runs `cargo test` for Windows under Wine. The arguments go to Cargo.
set -euo pipefail
cd "$(dirname "$0")/.."

command -v wine >/dev/null || { echo 'This needs the packages wine and wine64.' >&2; exit 1; }
source ci/platform-env.sh win32-x64
libraries=$PWD/.build/cross/wine-libraries
mkdir -p "$libraries"
ci/portable-cc -shared -o "$libraries/bcryptprimitives.dll" ci/wine-random.c -ladvapi32

# Wine would offer to download Mono and Gecko.
export WINEPREFIX=$PWD/.build/cross/wine WINEPATH=$libraries WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='
CARGO_TARGET_X86_64_PC_WINDOWS_GNULLVM_RUNNER=wine cargo test --release --locked --no-fail-fast "$@"
