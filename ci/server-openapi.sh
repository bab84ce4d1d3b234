#!/usr/bin/env bash
# Holds a server on the sample store to the description that it serves. Run by `make test-openapi`.
set -euo pipefail
program=$1 schemathesis=$2 root=$PWD
work=$(mktemp -d)
trap 'kill "${server:-}" 2>/dev/null; wait; rm -rf "$work"' EXIT
cd "$work"

"$root/examples/store/create.sh" store "$program"
token=$("$program" token create tester --store store --tokens tokens.json)
mkfifo started
"$program" serve --store store --tokens tokens.json --listen 0 >started &
server=$!
read -r _ _ url <started

check() {
    NO_PROXY=127.0.0.1 "$schemathesis" --config-file "$root/ci/server-schemathesis.toml" run "$url/openapi.json" \
        --header "Authorization: Bearer $token" --seed "${SEED:-1}" --max-examples "${EXAMPLES:-40}" "$@"
}
# First while the sample's entries are sure to exist.
check --exclude-method DELETE --phases examples,coverage,fuzzing
check
