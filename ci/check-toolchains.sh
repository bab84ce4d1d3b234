#!/usr/bin/env bash
# Stops with one line if a toolchain is missing or too old.
# Its arguments are the folders of further Go modules to be built, whose go.mod may ask for a newer Go.
set -euo pipefail

# need NAME MINIMUM WHERE COMMAND...
need() {
  local name=$1 minimum=$2 where=$3 found
  shift 3
  found=$("$@" 2>/dev/null | grep -Eo '[0-9]+\.[0-9]+(\.[0-9]+)?' | head -n 1) || found=
  if [[ -z $found || $(printf '%s\n' "$minimum" "$found" | sort -V | head -n 1) != "$minimum" ]]; then
    echo "$name $minimum or later is needed${found:+, and $found is installed}: $where" >&2
    exit 1
  fi
}

need Rust 1.91 https://rustup.rs cargo --version
need Python 3.11 https://www.python.org/downloads python3 --version
need Node 20.5 https://nodejs.org node --version
need npm 9.0 https://nodejs.org npm --version
go_version=$(for module; do sed -n 's/^go //p' "$module/go.mod"; done | cat - <(echo 1.23) | sort -V | tail -n 1)
need Go "$go_version" https://go.dev/dl go version
need 'A C compiler of version' 5.0 'install gcc or clang' cc --version
