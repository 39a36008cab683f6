"""Checks what the daemon needs besides its sources: the state, and the files for HTTP."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryFile

import sqlalchemy as sa

from monitor.errors import AucmonError, StateError
from monitor.export.http_files import load_certificate, read_token
from monitor.inspection.check.notes import Note, fact, failure, warning
from monitor.settings.schema import Config
from monitor.state import tables
from monitor.state.migration import REVISIONS
from monitor.state.store import Store

_LOOPBACK = ("127.0.0.1", "::1", "localhost")


def check_surroundings(config: Config) -> Iterator[Note]:
    for topic, check in (("state", _state), ("http", _http)):
        try:
            yield fact(topic, check(config))
        except AucmonError as error:
            yield failure(str(error), exit_status=error.exit_status)
    if config.http.token_file and not config.http.cert_file and config.listen.host not in _LOOPBACK:
        yield warning("the token would cross the network in the clear: set http.cert_file and http.key_file")


def _state(config: Config) -> str:
    url, place = config.state, "in PostgreSQL"
    if url.backend == "sqlite":
        place = str(path := Path(url.url.database or ""))
        _try_folder(path)
    with closing(Store(url)) as store:
        found = store.format()
        if url.backend != "sqlite":
            _try_database(store, exists=found is not None)
    if found == REVISIONS[-1]:
        return f"{place}, in the format of this release"
    return f"{place}, {f'in format {found}, which the next run upgrades' if found else 'to be set up by the first run'}"


def _try_folder(path: Path) -> None:
    with suppress(OSError), TemporaryFile(dir=path.parent):
        if not path.exists() or (path.is_file() and os.access(path, os.W_OK)):
            return
    raise StateError(f"the state {path} cannot be written: create its folder, and let aucmon's user write there")


def _try_database(store: Store, *, exists: bool) -> None:
    """Does what the first run would have to, in a transaction that is never committed."""
    with store.reading() as connection:
        if exists:
            for table in tables.writer.metadata.tables.values():
                connection.execute(table.delete().where(sa.false()))
        else:
            connection.exec_driver_sql("CREATE TABLE aucmon_check ()")


def _http(config: Config) -> str:
    token = read_token(config.http)
    if config.http.cert_file:
        load_certificate(config.http)
    return f"{config.listen}, {'with' if config.http.cert_file else 'no'} TLS, {'with a' if token else 'no'} token"
