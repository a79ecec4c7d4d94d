PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup run test lint bench results docs gpu-check slurm-check

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[auto,chem,dev,hub,slurm,tensorboard]'
	$(BIN)/python -m compileall -q src
	touch $@

run: setup
	$(BIN)/python run.py $(or $(ARGS),experiment=demo)

test: setup
	$(BIN)/pytest --numprocesses 2 --dist worksteal $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: setup
	$(BIN)/python -m benchmarks $(ARGS)

results: setup
	$(BIN)/python -m benchmarks.results $(ONLY) $(if $(MISSING),--missing)

docs: setup
	$(BIN)/python docs/keys.py

# It installs nothing, so that it needs no network: make gpu-check GPU_PYTHON=python3
GPU_PYTHON ?= $(firstword $(wildcard $(BIN)/python) $(PYTHON))
gpu-check: export PYTHONPATH := $(CURDIR)/src$(if $(PYTHONPATH),:$(PYTHONPATH))
gpu-check:
	$(GPU_PYTHON) -c "import torch; print(torch.cuda.get_device_name())"
	$(GPU_PYTHON) -m pytest tests/test_cuda.py
	LRGNN_BENCH_GENERATED=1 $(GPU_PYTHON) -m benchmarks --device cuda search finetune

slurm-check: setup
	PATH="$(CURDIR)/$(BIN):$$PATH" tests/slurm/check.sh
