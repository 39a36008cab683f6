"""Empty scratch databases on the servers that the environment names."""

import os
import uuid
from contextlib import contextmanager

import pytest
import sqlalchemy as sa

SERVER_VARIABLES = {"postgres": "AUCMON_TEST_POSTGRES", "mariadb": "AUCMON_TEST_MARIADB"}


@contextmanager
def scratch_database(kind, folder):
    """The URL of an empty database, which is dropped afterwards."""
    name = f"aucmon_test_{uuid.uuid4().hex[:12]}"
    if kind == "sqlite":
        yield f"sqlite:///{folder}/{name}.db"
        return
    if not (server := os.environ.get(SERVER_VARIABLES[kind])):
        pytest.skip(f"{SERVER_VARIABLES[kind]} names no server")
    with sa.create_engine(server, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool).connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        try:
            yield sa.make_url(server).set(database=name).render_as_string(hide_password=False)
        finally:
            connection.exec_driver_sql(f"DROP DATABASE {name}" + (" WITH (FORCE)" if kind == "postgres" else ""))
