#!/usr/bin/env bash
# Builds the wheels, the command line, the addon and Go's library for the platform given, with the Cargo profile given.
# All four get the same environment, so they share one build of their dependencies.
set -euo pipefail
cd "$(dirname "$0")/.."

profile=$2
source ci/platform-env.sh "$1"
mkdir -p dist .build/addons

ci/go-library.sh "$profile" "$platform"

cargo build --profile "$profile" --locked -p dagstack-config-node
built=$CARGO_TARGET_DIR/$triple/$profile
case $go_os in
  linux) addon=libdagstack_config_node.so ;;
  darwin) addon=libdagstack_config_node.dylib ;;
  windows) addon=dagstack_config_node.dll ;;
esac
cp "$built/$addon" ".build/addons/dagstack_config.$platform.node"

case $libc in
  gnu) compatibility=(--compatibility "manylinux_${GLIBC/./_}") ;;
  musl) compatibility=(--compatibility musllinux_1_2) ;;
  *) compatibility=() ;;
esac
maturin=$PWD/.build/zig/bin/maturin
wheel=(build --profile "$profile" --locked --quiet --target "$triple" --out "$PWD/dist" "${compatibility[@]}")
"$maturin" "${wheel[@]}"

notices=(LICENSE LICENSE-THIRD-PARTY)
if [[ $libc == musl ]]; then
  # The static command line holds musl itself.
  trap 'rm -f cli/LICENSE-MUSL' EXIT
  cp "$(dirname "$(readlink .build/zig/bin/zig)")/lib/libc/musl/COPYRIGHT" cli/LICENSE-MUSL
  notices+=(-C "$PWD/cli" LICENSE-MUSL)
fi
(cd cli && "$maturin" "${wheel[@]}")
program=dagstack-config$([[ $go_os != windows ]] || echo .exe)
tar -czf "dist/dagstack-config-cli-$platform.tar.gz" "${notices[@]}" -C "$built" "$program"
