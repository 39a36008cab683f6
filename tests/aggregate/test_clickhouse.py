"""What only ClickHouse has: its HTTP interface, its kinds of column and its partitions."""

import subprocess
import sys

import numpy as np
import pytest

from monitor.errors import SourceError
from monitor.times import DAY, HOUR
from tests.aggregate.chdb_server import chdb_server
from tests.aggregate.oracle import assert_window_agrees
from tests.aggregate.warehouses import Warehouse
from tests.support.streams import probabilities

both_modes = pytest.mark.parametrize("mode", ["rows", "aggregate"])


@pytest.fixture
def http_url(clickhouse):
    with chdb_server() as server:
        yield f"{server.url}/{clickhouse.engine.url.database}"


@both_modes
def test_both_modes_read_over_http(clickhouse, http_url, mode, random):
    site = clickhouse
    site.add_history(*probabilities(random, 3000), since=DAY)
    site.configure({"mode": mode, "url": http_url})
    assert_window_agrees(site, site.poll())


@both_modes
def test_a_mistaken_condition_is_not_taken_for_a_server_that_is_down(clickhouse, http_url, mode):
    site = clickhouse
    site.configure({"mode": mode, "url": http_url, "where": "nowhere = 1"})
    with pytest.raises(SourceError, match=r"says: Unknown .*nowhere") as raised:
        site.poll()
    assert "SELECT" not in str(raised.value)
    assert "server is up" not in str(raised.value)


@both_modes
def test_computed_and_wrapped_columns_are_read_as_what_they_hold(clickhouse, mode, random):
    site = clickhouse
    site.add_history(*probabilities(random, 3000), since=DAY)
    site.run(
        """CREATE TABLE computed (
               id Int64, raw String, outcome Int8, predicted_at DateTime64(9),
               score Float64 MATERIALIZED toFloat64(raw), label LowCardinality(String) ALIAS toString(outcome),
               labeled_at SimpleAggregateFunction(max, Nullable(DateTime))
           ) ENGINE AggregatingMergeTree ORDER BY (id, raw, outcome, predicted_at)"""
    )
    site.run(f"INSERT INTO computed SELECT id, score, label, predicted_at, labeled_at FROM {site.table.name}")
    site.configure({"mode": mode, "table": "computed"})
    assert_window_agrees(site, site.poll())


def test_a_poll_reads_only_the_partition_that_changed(clickhouse, random):
    site = clickhouse
    site.add_history(*probabilities(random, 6000), since=6 * DAY)
    site.run(
        "CREATE TABLE parted ENGINE MergeTree PARTITION BY toDate(predicted_at) ORDER BY predicted_at AS SELECT "
        f"* REPLACE (assumeNotNull(predicted_at) AS predicted_at) FROM {site.table.name}"
    )
    site.configure({"table": "parted"}, columns={"labeled_at": None})
    site.poll()
    # From here on the engine fails any query that reads more than a day's rows.
    site.configure({"table": "parted", "url": f"{site.url}&max_rows_to_read=1000"}, columns={"labeled_at": None})
    site.run(f"INSERT INTO parted (score, label, predicted_at) VALUES (0.5, 1, '{site.at(0)}')")
    assert sum(site.poll().counts(window="all")) == 6001
    with pytest.raises(SourceError, match="Limit for rows"):
        site.audit()


@both_modes
@pytest.mark.parametrize(
    ("kind", "key"),
    [("DateTime", "toDate"), ("DateTime64(9)", "toMonday"), ("Date", "toYYYYMM")],
)
def test_no_partition_is_pruned_that_has_rows_to_read(clickhouse, mode, kind, key, random):
    site = clickhouse
    site.add_history(*probabilities(random, 1000), since=2 * DAY)
    site.run(
        f"CREATE TABLE parted ENGINE MergeTree PARTITION BY {key}(predicted_at) ORDER BY predicted_at AS SELECT "
        f"* REPLACE (CAST(predicted_at AS {kind}) AS predicted_at) FROM {site.table.name}"
    )
    site.run("INSERT INTO parted (id, score) VALUES (0, 0.5)")
    site.configure({"mode": mode, "table": "parted"})
    site.poll()
    site.run(f"INSERT INTO parted SELECT -1, 0.5, 1, toDateTime64('{site.at(0)}', 6) AS t, t")
    polled = site.poll()
    site.audit()
    for metrics in polled, site.poll():
        assert sum(metrics.counts(window="all")) == 1001
        assert metrics("rejected_rows", reason="time") == 1


@both_modes
@pytest.mark.parametrize(("label", "time"), [("UInt8", "DateTime"), ("Bool", "UInt32")])
def test_a_label_that_is_not_nullable_waits_as_zero_in_1970(clickhouse, mode, label, time, random):
    site = clickhouse
    site.add_history(*probabilities(random, 2000), since=DAY, delay=6 * HOUR)
    columns = f"id Int64, score Float64, label {label}, predicted_at DateTime, labeled_at {time}"
    site.run(f"CREATE TABLE plain ({columns}) ENGINE MergeTree ORDER BY id")
    site.run(f"INSERT INTO plain SELECT * FROM {site.table.name}")
    site.configure({"mode": mode, "table": "plain"})
    assert_window_agrees(site, site.poll())


@both_modes
def test_a_label_counts_though_its_time_is_null(warehouse, mode):
    site = warehouse
    site.table.add(score=0.5, label=[0, 0, 1, 0, 1], predicted_at=site.now - HOUR, labeled_at=[None, None, None, 0, 0])
    site.configure({"mode": mode})
    metrics = site.poll()
    assert metrics.counts(window="all") == (1, 2)
    assert (metrics("unlabeled", window="all"), metrics("rejected_rows", reason="time")) == (1, 1)


@both_modes
def test_a_label_table_s_positive_in_1970_is_no_default(warehouse, mode):
    site = warehouse
    site.create(label=None, labeled_at=None)
    reviews = site.new_table(id="integer", label="text", labeled_at="time")
    site.table.add(id=[1, 2, 3, 4], score=0.5, predicted_at=site.now - HOUR)
    reviews.add(id=[1, 2, 3], label=["fraud", "pending", "fraud"], labeled_at=[0, 0, site.now])
    site.configure({"mode": mode}, label_source={"table": reviews.name}, classes={"positive": ["fraud"]})
    metrics = site.poll()
    assert (metrics("positives"), metrics("unlabeled"), metrics("rejected_rows", reason="time")) == (1, 2, 1)


@pytest.fixture
def cluster(tmp_path):
    command = [sys.executable, "-m", "tests.aggregate.chdb_server", tmp_path]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as server:
        try:
            with Warehouse(tmp_path, server.stdout.readline().strip(), "clickhouse") as site:
                yield site
        finally:
            server.kill()


def test_sharded_predictions_find_their_labels_on_other_shards(cluster, random):
    site = cluster
    site.add_history(*probabilities(random, 1000), since=DAY, delay=HOUR)
    for name, key in ("scores", "id"), ("labels", "id + 1"):
        # Both shards read one table, and each takes its half.
        rows = f"FROM default.{site.table.name} WHERE ({key}) % 2 + 1 = shardNum()"
        site.run(f"CREATE VIEW local_{name} AS SELECT * {rows}")
        site.run(f"CREATE TABLE {name} AS {site.table.name} ENGINE Distributed(two, default, local_{name})")
    site.configure({"table": "scores"}, label_source={"table": "labels"})
    assert_window_agrees(site, site.poll())
    site.now += HOUR
    site.table.update(np.equal(site.table["label"], None), label=1, labeled_at=site.now)
    assert_window_agrees(site, site.poll())
