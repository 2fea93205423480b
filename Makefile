PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: setup demo test lint test-slow test-cluster notebooks bench docs lock

setup: $(INSTALLED)
	@$(BIN)/iatro jars > /dev/null

$(INSTALLED): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "iatro needs Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock uv
	@# Compiled now, as pip would: where Python may not keep bytecode, every start takes three times as long.
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --requirements requirements.lock --editable .
	$(BIN)/python -m compileall -q lib jobs synth schemas conf
	@touch $@

demo: setup
	$(BIN)/iatro demo

test: setup lint
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-slow: setup
	$(BIN)/pytest -m slow

test-cluster: setup
	$(BIN)/pytest -m slow tests/cluster

notebooks: setup
	$(BIN)/iatro demo
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/pytest --nbmake --nbmake-timeout 900 notebooks

bench: setup
	for name in ingest doses matching bigru search attribution logit refresh; do \
		$(BIN)/python -m benchmarks.$$name || exit; \
	done

docs: $(INSTALLED)
	$(BIN)/python docs/generate.py

lock: $(INSTALLED)
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		pyproject.toml --output-file requirements.lock
