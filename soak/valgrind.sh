#!/usr/bin/env bash
# Runs rounds of the Go program, and so the C interface, under valgrind. The arguments are its two builds.
set -euo pipefail
annotated=$1 plain=$2
template=$(cd "$(dirname "$0")" && pwd)/app.yaml
command -v valgrind >/dev/null || { echo "valgrind is needed: install it, or run make soak-bindings." >&2; exit 1; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Leaves valgrind's report in $log.
run() {
  local folder
  folder=$(mktemp -d -p "$work")
  log=$folder/valgrind.log
  cp "$template" "$folder/template.yaml"
  for _ in $(seq 5); do printf 'round\nround\ncollect\n'; done |
    (cd "$folder" && GODEBUG=asyncpreemptoff=1 valgrind --fair-sched=yes --log-file="$log" "$@" >/dev/null)
}

# Only a build with Go's `valgrind` tag tells valgrind where the goroutines' stacks are.
run --leak-check=no "$annotated"
grep 'ERROR SUMMARY: 0 errors' "$log" || { cat "$log"; exit 1; }

# The search for leaks gives up on that build's heap, so it gets the plain one, whose other reports are noise.
run --leak-check=full --show-leak-kinds=definite --undef-value-errors=no "$plain"
grep 'definitely lost: 0 bytes' "$log" || { sed -n '/HEAP SUMMARY/,$p' "$log"; exit 1; }
