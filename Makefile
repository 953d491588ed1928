PYTHON ?= python3
BACKBONE ?= runs/backbone
RECIPE ?= fast
BIN := .venv/bin
INSTALLED := .venv/.installed
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile
FOLDERS := configuration modeling_tod tokenization trainers

.PHONY: install quickstart backbone docs lint test test-all

install: $(INSTALLED)

$(INSTALLED): setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

quickstart: install
	$(BIN)/todkit pretrain --output_dir runs/quickstart --overwrite_output_dir --max_minutes 1.5

# Both scripts go on from where they were stopped. BACKBONE_FLAGS takes --max_minutes and --hub_model_id.
backbone: install
	$(BIN)/python benchmarks/backbone.py --output_dir $(BACKBONE) --recipe $(RECIPE) $(BACKBONE_FLAGS)
	$(BIN)/python benchmarks/study.py $(BACKBONE) --recipe $(RECIPE)

# Writes build/site. A broken link or anchor fails it.
docs: install
	$(BIN)/mkdocs build --strict

# mypy needs the folders inside the package, as they are once installed, so it reads a tree of links.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/typed && mkdir -p build/typed/todkit
	ln -s $(foreach path,$(filter-out %/__pycache__,$(wildcard todkit/*)) $(FOLDERS),"$(CURDIR)/$(path)") build/typed/todkit
	$(BIN)/mypy build/typed/todkit benchmarks examples tools
	$(BIN)/python tools/check_imports.py

test: lint
	$(PYTEST) -m "not slow"

test-all: lint
	$(PYTEST)
