PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint bench gpu

demo: $(INSTALLED)
	$(BIN)/monai-topo demo

test: $(INSTALLED)
	$(BIN)/python -m pytest -q

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt itk-elastix
	$(BIN)/python -m benchmarks.wide

# Runs in the environment that is active, as the pinned one may not hold the CUDA build of torch that the GPU needs.
gpu:
	$(PYTHON) -m pytest -q -m gpu tests/gpu
	$(PYTHON) -m benchmarks.gpu

$(INSTALLED): setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[dev]"
	touch $@
