PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= test
BIN := $(VENV)/bin
READY := $(VENV)/.installed-$(EXTRAS)
PYTEST = $(BIN)/pytest -n auto --maxprocesses 2 --dist loadfile $(PYTEST_OPTIONS)

.PHONY: demo test test-all answers pictures docs lint wheel-test floor-test benchmark

demo: $(READY)
	$(BIN)/coolerdiff demo -o coolerdiff-demo --force

test: $(READY)
	$(PYTEST) -m "not (slow or browser or public_data or cooltools)"
	@echo "Left to 'make test-all': the slow, browser, public-data and cooltools tests."

test-all: $(READY) $(BIN)/snakemake
	$(PYTEST)

# Asks R again for the answers in tests/stored/. It needs edgeR and data.table.
answers: $(READY)
	rm -f tests/stored/edger/*.npz
	COOLERDIFF_REMAKE_ANSWERS=1 $(BIN)/pytest -m "not public_data" -k "edger or test_parity"

# Rewrites the pictures and the printed numbers of the README, the tutorial and the questions.
pictures: $(READY)
	COOLERDIFF_REMAKE_ANSWERS=1 $(BIN)/pytest tests/test_docs.py -k shows_what

docs: $(READY) $(BIN)/sphinx-build
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning --conf-dir docs . site
	cp site/README.html site/index.html
	@echo "Open site/index.html"

$(BIN)/sphinx-build: | $(READY)
	$(BIN)/python -m pip install --quiet --editable ".[docs]"

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

wheel-test: $(READY)
	$(BIN)/python tests/installs.py

floor-test:
	$(PYTHON) tests/installs.py --floors

benchmark: $(READY)
	$(BIN)/python benchmarks/speed.py

# For the example workflow. It gets its own environment, because its pins would move the package's.
$(BIN)/snakemake: | $(READY)
	$(PYTHON) -m venv $(VENV)/snakemake
	$(VENV)/snakemake/bin/python -m pip install --quiet "snakemake>=8"
	ln -sf ../snakemake/bin/snakemake $@

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[$(EXTRAS)]"
	touch $@
