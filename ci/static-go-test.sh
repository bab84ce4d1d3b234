#!/usr/bin/env bash
# Builds a static Go program for the musl platform given, as the manual says, and runs it in an empty root.
set -euo pipefail
cd "$(dirname "$0")/.."

root=$PWD
case $1 in
  linux-x64-musl) go_arch=amd64 processor=x86_64 ;;
  linux-arm64-musl) go_arch=arm64 processor=aarch64 ;;
esac
module=go.dagstack.dev/config
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# The user's module cache may hold an earlier build of this version, and must not be given this one.
export GOMODCACHE=$scratch/modules GOWORK=off GOFLAGS='-modcacherw -trimpath' PATH=$PATH:$root/.build/zig/bin

mkdir "$scratch/project" "$scratch/root"
cd "$scratch/project"
grep -v '^//go:build' "$root/ci/static-go.go" >main.go
go mod init example.com/try 2>/dev/null
# Not downloaded yet, so the next command has to reach the usual proxy too.
go mod edit -require=github.com/google/uuid@v1.6.0
GOPROXY="file://$root/dist/goproxy,$(go env GOPROXY)" GONOSUMDB="$module,$(go env GONOSUMDB)" \
  go get "$module@$(<"$root/dist/goproxy/$module/@v/list")"
go mod tidy

export CGO_ENABLED=1 GOARCH=$go_arch CC="zig cc -target $processor-linux-musl"
said=$(go build -tags musl -ldflags '-extldflags -static' -o ../root/program 2>&1) || true
[[ -z $said ]] || { echo "the build must be silent, but said: $said" >&2; exit 1; }
said=$(go build "$module/internal/native" 2>&1) || true
[[ $said == *'build with -tags musl'* ]] || { echo "a build without the tag must name it, but said: $said" >&2; exit 1; }

command=(/program)
if [[ $processor != "$(uname -m)" ]]; then
  cp "$(command -v "qemu-$processor-static")" ../root/qemu
  command=(/qemu /program)
fi
unshare --map-root-user --net python3 "$root/ci/empty_root.py" "$scratch/root" "${command[@]}"
echo "go: a static program for $1 resolves a name and speaks TLS in an empty root"
