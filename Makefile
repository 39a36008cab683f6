PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test lint bench dashboards constraints

demo: $(INSTALLED)
	$(BIN)/aucmon demo

test: $(INSTALLED)
	$(BIN)/python -m pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks

dashboards: $(INSTALLED)
	$(BIN)/python config/grafana/generate.py config/grafana/dashboards

# Resolved in an empty environment, so that nothing installed into .venv by hand gets pinned.
constraints:
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	$(PYTHON) -m venv "$$scratch"; \
	"$$scratch/bin/pip" install --quiet --no-compile --editable '.[dev]'; \
	pins=$$("$$scratch/bin/pip" list --format=freeze --exclude-editable --exclude pip --exclude setuptools); \
	printf '%s\n' '# The versions that CI and the image install. Written by `make constraints`.' "$$pins" > constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
