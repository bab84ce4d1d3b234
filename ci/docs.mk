# The manual's code blocks, in three suites. docs/development.md says which block belongs to which.
.PHONY: test-docs test-docs-servers test-services

run_blocks = .build/venv/bin/python ci/doc_examples.py $(1) $(PAGES)
PAGES ?= README.md $(wildcard docs/*.md) examples/services/README.md

test-docs: build
	.build/venv/bin/pytest --quiet ci/doc_examples_test.py
	$(call run_blocks,plain)

test-servers: test-docs-servers
test-docs-servers: servers cli-build python-build
	$(call run_blocks,servers)

# It installs what `make dist` left in dist/, and builds nothing.
test-services: servers .build/venv/.ready
	$(call run_blocks,packages)
