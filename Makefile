PYTHON ?= python3
BIN := .venv/bin

.PHONY: tour test lint bench

tour: .venv/with-tour
	$(BIN)/jupyter lab notebooks/tour.ipynb $(JUPYTER_OPTIONS)

test: .venv/with-test
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

lint: .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	cd labextension && PATH="$(abspath $(BIN)):$$PATH" npm run lint

bench: .venv/with-bench
	$(BIN)/python benchmarks/run.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Installing also builds the JavaScript, so it is done again when that changes.
.venv/with-%: pyproject.toml $(shell find labextension/src -type f) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
