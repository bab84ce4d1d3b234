#!/usr/bin/env bash
# Installs the packages in dist/ into the folder given, with the Python, Node and Go on PATH, and runs each example.
# It needs no Rust, and also runs on macOS and in Git's bash on Windows. LOADER is put before each program that is run.
set -euo pipefail
cd "$(dirname "$0")/.."

root=$PWD url=file://$PWD scripts=venv/bin
if [[ $OSTYPE == msys* || $OSTYPE == cygwin* ]]; then
  root=$(cygpath --mixed "$root") scripts=venv/Scripts
  url=file:///$root
fi
read -ra loader <<<"${LOADER:-env}"
module=go.dagstack.dev/config
zod=zod@$(node -p 'require("./package.json").devDependencies.zod')

rm -rf "${1:?}"
mkdir -p "$1"
cd "$1"
cp "$root"/examples/{config/*,python/main.py,node/main.mjs,go/main.go} .
export DAGSTACK_ENV=production

run_example() {
  "${loader[@]}" "$@" app-config.yaml | tr -d '\r' | diff expected-output.txt -
}

python -m venv venv
# The names alone would also match the earlier packages on PyPI.
"$scripts/python" -m pip download --quiet --no-index --no-deps --only-binary :all: --find-links "$root/dist" \
  dagstack-config dagstack-config-cli
"$scripts/python" -m pip install --quiet --constraint "$root/ci/python-requirements.txt" ./*.whl
run_example "$scripts/python" main.py
echo "the wheel runs on $(python --version)"

[[ $("${loader[@]}" "$scripts/dagstack-config" get database.pool_size) == 100 ]]
echo "the command line runs"

echo '{ "private": true }' >package.json
npm install --silent --no-audit --no-fund --prefer-offline "$root"/dist/dagstack-config-*.tgz "$zod"
run_example "$(command -v node)" main.mjs
echo "the npm package runs on Node $(node --version)"

# The user's module cache may hold an earlier build of this version, and must not be given this one.
export GOMODCACHE=$PWD/go-modules GOWORK=off GOFLAGS='-modcacherw -buildvcs=false' GOTOOLCHAIN=local CGO_ENABLED=1
# Go's index of a module's files would also outlive that build.
export GODEBUG=goindex=0
go mod init example.com/try 2>/dev/null
GOPROXY=$url/dist/goproxy,$(go env GOPROXY) GONOSUMDB=$module go get "$module@$(<"$root/dist/goproxy/$module/@v/list")"
go build -o "example$(go env GOEXE)" main.go
run_example ./example
echo "the Go module runs on $(go env GOVERSION)"
