# Each target makes the virtual environment that it needs, so there is no other set-up.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-all lint bench soak mutants

demo: .venv/installed
	$(BIN)/cognimat run examples/cartpole.toml

test: .venv/installed-for-tests
	$(BIN)/python -m pytest -n auto --dist worksteal -m "not slow"

test-all: .venv/installed-for-tests
	$(BIN)/python -m pytest -n auto --dist worksteal

SEEDS ?= 0 300

soak: .venv/installed
	$(BIN)/python tests/soak.py $(SEEDS)

mutants: .venv/installed
	$(BIN)/python tests/mutants.py

lint: .venv/installed-for-tests
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed
	$(BIN)/python benchmarks/speed.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	@echo "Installing cognimat into .venv ..."
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile --editable .
	@touch $@

.venv/installed-for-tests: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[test]'
	@touch $@ .venv/installed
