PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test test-trino lint bench bench-alerts soak dashboards constraints

demo: $(INSTALLED)
	$(BIN)/aucmon demo

test: $(INSTALLED)
	$(BIN)/python -m pytest

# Starts a coordinator and a worker on loopback. The first run needs micromamba, and downloads 750 MB.
TRINO ?= .venv/trino
test-trino: $(INSTALLED) | $(TRINO)/opt/trino-server
	$(BIN)/python -m tests.aggregate.trino_cluster $(TRINO)

$(TRINO)/opt/trino-server:
	micromamba create --yes --quiet --prefix $(abspath $(TRINO)) --channel conda-forge trino-server=434

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks

bench-alerts: $(INSTALLED)
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m benchmarks.alerts

soak: $(INSTALLED)
	$(BIN)/python -m benchmarks.kills
	$(BIN)/python -m benchmarks.soak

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
