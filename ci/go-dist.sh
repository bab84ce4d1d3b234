#!/usr/bin/env bash
# Writes dist/goproxy: a module proxy folder whose one module holds each static library in bindings-go/lib.
set -euo pipefail
cd "$(dirname "$0")/.."

module=go.dagstack.dev/config
version=v$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
stage=$PWD/.build/go/dist
out=$PWD/dist/goproxy/$module/@v

rm -rf "$stage" dist/goproxy
mkdir -p "$stage/$module@$version" "$out"
tar -C bindings-go --exclude=./ffi --exclude='*_test.go' --exclude=.gitignore -cf - . | tar -C "$stage/$module@$version" -xf -
cp LICENSE LICENSE-THIRD-PARTY "$stage/$module@$version"

go run ci/go-zip.go "$stage" >"$out/$version.zip"
cp bindings-go/go.mod "$out/$version.mod"
echo "{\"Version\": \"$version\"}" >"$out/$version.info"
echo "$version" >"$out/list"
echo "wrote dist/goproxy/$module/@v/$version.zip"
