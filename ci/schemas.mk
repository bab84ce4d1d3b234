# The outside programs that read our schemas: an editor's language server, and a type generator for each language.
.PHONY: schema-editor-test schema-export-test

SCHEMA_TOOLS := $(CURDIR)/.build/schema-tools
SCHEMA_MODULES := ci/schema-tools/node_modules/.package-lock.json

$(SCHEMA_MODULES): ci/schema-tools/package.json ci/schema-tools/package-lock.json
	cd ci/schema-tools && npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier

# The manual's examples find each generator in bin/.
.build/schema-tools/.ready: $(SCHEMA_MODULES) ci/schema-tools/requirements.txt ci/schemas.mk
	$(PYTHON) -m venv "$(SCHEMA_TOOLS)/venv"
	"$(SCHEMA_TOOLS)/venv/bin/pip" install --quiet --disable-pip-version-check --no-compile --no-deps \
		--requirement ci/schema-tools/requirements.txt
	GOBIN="$(SCHEMA_TOOLS)/bin" GOTOOLCHAIN=local go install github.com/atombender/go-jsonschema@v0.20.0
	ln -sf "$(SCHEMA_TOOLS)/venv/bin/datamodel-codegen" "$(CURDIR)"/ci/schema-tools/node_modules/.bin/json2ts \
		"$(CURDIR)"/ci/schema-tools/node_modules/.bin/quicktype "$(SCHEMA_TOOLS)/bin/"
	touch $@

test-docs: .build/schema-tools/.ready

test: schema-editor-test schema-export-test
schema-editor-test: cli-build $(SCHEMA_MODULES)
	CLI="$(CLI)" node --test ci/schema-tools/editor.test.mjs

schema-export-test: cli-build python-build node-build go-test-library
	ci/schema-exports.sh
