"""A state of every released format opens whole, with nothing left in its source."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from monitor.errors import SourceError
from monitor.state import tables
from monitor.times import DAY, SECOND
from tests.support.site import Site

FOLDER = Path(__file__).parent
RELEASED = sorted(path.stem.removeprefix("state-") for path in FOLDER.glob("state-????.json"))


@pytest.fixture(params=RELEASED)
def expected(request, site, monkeypatch):
    return put_in_place(site, f"state-{request.param}", monkeypatch)


def put_in_place(site, name, monkeypatch):
    expected = json.loads((FOLDER / f"{name}.json").read_text())
    monkeypatch.chdir(site.folder)
    with closing(sqlite3.connect("aucmon.db")) as state:
        state.executescript(gzip.decompress((FOLDER / f"{name}.sql.gz").read_bytes()).decode())
    site.now = expected["now"]
    site.configure(**expected["model"])
    return expected


def create_empty_source(site, expected):
    for statement in expected["source_tables"]:
        site.execute(sa.text(statement))


def assert_whole(site, expected):
    metrics, snapshot = site.metrics(), site.runner.snapshot
    for name, labels, value in expected["figures"]:
        assert metrics(name, **labels) == pytest.approx(value, abs=1e-9), (name, labels)
    firing = {str(alert.id): alert.since for alert in snapshot.findings.alerts if alert.firing}
    assert firing.items() >= expected["firing_since"].items()
    events = [[event.at, str(event.id), event.firing, event.evidence] for event in snapshot.events]
    assert events[: len(expected["events"])] == expected["events"]


def test_it_gets_the_tables_that_a_new_state_is_made_with(site, expected):
    create_empty_source(site, expected)
    site.poll()
    with site.store.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "aucmon_version"})
        assert compare_metadata(context, tables.metadata) == []


def test_it_is_served_while_the_source_is_down(site, expected):
    with pytest.raises(SourceError):
        site.poll()
    assert_whole(site, expected)


def test_it_outlasts_a_source_that_has_purged_everything(site, expected):
    create_empty_source(site, expected)
    site.poll()
    assert_whole(site, expected)


def test_a_late_correction_finds_its_purged_prediction_and_an_audit_keeps_the_rest(site, expected):
    create_empty_source(site, expected)
    positives, negatives = site.poll().counts(model_version="v1", window="all")
    site.now += 8 * DAY
    row = {"id": expected["a_negative_of_v1"], "at": site.now // SECOND - 1}
    site.execute(sa.text("INSERT INTO outcomes VALUES (:id, 'fraud', :at)"), row)
    site.execute(sa.text("INSERT INTO predictions VALUES ('new', 0.5, :at, 1, 'v2', 'de')"), row)
    site.audit()
    assert site.poll().counts(model_version="v1", window="all") == (positives + 1, negatives - 1)


@pytest.fixture(params=["rows", "aggregate"])
def purged(request, tmp_path, monkeypatch):
    """Release 0.1.0 counted 3,600 rows and fired `auc_drop`. The source then purged 2,000, the baseline's too."""
    url = request.getfixturevalue("postgres_url") if request.param == "aggregate" else None
    if url:
        # The state's config names no server, so that it is the same wherever a test runs.
        parts = sa.make_url(url)
        server = {"HOST": parts.host, "PORT": parts.port, "USER": parts.username, "PASSWORD": parts.password}
        for name, value in (server | {"DATABASE": parts.database}).items():
            monkeypatch.setenv(f"PG{name}", str(value or ""))
    with Site(tmp_path, url) as site:
        expected = put_in_place(site, f"purged-{request.param}-0001", monkeypatch)
        create_empty_source(site, expected)
        rows = np.loadtxt(FOLDER / "purged-source.csv.gz", delimiter=",").tolist()
        insert = sa.text("INSERT INTO predictions VALUES (:a, :b, :c, :d, :e)")
        site.execute(insert, [dict(zip("abcde", row, strict=True)) for row in rows])
        yield site, expected


@pytest.mark.parametrize("edit", [{}, {"thresholds": [0.3]}], ids=["as it was", "with an edit"])
def test_purged_history_and_its_alert_outlast_the_upgrade(purged, edit):
    site, expected = purged
    site.configure(**expected["model"] | edit)
    for _ in range(2):
        site.poll()
        assert_whole(site, expected)
        assert site.audit(force=True).total == 0
        assert site.metrics()("kept_rows") == expected["purged"]
        site.stop()
    assert site.audit(drop_purged=True).removed == expected["purged"]


def test_a_mistake_that_comes_with_the_upgrade_can_be_undone(purged):
    site, expected = purged
    site.configure(**expected["model"] | {"source": expected["model"]["source"] | {"where": "id % 2 = 0"}})
    assert sum(site.poll().counts(window="all")) == 800
    site.configure(**expected["model"])
    metrics = site.poll()
    for name, labels, value in expected["figures"]:
        assert metrics(name, **labels) == pytest.approx(value, abs=1e-9)


def test_check_leaves_an_older_state_as_it_is(site, expected):
    create_empty_source(site, expected)
    before = (site.folder / "aucmon.db").read_bytes()
    assert "in format 0001, which the next run upgrades" in " ".join(site.command("check").stdout.split())
    assert (site.folder / "aucmon.db").read_bytes() == before
