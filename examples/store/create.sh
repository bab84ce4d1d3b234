#!/bin/sh
# Makes a store of the sample entries in a new directory: create.sh DIRECTORY [PROGRAM]
set -eu
sample=$(dirname "$0")
mkdir "$1"
cp "$sample"/entries/*.yaml "$1"
# In a real system, each component registers its own schema as it starts.
for schema in "$sample"/schemas/*.json; do
    "${2:-dagstack-config}" store register "$(basename "$schema" .json)" --schema "$schema" --store "$1" >/dev/null
done
