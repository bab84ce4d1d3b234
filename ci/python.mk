# The Python binding. Its tools and an editable install of the package live in $(VENV).
PYTHON ?= python3
VENV := $(CURDIR)/.build/venv
MATURIN := VIRTUAL_ENV="$(VENV)" "$(VENV)/bin/maturin"

.PHONY: python-build python-lint python-test python-demo python-dist python-test-install

.build/venv/.ready: ci/python-requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
		|| { echo "Python 3.11 or later is needed: install it, or set PYTHON." >&2; exit 1; }
	$(PYTHON) -m venv "$(VENV)"
	"$(VENV)/bin/pip" install --quiet --requirement $<
	touch $@

python-build: .build/venv/.ready
	PIP_QUIET=1 $(MATURIN) develop --release --locked --quiet

python-lint: python-build
	"$(VENV)/bin/ruff" check
	"$(VENV)/bin/ruff" format --check
	"$(VENV)/bin/mypy"
	"$(VENV)/bin/python" -m mypy.stubtest --mypy-config-file pyproject.toml dagstack.config._native

python-test: python-build
	"$(VENV)/bin/pytest" --quiet
	cd examples/fastapi && "$(VENV)/bin/python" -m pytest --quiet .

python-demo: python-build
	@echo '== Python'
	@DAGSTACK_ENV=production "$(VENV)/bin/python" examples/python/main.py examples/config/app-config.yaml

python-dist: .build/venv/.ready
	rm -f dist/dagstack_config-*
	$(MATURIN) build --profile $(DIST_PROFILE) --locked --quiet --out dist $(DIST_MATURIN_FLAGS)
	$(MATURIN) sdist --out dist

python-test-install: python-dist
	PYTHON="$(PYTHON)" CORPUS="$(CORPUS)" ci/python-test-install.sh
