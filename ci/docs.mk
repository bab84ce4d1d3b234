# The manual: its site, and its code blocks in three suites. docs/development.md says which block belongs to which.
.PHONY: docs test-docs test-docs-servers test-services

run_blocks = .build/venv/bin/python ci/doc_examples.py $(1) $(PAGES)
PAGES ?= README.md $(wildcard docs/*.md docs/guides/*.md) examples/services/README.md

test-docs: build
	.build/venv/bin/pytest --quiet ci/doc_examples_test.py
	$(call run_blocks,plain)

test-servers: test-docs-servers
test-docs-servers: servers .build/bin/promtool cli-build python-build
	$(call run_blocks,servers)

# It installs what `make dist` left in dist/, and builds nothing.
test-services: servers .build/bin/promtool .build/venv/.ready
	$(call run_blocks,packages)

.build/bin/promtool:
	ci/install-promtool.sh $@

docs: rust-doc .build/venv/.ready .build/site-venv/.ready node_modules/.package-lock.json docs/site/node_modules/.package-lock.json
	.build/venv/bin/pytest --quiet ci/doc_site_test.py
	.build/site-venv/bin/python ci/doc_site.py

.build/site-venv/.ready: docs/site/requirements.txt | .build/venv/.ready
	$(PYTHON) -m venv --without-pip $(@D)
	.build/venv/bin/pip --python $(@D)/bin/python install --quiet --no-compile --requirement $<
	touch $@

docs/site/node_modules/.package-lock.json: docs/site/package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund --prefix docs/site
