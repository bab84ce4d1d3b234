#!/usr/bin/env bash
# Packs the built Node package into dist/, with the host's addon and any that were built for other platforms.
set -euo pipefail

rm -f dist/*.tgz
node bindings-node/scripts/pack.mjs dist .build/addons bindings-node/build
