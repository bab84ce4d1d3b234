#!/usr/bin/env bash
# Installs the Go module outside the checkout, in each documented way, and runs the example.
set -euo pipefail
cd "$(dirname "$0")/.."

root=$PWD
module=go.dagstack.dev/config
version=$(<"dist/goproxy/$module/@v/list")
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The user's module cache may hold an earlier build of this version, and must not be given this one.
export GOMODCACHE=$scratch/modules GOWORK=off
GOFLAGS="$(go env GOFLAGS) -modcacherw -trimpath"
export GOFLAGS

new_project() {
  mkdir "$scratch/$1"
  cd "$scratch/$1"
  go mod init example.com/try 2>/dev/null
  cp "$root/examples/go/main.go" .
}

check_example() {
  DAGSTACK_ENV=production go run . "$root/examples/config/app-config.yaml" |
    diff "$root/examples/config/expected-output.txt" -
  echo "go: the example runs from $1"
}

new_project released
GOPROXY=file://$root/dist/goproxy,$(go env GOPROXY) GONOSUMDB=$module go get "$module@$version"
check_example "the released module"

if [[ -d ${CORPUS:-} ]]; then
  mkdir driver
  cp "$root"/conformance/drivers/go/*.go driver
  go build -o "$scratch/conformance-go" ./driver
  (cd "$root" && "$CARGO_TARGET_DIR/release/conformance" --corpus "$CORPUS" --sets real --languages go \
    --driver "go=$scratch/conformance-go")
else
  echo "go: no corpus folder, so its real files were not read"
fi

GOPROXY=off go mod vendor
GOMODCACHE=$scratch/no-modules check_example "a vendor folder"

new_project beside-sqlite
grep -v '^//go:build' "$root/ci/go-beside-sqlite.go" >main.go
go mod edit -require="$module@$version" -replace="$module=$GOMODCACHE/$module@$version"
go get github.com/mattn/go-sqlite3@v1.14.32
go mod tidy
go run main.go
echo "go: a program with its own SQLite links and runs"

git clone --quiet "file://$root" "$scratch/checkout"
ln -s "$root/ci/copy-rustc" "$scratch"
RUSTC_WORKSPACE_WRAPPER=$scratch/copy-rustc make -C "$scratch/checkout" go-library
new_project replaced
go mod edit -require="$module@$version" -replace="$module=$scratch/checkout/bindings-go"
go mod tidy
check_example "a clone"
