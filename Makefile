PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test figures benchmarks

demo: .venv/samples.installed
	$(BIN)/python gallery/demo.py demo-output

test: .venv/test.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2 -rs

figures: .venv/samples.installed
	$(BIN)/python gallery/figures.py docs/figures

benchmarks: .venv/benchmarks.installed
	$(if $(DATA),,$(error name the data folder: make benchmarks DATA=folder))
	for part in quality quality_photos quality_walls quality_ridges quality_grow quality_nipcnn held_out; \
	do $(BIN)/python benchmarks/$$part.py "$(DATA)" || exit; done
	$(BIN)/python benchmarks/speed.py "$(DATA)"

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/%.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --only-binary :all: --editable ".[$*]"
	touch $@
