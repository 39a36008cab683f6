import pytest

from tests.source.tables import Source


@pytest.fixture
def source(database_url):
    with Source(database_url) as source:
        yield source


@pytest.fixture
def postgres(postgres_url):
    with Source(postgres_url) as source:
        yield source


@pytest.fixture
def mariadb(mariadb_url):
    with Source(mariadb_url) as source:
        yield source


@pytest.fixture
def sqlite(tmp_path):
    with Source(f"sqlite:///{tmp_path}/source.db") as source:
        yield source
