# Every target sets up .venv first. It needs Python 3.11 or later: make demo PYTHON=python3.12
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The tests run the wheel from here, with none of the packages that development tools bring.
WHEEL_VENV := .venv-wheel
# Test files that run at once. One more than the cores suits two cores, as many tests wait on servers.
JOBS ?= 3
# Python compiles what it imports, which is a small part of what pip would.
PIP_INSTALL := install --quiet --disable-pip-version-check --no-compile
# Rows of the benchmark, with any options: make bench ROWS="spacy --scale 0.1"
ROWS ?= all

.PHONY: demo test lint bench

demo: $(VENV)/.installed
	$(BIN)/onomast demo

test: $(VENV)/.installed-dev $(WHEEL_VENV)/.installed
	$(BIN)/pytest --numprocesses $(JOBS) --durations 15

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.installed-bench
	$(BIN)/python -m ops.bench $(ROWS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Onomast needs Python 3.11 or later. Name one, as in: make demo PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip $(PIP_INSTALL) --editable .
	@touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip $(PIP_INSTALL) --editable '.[$*]'
	@touch $@

$(WHEEL_VENV)/.installed: pyproject.toml $(shell find shared workers -type f -not -path '*/__pycache__/*')
	rm -rf $(WHEEL_VENV)
	$(PYTHON) -m venv $(WHEEL_VENV)
	$(WHEEL_VENV)/bin/pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir $(WHEEL_VENV)/dist .
	$(WHEEL_VENV)/bin/pip $(PIP_INSTALL) $(WHEEL_VENV)/dist/*.whl
	@touch $@
