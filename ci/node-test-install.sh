#!/usr/bin/env bash
# Installs the Node package outside the checkout, from dist/ and from a git URL, and uses it.
set -euo pipefail

root=$PWD
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
zod=zod@$(node -p 'require("./package.json").devDependencies.zod')

install_and_run() {
  local project=$scratch/$1 package=$2
  mkdir "$project"
  cp examples/node/main.mjs "$project"
  (
    cd "$project"
    echo '{ "private": true }' >package.json
    npm install --no-audit --no-fund --prefer-offline "$package" "$zod"
    DAGSTACK_ENV=production node main.mjs "$root/examples/config/app-config.yaml" |
      diff "$root/examples/config/expected-output.txt" -
    node -e 'import("@dagstack/config").then(({ Config }) =>
      assert.equal(Config, require("@dagstack/config").Config))'
  )
  echo "node: the package from $1 runs the example"
}

packages=(dist/*.tgz)
if [[ ${#packages[@]} -ne 1 ]]; then
  echo "expected one package in dist/, found: ${packages[*]}" >&2
  exit 1
fi

# The built package must need no Rust, so here cargo only fails.
mkdir "$scratch/no-rust"
ln -s "$(type -P false)" "$scratch/no-rust/cargo"
PATH=$scratch/no-rust:$PATH install_and_run dist "$root/${packages[0]}"

if [[ -d ${CORPUS:-} ]]; then
  cargo build --release -p dagstack-config-conformance
  cp conformance/drivers/node/*.mjs "$scratch/dist"
  "$CARGO_TARGET_DIR/release/conformance" --corpus "$CORPUS" --sets real --languages node \
    --driver "node=node $scratch/dist/driver.mjs"
else
  echo "node: no corpus at '${CORPUS:-}', so its real files were not run"
fi

ln -s "$root/ci/copy-rustc" "$scratch"
RUSTC_WORKSPACE_WRAPPER=$scratch/copy-rustc install_and_run git "git+file://$root"
