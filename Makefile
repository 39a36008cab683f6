PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
PRODUCT := .venv/.product
NEWEST_PYTHON := 3.15
# A file's tests stay in one process, as they may share a server that is slow to start.
IN_PARALLEL := --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: demo test test-newest-python test-trino test-clickhouse test-warehouses lint bench bench-alerts soak dashboards constraints

demo: $(PRODUCT)
	$(BIN)/aucmon demo

test: $(INSTALLED)
	$(BIN)/python -m pytest $(IN_PARALLEL)

# The core tests, with the newest releases of the libraries too. The first run needs micromamba.
NEWEST := .venv/python$(NEWEST_PYTHON)
CORE_TESTS := tests/source/test_values.py tests/source/test_polls.py tests/state/formats tests/settings tests/cli/test_demo.py \
	tests/daemon/test_start_up.py tests/export/test_metrics.py tests/inspection/test_commands.py
test-newest-python: $(NEWEST)/.installed
	$(NEWEST)/bin/python -m pytest $(IN_PARALLEL) $(CORE_TESTS)

$(NEWEST)/bin/pip: | $(BIN)/pip
	micromamba create --yes --quiet --prefix $(abspath $(NEWEST)) --override-channels --channel conda-forge python=$(NEWEST_PYTHON) pip

$(NEWEST)/.installed: pyproject.toml | $(NEWEST)/bin/pip
	$(NEWEST)/bin/pip install --quiet --no-compile --prefer-binary --editable '.[postgres,mysql]' prometheus-client pytest pytest-xdist scikit-learn
	touch $@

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

# Needs Java 17 for Spark, and AUCMON_TEST_POSTGRES. fakesnow runs only with an older connector than the dialect asks for.
WAREHOUSES := .venv/warehouses
test-warehouses: $(WAREHOUSES)/.installed
	SPARK_LOCAL_IP=127.0.0.1 $(WAREHOUSES)/bin/python -m pytest tests/source/warehouses/on_stand_ins.py

$(WAREHOUSES)/.installed: pyproject.toml | $(BIN)/pip
	$(PYTHON) -m venv $(WAREHOUSES)
	$(WAREHOUSES)/bin/pip install --quiet --no-compile --editable '.[postgres,snowflake,bigquery,databricks,redshift,sqlserver]'
	$(WAREHOUSES)/bin/pip install --quiet --no-compile --no-warn-conflicts fakesnow 'snowflake-connector-python<5' \
		pandas prometheus-client pyspark pytest pytz scikit-learn
	touch $@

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

# The pinned releases have no wheels for the newest Python.
PINS = $(if $(findstring Python $(NEWEST_PYTHON).,$(shell $(BIN)/python --version)),,--constraint constraints.txt)

$(PRODUCT): pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet $(PINS) --editable .
	touch $@

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet $(PINS) --editable '.[dev]'
	touch $@
