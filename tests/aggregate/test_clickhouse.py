"""ClickHouse as a server is reached: over HTTP."""

import pytest

from monitor.times import DAY
from tests.aggregate.chdb_server import chdb_server
from tests.aggregate.oracle import assert_window_agrees
from tests.aggregate.warehouses import Warehouse, scratch_url
from tests.support.streams import probabilities


@pytest.mark.parametrize("mode", ["rows", "aggregate"])
def test_both_modes_read_over_http(tmp_path, mode, random):
    with (
        chdb_server() as server,
        scratch_url("clickhouse", tmp_path) as url,
        Warehouse(tmp_path, url, "clickhouse") as site,
    ):
        site.add_history(*probabilities(random, 3000), since=DAY)
        site.configure({"mode": mode, "url": f"{server.url}/{site.engine.url.database}"})
        assert_window_agrees(site, site.poll())
        assert server.bytes_sent > 0
