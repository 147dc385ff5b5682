PYTHON ?= python3
BIN := $(if $(filter Windows_NT,$(OS)),.venv/Scripts,.venv/bin)

.PHONY: demo test lint bench

demo: .venv/.installed
	$(BIN)/aia demo

test: .venv/.dev
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p aia_core -p nodes
	$(BIN)/lint-imports

bench: .venv/.dev
	$(if $(FOOTAGE),,$(error name a folder with clips/ and faces/ of generated people: make bench FOOTAGE=DIR))
	$(BIN)/python benchmarks/speed.py --footage "$(FOOTAGE)"
	$(BIN)/python benchmarks/commands.py --footage "$(FOOTAGE)"
	$(BIN)/python benchmarks/device.py --footage "$(FOOTAGE)"
	$(BIN)/python -m benchmarks.each_node --footage "$(FOOTAGE)"
	$(BIN)/python -m benchmarks.graph

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade pip

.venv/.installed: pyproject.toml requirements.txt | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --editable .
	touch $@

.venv/.dev: pyproject.toml requirements.txt tests/nodes/requirements.txt | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable ".[dev]" --requirement tests/nodes/requirements.txt
	touch $@ .venv/.installed
