#!/usr/bin/env bash
# Runs ci/training with counters in the hot crates, and writes their profile to the file that the argument names.
set -euo pipefail
cd "$(dirname "$0")/.."

profile=$1
counts=$PWD/.build/pgo/counts

# The format of the counts changes with LLVM, so the tool must have the compiler's version.
profdata=$(rustc --print target-libdir)/../bin/llvm-profdata
if [[ ! -x $profdata ]]; then
  version=$(rustc -vV | sed -n 's/^LLVM version: //p')
  tools=$PWD/.build/llvm-$version
  profdata=$tools/bin/llvm-profdata
  if [[ ! -x $profdata ]]; then
    command -v micromamba >/dev/null || { echo 'PGO needs llvm-profdata: run `rustup component add llvm-tools`.' >&2; exit 1; }
    micromamba create --yes --quiet --prefix "$tools" --override-channels --channel conda-forge "llvm-tools=$version"
  fi
fi

# Cargo does not see the flags that a wrapper adds, so it would keep the crates that were built without counters, and
# later ship those that have them.
forget_hot_crates() { cargo clean --quiet --profile dist -p granit-parser -p dagstack-values; }
forget_hot_crates
trap forget_hot_crates EXIT

rm -rf "$counts"
mkdir -p "$counts"
RUSTC_WRAPPER=$PWD/ci/pgo-rustc PGO_FLAG=-Cprofile-generate=$counts \
  cargo run --locked --profile dist -p dagstack-config-training
"$profdata" merge --output "$profile" "$counts"
