import os

import numpy as np
import pytest

from tests.aggregate.warehouses import TRINO_VARIABLE, Warehouse, scratch_url

# Trino takes a cluster, which `make test-trino` starts.
ENGINES = ["postgres", "clickhouse", *["trino"] * (TRINO_VARIABLE in os.environ)]


def _warehouse(kind, folder):
    with scratch_url(kind, folder) as url, Warehouse(folder, url, kind) as made:
        yield made


@pytest.fixture(params=ENGINES)
def warehouse(request, tmp_path):
    """A site on each engine."""
    yield from _warehouse(request.param, tmp_path)


@pytest.fixture
def postgres(tmp_path):
    """For what no engine does in a way of its own."""
    yield from _warehouse("postgres", tmp_path)


@pytest.fixture
def clickhouse(tmp_path):
    yield from _warehouse("clickhouse", tmp_path)


@pytest.fixture
def random():
    return np.random.default_rng(7)
