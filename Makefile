PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test benchmarks

demo: .venv/samples.installed
	$(BIN)/python gallery/demo.py demo-output

test: .venv/test.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2

benchmarks: .venv/benchmarks.installed

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/%.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
