#!/usr/bin/env bash
# Packs the built Node package into dist/, with the addons in the folders given.
# By default those are the host's and any that were built for other platforms.
set -euo pipefail

[[ $# -gt 0 ]] || set -- .build/addons bindings-node/build
rm -f dist/*.tgz
node bindings-node/scripts/pack.mjs dist "$@"
