"""The daemon's turns, taken in the test's own process."""

import logging

import pytest

from monitor.errors import AucmonError
from tests.daemon.servers import CANARY


def fails(site, match, after=0):
    """Take a turn that must fail. What is served meanwhile must not look healthy."""
    with pytest.raises(AucmonError, match=match) as failure:
        site.poll(after)
    metrics = site.metrics()
    assert metrics("source_up") == 0
    assert not metrics.firing("alert_ready")
    assert CANARY not in str(failure.value) + metrics.text
    return metrics


def errors(caplog):
    return [record.getMessage() for record in caplog.records if record.levelno >= logging.ERROR]


def purge(site, older_than):
    site.execute(site.table.delete().where(site.table.c.predicted_at < site.at(older_than)))
