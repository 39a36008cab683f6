"""A state of every released format opens whole, with nothing left in its source."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from monitor.errors import SourceError
from monitor.times import DAY, SECOND

FOLDER = Path(__file__).parent
RELEASED = sorted(path.stem.removeprefix("state-") for path in FOLDER.glob("state-????.json"))


@pytest.fixture(params=RELEASED)
def expected(request, site, monkeypatch):
    """Puts the format's state in place."""
    expected = json.loads((FOLDER / f"state-{request.param}.json").read_text())
    monkeypatch.chdir(site.folder)
    with closing(sqlite3.connect("aucmon.db")) as state:
        state.executescript(gzip.decompress((FOLDER / f"state-{request.param}.sql.gz").read_bytes()).decode())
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
