PYTHON ?= python$(shell cat .python-version)
TESTS ?= -m long tests/long tests/data tests/enhancing tests/model tests/pipeline tests/training
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -c constraints.txt

.PHONY: all install test test-long lint

all: install
	$(BIN)/mixrformer run --demo
	@echo "To use these commands, first run: source $(BIN)/activate"

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet uv
	$(INSTALL) -e ".[dev]"
	touch $@

test: install
	$(BIN)/pytest -q -n 2 --dist worksteal -m "not long"

test-long: install
	$(INSTALL) -e ".[dev,team]"
	$(BIN)/pytest -q -n 2 --dist worksteal $(TESTS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
