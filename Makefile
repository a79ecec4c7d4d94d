PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup run test lint bench slurm-check

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[chem,dev,hub,slurm,tensorboard]'
	touch $@

run: setup
	$(BIN)/python run.py $(ARGS)

test: setup
	$(BIN)/pytest --numprocesses 2 --dist worksteal $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: setup
	$(BIN)/python -m benchmarks $(ARGS)

slurm-check: setup
	PATH="$(CURDIR)/$(BIN):$$PATH" tests/slurm/check.sh
