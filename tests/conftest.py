import os

import pytest

from tests.support.databases import scratch_database
from tests.support.site import Site


@pytest.fixture(params=["sqlite", "postgres", "mariadb"])
def database_url(request, tmp_path):
    with scratch_database(request.param, tmp_path) as url:
        yield url


@pytest.fixture
def postgres_url(tmp_path):
    with scratch_database("postgres", tmp_path) as url:
        yield url


@pytest.fixture
def mariadb_url(tmp_path):
    with scratch_database("mariadb", tmp_path) as url:
        yield url


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as made:
        yield made


@pytest.fixture
def any_site(tmp_path, database_url):
    """A site on each kind of source database."""
    with Site(tmp_path, database_url) as made:
        yield made


def _fail_if_skipped(report):
    if report.skipped and os.environ.get("AUCMON_TEST_REQUIRE_ALL"):
        report.outcome = "failed"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))
