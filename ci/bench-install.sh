#!/usr/bin/env bash
# Installs one language's peers, and our package from dist/, into .build/bench/<language>.
# `clients` stands for the program that has no package of ours in it.
set -euo pipefail
cd "$(dirname "$0")/.."

root=$PWD
language=$1
home=$root/.build/bench/$language
mkdir -p "$home"

install_rust() {
  # Starting from the project's lock file gives the core the dependencies that it ships with.
  cp "$root/Cargo.lock" "$root/bench/rust/"
  local profile=${DIST_PROFILE:-dist}
  export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
  cargo build --manifest-path "$root/bench/rust/Cargo.toml" --profile "$profile"
  cp "$CARGO_TARGET_DIR/$profile/dagstack-config-bench" worker
  cargo tree --manifest-path "$root/bench/rust/Cargo.toml" --depth 1 --prefix none >versions.txt
}

install_python() {
  cp -R "$root"/bench/python/. .
  # Two environments, as the earlier package has the same name as ours. Both get the same pydantic.
  local pip=(-m pip --disable-pip-version-check --quiet install --constraint "$root/ci/python-requirements.txt")
  for venv in ours peers; do [[ -d $venv ]] || "${PYTHON:-python3}" -m venv $venv; done
  ours/bin/python "${pip[@]}" --force-reinstall "$root"/dist/dagstack_config-*.whl
  peers/bin/python "${pip[@]}" --requirement requirements.txt
  ours/bin/python -m compileall -q libraries
  peers/bin/python -m pip --disable-pip-version-check freeze | sed 's/==/ /' >versions.txt
}

install_node() {
  cp -R "$root"/bench/node/. .
  rm -rf node_modules/@dagstack package-lock.json
  npm install --no-audit --no-fund --no-package-lock --prefer-offline "$root"/dist/dagstack-config-*.tgz
  npm ls --parseable --long | sed -E 's/.*:(.+)@([^@]+)$/\1 \2/' >versions.txt
}

install_cli() {
  cp "$root"/bench/cli/package.json .
  npm install --no-audit --no-fund --no-package-lock --prefer-offline --ignore-scripts
  npm ls --parseable --long | sed -E 's/.*:(.+)@([^@]+)$/\1 \2/' >versions.txt
}

install_go() {
  rm -f ./*.go go.sum
  cp -R "$root"/bench/go/. .
  # Every build of our module has the same version, so no cache may keep an earlier one.
  GOPROXY=file://$root/dist/goproxy,$(go env GOPROXY)
  GOFLAGS="$(go env GOFLAGS) -modcacherw -mod=mod"
  export GOPROXY GOFLAGS GOMODCACHE=$root/.build/bench/go-modules GONOSUMDB=go.dagstack.dev/config GOWORK=off
  # The build cache has an index of each module's files, by version.
  export GODEBUG=goindex=0
  rm -rf "$GOMODCACHE"/{,cache/download/}go.dagstack.dev
  go get "go.dagstack.dev/config@$(<"$root/dist/goproxy/go.dagstack.dev/config/@v/list")"
  for library in $(sed -n 's|^//go:build ||p' ./*.go | sort -u); do
    go vet -tags "$library"
    # A program without C in it starts sooner, so the peers are built that way.
    CGO_ENABLED=$([[ $library == ours ]] && echo 1 || echo 0) go build -tags "$library" -o "bin/$library"
  done
  go vet -tags ours ./service
  go vet -tags viper ./service
  CGO_ENABLED=0 go build -tags viper -ldflags '-s -w' -o bin/service-viper ./service
  go build -tags ours -ldflags '-s -w' -o bin/service-ours ./service
  # It looks up no name or user, which is all that the linker warns of with a static glibc.
  go build -tags ours,netgo,osusergo -ldflags '-s -w -extldflags -static' -o bin/service-static ./service
  grep -E '^\s' go.mod >versions.txt
}

install_clients() {
  rm -f ./*.go go.sum
  cp "$root"/bench/clients/* .
  GOFLAGS="$(go env GOFLAGS) -mod=mod"
  export GOFLAGS GOWORK=off CGO_ENABLED=0
  go build -o worker
  go vet
  grep -E '^\s' go.mod >versions.txt
}

cd "$home"
"install_$language"
