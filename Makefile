PYTHON ?= python3
STARTER ?= runs/starter
BIN := .venv/bin
INSTALLED := .venv/.installed
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile
FOLDERS := configuration modeling_tod tokenization trainers

.PHONY: install quickstart starter docs lint pytest test test-all

install: $(INSTALLED)

$(INSTALLED): setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

quickstart: install
	$(BIN)/todkit pretrain --output_dir runs/quickstart --overwrite_output_dir --max_minutes 1.5

# Needs TODKIT_DATA. A run that was stopped goes on. STARTER_FLAGS takes --max_minutes, --passes and --model todkit:starter.
starter: install
	$(BIN)/python -m benchmarks.starter.train --output_dir $(STARTER) $(STARTER_FLAGS)
	$(BIN)/python -m benchmarks.starter.pack $(STARTER)

# Writes build/site. A broken link or anchor fails it.
docs: install
	$(BIN)/mkdocs build --strict

# mypy needs the folders inside the package, as they are once installed, so it reads a tree of links.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/typed && mkdir -p build/typed/todkit
	ln -s $(foreach path,$(filter-out %/__pycache__,$(wildcard todkit/*)) $(FOLDERS),"$(CURDIR)/$(path)") build/typed/todkit
	$(BIN)/mypy build/typed/todkit
	$(BIN)/python tools/check_imports.py

# mypy uses one core, so the tests run beside it.
test: install
	$(MAKE) --jobs 2 --no-print-directory lint pytest

pytest: install
	$(PYTEST) -m "not slow"

test-all: lint
	$(PYTEST)
