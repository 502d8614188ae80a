PYTHON ?= python3
TESTS ?= tests/long
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
	-c constraints.txt $(if $(PIP_FIND_LINKS),--find-links "$(PIP_FIND_LINKS)")

.PHONY: all install test test-long lint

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
	$(BIN)/pytest -q -n 2 --dist loadgroup

test-long: install
	$(INSTALL) -e ".[dev,team]"
	$(BIN)/pytest -q $(TESTS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
