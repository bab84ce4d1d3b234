#!/usr/bin/env bash
# Puts promtool at the path given. conda-forge's Prometheus lacks it, so it comes from PATH or from Debian 12's package.
# That is unpacked and not installed, since installing it would start a server.
set -euo pipefail
target=$1
mkdir -p "$(dirname "$target")"
if found=$(command -v promtool); then
  exec cp "$found" "$target"
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# Lists of its own need no root.
mkdir -p "$scratch/lists/partial"
apt=(apt-get -qq -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch" -o "APT::Sandbox::User=$(id -un)")
(cd "$scratch" && "${apt[@]}" update && "${apt[@]}" download 'prometheus=2.42.0+ds-*')
dpkg-deb --extract "$scratch"/prometheus_*.deb "$scratch/package"
mv "$scratch/package/usr/bin/promtool" "$target"
