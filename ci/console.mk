# The console. Its built files are committed, so that building the binary needs no Node.
.PHONY: console-build console-lint console-test

CONSOLE_MODULES := cli/console/node_modules/.package-lock.json

$(CONSOLE_MODULES): cli/console/package.json cli/console/package-lock.json
	@command -v npm >/dev/null || { echo "Node 20 or later is needed: https://nodejs.org" >&2; exit 1; }
	cd cli/console && npm ci --ignore-scripts --no-audit --no-fund

console-build: $(CONSOLE_MODULES)
	cd cli/console && npm run --silent build

# Also fails if cli/console/dist is not what the sources build.
lint: console-lint
console-lint: $(CONSOLE_MODULES)
	cd cli/console && npm run --silent lint

# Some tests also run on etcd behind nginx, and follow a change into a Node program.
console-test: $(CONSOLE_MODULES) cli-build node-build servers
	cd cli/console && CLI="$(CLI)" npm test --silent
