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

PEERS ?= .venv/peers/bin/python

bench: .venv/installed-for-bench $(if $(PEERS),.venv/installed-peers)
	$(BIN)/python benchmarks/speed.py $(BENCH) $(if $(PEERS),--peers $(PEERS))

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	@echo "Installing cognimat into .venv ..."
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile --editable .
	@touch $@

.venv/installed-for-tests: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[test]'
	@touch $@ .venv/installed

.venv/installed-for-bench: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[bench]'
	@touch $@ .venv/installed

.venv/installed-peers: benchmarks/peers.txt
	$(PYTHON) -m venv .venv/peers
	.venv/peers/bin/pip install --quiet --disable-pip-version-check --requirement $<
	.venv/peers/bin/pip install --quiet --disable-pip-version-check --no-deps fcmpy
	@touch $@
