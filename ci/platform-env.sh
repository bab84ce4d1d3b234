# shellcheck shell=bash
# Sourced with a platform's name, at the root of the checkout. Cargo and maturin then build for that platform.

platform=$1
case $platform in
  linux-x64-gnu) triple=x86_64-unknown-linux-gnu ZIG_TARGET=x86_64-linux-gnu.${GLIBC:?} ;;
  linux-arm64-gnu) triple=aarch64-unknown-linux-gnu ZIG_TARGET=aarch64-linux-gnu.${GLIBC:?} ;;
  linux-x64-musl) triple=x86_64-unknown-linux-musl ZIG_TARGET=x86_64-linux-musl ;;
  linux-arm64-musl) triple=aarch64-unknown-linux-musl ZIG_TARGET=aarch64-linux-musl ;;
  win32-x64) triple=x86_64-pc-windows-gnullvm ZIG_TARGET=x86_64-windows-gnu ;;
  darwin-arm64) triple=aarch64-apple-darwin ZIG_TARGET=aarch64-macos.11.0 ;;
  darwin-x64) triple=x86_64-apple-darwin ZIG_TARGET=x86_64-macos.11.0 ;;
  *) echo "There is no platform named $platform. docs/platforms.md lists them." >&2 && exit 1 ;;
esac
IFS=- read -r go_os go_arch libc <<<"$platform"
go_os=${go_os/win32/windows} go_arch=${go_arch/x64/amd64}
export ZIG_TARGET CARGO_BUILD_TARGET=$triple
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}

has_standard_library() {
  compgen -G "$(rustc --print target-libdir --target "$triple")/libstd-*.rlib" >/dev/null
}

# Cargo looks for the source only in its own toolchain, so both come from conda-forge, in the version that is in use.
build_standard_library_from_source() {
  local version toolchain
  version=$(rustc --version | cut -d' ' -f2)
  toolchain=$PWD/.build/cross/rust-$version
  if [[ ! -f $toolchain/.ready ]]; then
    command -v micromamba >/dev/null ||
      { echo "Run 'rustup target add $triple', or install micromamba to build without rustup." >&2 && exit 1; }
    rm -rf "$toolchain"
    micromamba create --yes --quiet --prefix "$toolchain" --override-channels --channel conda-forge --no-deps \
      "rust=$version" "rust-src=$version" "rust-std-$(rustc --print host-tuple)=$version"
    touch "$toolchain/.ready"
  fi
  export PATH=$toolchain/bin:$PATH RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std,panic_unwind
}

if ! has_standard_library; then
  if [[ ${RUST_STD:-rustup} != rustup ]] || ! rustup target add "$triple" || ! has_standard_library; then
    build_standard_library_from_source
  fi
fi

variable=${triple//-/_}
export "CC_$variable=$PWD/ci/portable-cc" "AR_$variable=$PWD/ci/portable-ar" "CARGO_TARGET_${variable^^}_LINKER=$PWD/ci/portable-cc"
# Zig adds these to unoptimised C, and Go programs would have to link their run-time library.
export "CFLAGS_$variable=-fno-sanitize=undefined -g0"
if [[ $libc == musl ]]; then
  # Rust would refuse to build a shared library. Zig still links programs statically, so one build serves both.
  # With any other spelling, maturin adds the flag again, and everything is built twice.
  export "CARGO_TARGET_${variable^^}_RUSTFLAGS=-C target-feature=-crt-static"
fi
