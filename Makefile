PYTHON ?= python3
BIN := .venv/bin

.PHONY: all install test test-long lint

all: install
	$(BIN)/mixrformer run --demo

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -e ".[dev]" \
		-c constraints.txt $(if $(PIP_FIND_LINKS),--find-links "$(PIP_FIND_LINKS)")
	touch $@

test: install
	$(BIN)/pytest -q -n 2 --dist loadgroup

test-long: install
	$(BIN)/pytest -q tests/long

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
