PYTHON ?= python3
TESTS ?= -m long tests/long tests/pipeline tests/training
BIN := .venv/bin
UV_INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode \
	$(if $(PIP_FIND_LINKS),--find-links "$(PIP_FIND_LINKS)")
INSTALL := $(UV_INSTALL) --python $(BIN)/python -c constraints.txt

.PHONY: all install test test-long test-lowest lint

all: install
	$(BIN)/mixrformer run --demo
	@echo "To use these commands, first run: source $(BIN)/activate"

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(INSTALL) -e ".[dev]"
	touch $@

test: install
	$(BIN)/pytest -q -n 2 --dist worksteal -m "not long"

test-long: install
	$(INSTALL) -e ".[dev,team]"
	$(BIN)/pytest -q -n 2 --dist worksteal $(TESTS)

test-lowest: install
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(UV_INSTALL) --python .venv/lowest --resolution lowest-direct -e ".[dev]"
	.venv/lowest/bin/pytest -q -n 2 --dist worksteal -m "not long"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
