import logging
import uuid

import pytest
import sqlalchemy as sa

from tests.daemon.servers import CANARY, PASSWORD, Postgres, Relay, execute, spelled
from tests.support.databases import scratch_database
from tests.support.site import Site


@pytest.fixture(scope="package")
def postgres():
    with Postgres.running() as server:
        yield server


@pytest.fixture(autouse=True)
def no_password_leaks(tmp_path, caplog):
    """Every server here has the canary in its password, so every fault is also a search for it."""
    caplog.set_level(logging.DEBUG, "monitor")
    yield
    assert not [record for record in caplog.get_records("call") if CANARY in caplog.handler.format(record)]
    assert not [path for path in tmp_path.glob("aucmon.db*") if path.is_file() and CANARY.encode() in path.read_bytes()]


@pytest.fixture(params=["sqlite", "postgres"])
def state_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/aucmon.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def guarded_mariadb(tmp_path):
    """A scratch database, and a user of its own with a password."""
    with scratch_database("mariadb", tmp_path) as text:
        url, name = sa.make_url(text), f"u_{uuid.uuid4().hex[:8]}"
        user = f"{name}@'127.0.0.1'"
        execute(url, f"GRANT ALL ON {url.database}.* TO {user} IDENTIFIED BY '{PASSWORD}'")
        yield spelled(url.set(username=name, password=PASSWORD))
        execute(url, f"DROP USER {user}")


@pytest.fixture(params=["postgres", "mariadb"])
def relayed(request, tmp_path):
    """A site, and the relay through which aucmon alone reads its source."""
    on_postgres = request.param == "postgres"
    url = (
        request.getfixturevalue("postgres").new_database()
        if on_postgres
        else request.getfixturevalue("guarded_mariadb")
    )
    with Relay(url) as relay, Site(tmp_path, url) as site:
        site.configure(source={"url": relay.url})
        yield site, relay
