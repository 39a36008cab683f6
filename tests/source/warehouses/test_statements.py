"""What can be told of warehouses without their packages. on_stand_ins.py runs them on stand-ins."""

from contextlib import closing
from datetime import timedelta
from unittest.mock import Mock
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from sqlalchemy.dialects import mssql, oracle

from monitor.daemon.worker import Worker
from monitor.daemon.writer import Writer
from monitor.inspection.check.load import describe_load
from monitor.settings.schema import Config
from monitor.settings.urls import DatabaseUrl
from monitor.source.catalog import describe
from monitor.source.conditions import select_spans
from monitor.source.database import Database
from monitor.source.databases.dialect import Dialect
from monitor.source.databases.sqlite import SQLite
from monitor.source.databases.warehouses import SQLServer
from monitor.source.failures import SchemaError, SourceTimeoutError, explain
from monitor.source.relation import Column, Kind
from monitor.times import DAY, HOUR, MINUTE, SECOND, Span
from tests.source.tables import NOW
from tests.support.streams import probabilities

SNOWFLAKE = {"url": "snowflake://user@nowhere.invalid/ml", "table": "p"}
POSTGRES = {"url": "postgresql://user@nowhere.invalid/ml", "table": "p"}


def pace(model, **top):
    config = Config.model_validate({"models": {"m": model}, **top})
    model = config.models["m"]
    return model.interval or config.interval, model.source.audit_interval, model.source.timeout


def test_defaults_let_a_warehouse_sleep_and_wake():
    assert pace({"source": POSTGRES}) == (30 * SECOND, HOUR, MINUTE)
    assert pace({"source": SNOWFLAKE}) == (HOUR, 6 * HOUR, 10 * MINUTE)
    assert pace({"source": POSTGRES, "label_source": SNOWFLAKE}) == (HOUR, 6 * HOUR, 10 * MINUTE)


def test_what_the_config_says_stands_on_a_warehouse():
    source = SNOWFLAKE | {"audit_interval": "1h", "timeout": "1m"}
    assert pace({"source": source}, interval="30s") == (30 * SECOND, HOUR, MINUTE)
    assert pace({"source": source, "interval": "5m"}) == (5 * MINUTE, HOUR, MINUTE)


def test_check_counts_a_days_queries_and_warns_of_a_warehouse_that_cannot_sleep():
    model = Config.model_validate({"models": {"m": {"source": SNOWFLAKE}}}).models["m"]
    assert [note.text for note in describe_load(model, HOUR)] == [
        "about 60 queries a day: a poll every 1h and an audit every 6h"
    ]
    assert "set interval: 1h" in list(describe_load(model, 30 * SECOND))[1].text


def test_models_on_a_warehouse_are_polled_together_on_the_hour():
    schedule = Mock()
    config = Config.model_validate({"models": {name: {"source": SNOWFLAKE} for name in "abc"}})
    Writer(Mock(), schedule, Mock(), lambda: 1000 * HOUR + 20 * MINUTE).configure(config)
    waits = [interval * phase for (_, _, interval, phase), _ in schedule.repeat.call_args_list]
    assert waits == [timedelta(minutes=40)] * 3


@pytest.mark.parametrize(("interval", "minutes"), [(HOUR, [1, 2, 4]), (30 * SECOND, [])])
def test_a_failed_poll_is_tried_again_before_it_could_page_but_not_for_ever(site, interval, minutes):
    site.configure(source={"table": "late"})
    retries = []
    worker = Worker(site.runner, lambda _: None, lambda job, pause: retries.append((job, pause)))
    worker.settings = site.runner.snapshot.model, interval
    worker.take_turn()
    for job, _ in retries:
        job()
    assert [pause for _, pause in retries] == [timedelta(minutes=each) for each in minutes]
    assert site.runner.snapshot.health.polls == 1 + len(minutes)


@pytest.mark.parametrize(
    ("words", "kind"),
    [
        ("002003 (42S02): SQL compilation error:\nObject 'P' does not exist or not authorized.", SchemaError),
        ("000904 (42000): SQL compilation error: error line 1 at position 7\ninvalid identifier 'P'", SchemaError),
        ("404 Not found: Table shop:ml.P was not found in location US", SchemaError),
        ("[TABLE_OR_VIEW_NOT_FOUND] The table or view `P` cannot be found.", SchemaError),
        ("Invalid object name 'P'.", SchemaError),
        ("Statement reached its statement or warehouse timeout of 60 second(s) and was canceled.", SourceTimeoutError),
    ],
)
def test_vendors_messages_are_understood(tmp_path, words, kind):
    assert type(explain(RuntimeError(words), DatabaseUrl.parse(SNOWFLAKE["url"], tmp_path), MINUTE)) is kind


@pytest.mark.parametrize(
    ("stored", "typed", "found"),
    [
        ("SCORES", "scores", "SCORES"),
        ("Scores", "scores", "Scores"),
        ("scores", "SCORES", "scores"),
        ("scores", '"scores"', "scores"),
    ],
)
def test_where_names_are_kept_in_capitals_a_table_is_found_as_it_is_stored(sqlite, monkeypatch, stored, typed, found):
    """SQLite plays Oracle, with names that must match exactly and that SQLAlchemy lists as Oracle's dialect would."""

    def describe_exactly(self, session, relation):
        if relation.table != (stored,):
            raise SchemaError("table or view does not exist")
        return [("ID", None)]

    sqlite.create(stored)
    monkeypatch.setattr(type(sqlite.engine.dialect), "requires_name_normalize", True)
    monkeypatch.setattr(SQLite, "describe", describe_exactly)
    monkeypatch.setattr(SQLite, "table_names", lambda *_: [oracle.dialect().normalize_name(stored)])
    named = sqlite.model({"table": typed}).source
    with closing(Database(named.url, MINUTE)) as database:
        assert describe(database, named).table == (found,)


@pytest.mark.parametrize(
    ("vendor", "expected"),
    [
        (mssql, "SELECT TOP 5 a FROM t WHERE b LIKE ':c%'"),
        (oracle, "SELECT a FROM t WHERE b LIKE ':c%' FETCH FIRST 5 ROWS ONLY"),
    ],
)
def test_rows_are_limited_in_the_vendors_way(vendor, expected):
    limited = Dialect(vendor.dialect()).first_rows("SELECT a FROM t WHERE b LIKE ':c%'", 5)
    assert limited.split() == expected.split()


def test_sql_server_finds_a_datetime_that_is_read_as_later_than_it_is():
    """A stored 0.18667 s is read as 0.187 s."""
    span = Span(NOW + 187_000, NOW + SECOND)
    selection = select_spans(SQLServer(mssql.dialect()), Column("t", "t", Kind.LOCAL_TIME), [span], ZoneInfo("UTC"))
    assert "t >= CAST('2026-02-16 12:00:00.186000' AS DATETIME2)" in selection.sql


def test_a_steady_feed_is_not_stale_for_being_polled_once_an_hour(site):
    random = np.random.default_rng(0)
    site.configure(top={"interval": "1h"})
    site.add_history(*probabilities(random, 3000), since=3 * DAY)
    for _ in range(4):
        metrics = site.poll()
        assert metrics("alert_ready", alert="predictions_stale") == 1
        assert not metrics.firing() & {"predictions_stale", "labels_stale"}
        site.now += HOUR
        assert site.metrics()("source_up") == 1
        site.add_history(*probabilities(random, 40), since=HOUR)
