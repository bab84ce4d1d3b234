#!/usr/bin/env bash
# Runs the packages in dist/ on the loader and libraries of glibc $GLIBC. The argument is a conda environment that has
# those, and a Python and a Node that are built for them.
set -euo pipefail

libraries=$(echo "$1"/*/sysroot/lib64)
export LOADER="$libraries/ld-$GLIBC.so --inhibit-cache --library-path $libraries:$1/lib"

# shellcheck disable=SC2086
loaded=$($LOADER "$1/bin/python" -c 'import os; print(os.confstr("CS_GNU_LIBC_VERSION"))')
[[ $loaded == "glibc $GLIBC" ]] || { echo "expected glibc $GLIBC, but Python runs on $loaded" >&2; exit 1; }
echo "on $loaded:"

# Go's library is linked by its user, here against the old glibc. Zig's unwinder stands in for libgcc's.
PATH=$1/bin:$PATH CC=$PWD/ci/portable-cc CGO_LDFLAGS=-lunwind ci/release-try.sh "$1-glibc"
