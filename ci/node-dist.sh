#!/usr/bin/env bash
# Packs the built Node package into dist/, without the build scripts that only a git install needs.
set -euo pipefail

root=$PWD
stage=.build/node-package
rm -rf "$stage" dist/*.tgz
mkdir -p "$stage" dist
tar -xzf "$stage/$(npm pack --silent --ignore-scripts --pack-destination "$stage")" -C "$stage"
cd "$stage/package"
npm pkg delete scripts devDependencies
npm pack --silent --pack-destination "$root/dist"
