# The console. Its built files are committed, so that building the binary needs no Node.
.PHONY: console-build console-lint console-test

CONSOLE_MODULES := server/console/node_modules/.package-lock.json

$(CONSOLE_MODULES): server/console/package.json server/console/package-lock.json
	@command -v npm >/dev/null || { echo "Node 20 or later is needed: https://nodejs.org" >&2; exit 1; }
	cd server/console && npm ci --ignore-scripts --no-audit --no-fund

console-build: $(CONSOLE_MODULES)
	cd server/console && npm run --silent build

# Also fails if server/console/dist is not what the sources build.
lint: console-lint
console-lint: $(CONSOLE_MODULES)
	cd server/console && npm run --silent lint

# Some tests also run on etcd behind nginx, and follow a change into a Node program.
console-test: $(CONSOLE_MODULES) cli-build node-build servers
	cd server/console && CLI="$(CLI)" npm test --silent
