.PHONY: node-build node-lint node-test node-demo node-dist node-test-install node-test-hosts

node_modules/.package-lock.json: package.json package-lock.json
	@command -v npm >/dev/null || { echo "Node 20.5 or later is needed: https://nodejs.org" >&2; exit 1; }
	npm ci --ignore-scripts --no-audit --no-fund

node-build: node_modules/.package-lock.json
	node bindings-node/scripts/build.mjs

node-lint: node-build
	npm run --silent lint

node-test: node-build examples/nestjs/node_modules/.package-lock.json
	npm test --silent
	npm test --silent --prefix examples/nestjs

examples/nestjs/node_modules/.package-lock.json: examples/nestjs/package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund --prefix examples/nestjs

node-demo: node-build
	@DAGSTACK_ENV=production node examples/node/main.mjs examples/config/app-config.yaml

node-dist: node_modules/.package-lock.json
	node bindings-node/scripts/build.mjs $(DIST_PROFILE) $(DIST_RUSTC_FLAGS)
	ci/node-dist.sh bindings-node/build

node-test-install: node-dist
	CORPUS='$(CORPUS)' ci/node-test-install.sh
	$(test_hosts)

# Bun, Deno, jest, esbuild and Next.js, on the package as it was last built.
test_hosts = node --test bindings-node/test/hosts/*.test.mjs

node-test-hosts: node-build LICENSE-THIRD-PARTY
	$(test_hosts)

node-test-install node-test-hosts: .build/node-hosts/node_modules/.package-lock.json
.build/node-hosts/node_modules/.package-lock.json: bindings-node/test/hosts/package-lock.json
	mkdir -p .build/node-hosts
	cp bindings-node/test/hosts/package*.json .build/node-hosts
	npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier --prefix .build/node-hosts
