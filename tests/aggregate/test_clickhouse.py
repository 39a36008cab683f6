"""ClickHouse as a server is reached: over HTTP."""

import pytest

from monitor.errors import SourceError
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


def test_a_poll_reads_only_the_partition_that_changed(tmp_path, random):
    with scratch_url("clickhouse", tmp_path) as url, Warehouse(tmp_path, url, "clickhouse") as site:
        site.add_history(*probabilities(random, 6000), since=6 * DAY)
        site.run(
            "CREATE TABLE parted ENGINE MergeTree PARTITION BY toDate(predicted_at) ORDER BY predicted_at AS SELECT "
            f"* REPLACE (assumeNotNull(predicted_at) AS predicted_at) FROM {site.table.name}"
        )
        site.configure({"table": "parted"}, columns={"labeled_at": None})
        site.poll()
        # From here on the engine fails any query that reads more than a day's rows.
        site.configure({"table": "parted", "url": f"{url}&max_rows_to_read=1000"}, columns={"labeled_at": None})
        site.run(f"INSERT INTO parted (score, label, predicted_at) VALUES (0.5, 1, '{site.at(0)}')")
        assert sum(site.poll().counts(window="all")) == 6001
        with pytest.raises(SourceError, match="Limit for rows"):
            site.audit()
