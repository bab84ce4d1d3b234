#!/usr/bin/env bash
# Runs the command line and the conformance suite on a Linux platform's build, under qemu if its processor is another.
# The arguments are the platform, the Cargo profile, and any options for the conformance runner.
set -euo pipefail
cd "$(dirname "$0")/.."

root=$PWD profile=$2
source ci/platform-env.sh "$1"
work=$root/.build/cross/$platform
processor=${triple%%-*} node_arch=${go_arch/amd64/x64}
rm -rf "$work"
mkdir -p "$work"

run=(env) options=()
if [[ $processor != "$(uname -m)" ]]; then
  # The emulator's own time and memory would count against the bounds.
  run=("$(command -v "qemu-$processor-static")") options=(--unbounded)
fi
if [[ $libc == gnu ]]; then
  runtimes=$root/.build/cross/runtimes-$platform
  conda_platform=linux-${processor/x86_/}
  if [[ ! -f $runtimes/.ready ]]; then
    rm -rf "$runtimes"
    CONDA_OVERRIDE_GLIBC=$GLIBC micromamba create --yes --quiet --no-pyc --prefix "$runtimes" --platform "$conda_platform" \
      --override-channels --channel conda-forge python=3.11 libstdcxx "sysroot_$conda_platform=$GLIBC"
    node=$(npm pack --silent --no-update-notifier --pack-destination "$work" "node-linux-$node_arch@20.19.0")
    tar -xzf "$work/$node" -C "$runtimes" --strip-components 1 package/bin/node
    touch "$runtimes/.ready"
  fi
  [[ ${run[0]} == env ]] || run+=(-L "$runtimes/$processor-conda-linux-gnu/sysroot" -E "LD_LIBRARY_PATH=$runtimes/lib")
fi

tar -xzf "dist/dagstack-config-cli-$platform.tar.gz" -C "$work"
pool_size=$(cd examples/config && "${run[@]}" "$work/dagstack-config" get database.pool_size --env production)
[[ $pool_size == 100 ]] || { echo "the command line gave $pool_size" >&2; exit 1; }
echo "the command line runs for $platform"

cargo build --profile "$profile" --locked -p dagstack-config-conformance --bin conformance-rust
CGO_ENABLED=1 GOARCH=$go_arch CC="zig cc -target $ZIG_TARGET" PATH=$PATH:$root/.build/zig/bin \
  go build -C conformance/drivers/go -trimpath -tags "$libc" -o "$work/conformance-go"
languages=rust,go
options+=(--driver "rust=${run[*]} $CARGO_TARGET_DIR/$triple/$profile/conformance-rust")
options+=(--driver "go=${run[*]} $work/conformance-go")

if [[ $libc == gnu ]]; then
  languages+=,python,node
  .build/zig/bin/pip install --quiet --disable-pip-version-check --constraint ci/python-requirements.txt \
    --target "$runtimes/lib/python3.11/site-packages" --upgrade --no-compile --python-version 3.11 --only-binary :all: \
    --platform "manylinux_${GLIBC/./_}_$processor" --platform "manylinux_2_17_$processor" \
    dist/dagstack_config-*-manylinux*_"$processor".whl
  options+=(--driver "python=${run[*]} $runtimes/bin/python conformance/drivers/python/driver.py")

  cp conformance/drivers/node/*.mjs "$work"
  echo '{ "private": true }' >"$work/package.json"
  npm install --silent --no-audit --no-fund --prefix "$work" --no-update-notifier --cpu "$node_arch" "$root"/dist/dagstack-config-*.tgz \
    "zod@$(node -p 'require("./package.json").devDependencies.zod')"
  options+=(--driver "node=${run[*]} $runtimes/bin/node $work/driver.mjs")
else
  echo "not run: Python and Node, whose makers publish no build for musl in a package registry"
fi

"$CARGO_TARGET_DIR/release/conformance" --languages "$languages" "${options[@]}" "${@:3}"
