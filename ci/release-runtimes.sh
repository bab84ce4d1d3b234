#!/usr/bin/env bash
# Runs the examples, each binding's tests and the conformance suite on the Python, Node and Go of the conda environment
# given. The code under test is what `make dist` built.
set -euo pipefail

project=$1-project
export PATH=$1/bin:$PATH CC=cc CGO_ENABLED=1 GOTOOLCHAIN=local
ci/release-try.sh "$project"

"$project/venv/bin/pip" install --quiet --requirement ci/python-requirements.txt
"$project/venv/bin/pytest" --quiet
npm test --silent
go test -C bindings-go ./...

go build -C conformance/drivers/go -o "$project/conformance-go"
"$CARGO_TARGET_DIR/release/conformance" --languages python,node,go --driver "go=$project/conformance-go" \
  --driver "python=$project/venv/bin/python conformance/drivers/python/driver.py"
