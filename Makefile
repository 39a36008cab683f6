PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test test-trino test-clickhouse lint bench bench-alerts soak dashboards constraints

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

# The long-term releases 24.8, 25.8 and 26.3, as the builds of chdb that hold them.
CLICKHOUSES := $(addprefix .venv/clickhouse/,chdb@3.2.0 chdb@4.0.2 chdb-core@26.3.0)
test-clickhouse: $(INSTALLED) | $(CLICKHOUSES)
	set -e; for engine in $(CLICKHOUSES); do PYTHONPATH=$$engine $(BIN)/python -m pytest tests/aggregate -k 'clickhouse and not postgres'; done

.venv/clickhouse/%: | $(BIN)/pip
	$(BIN)/pip install --quiet --no-deps --target $@ $(subst @,==,$*)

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
