"""Checksummed blobs, each filed under a pair of integers.

They move by the thousand, so their statements are plain SQL: binding through SQLAlchemy would take as long as the I/O.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from zlib_ng.zlib_ng import crc32  # the same sums as the standard library's, nine times as fast

from monitor.arrays import Ints
from monitor.errors import StateUnfitError
from monitor.state.backend import IF_CORRUPT
from monitor.state.store import Store
from monitor.state.tables import blobs

_PER_STATEMENT = 1024


class Blob(NamedTuple):
    id: int
    major: int
    minor: int
    data: bytes | memoryview


class BlobTable:
    """One kind of blob, of one generation of one model's ledger."""

    def __init__(self, store: Store, model: str, generation: int, name: str) -> None:
        self.store = store
        self._place = {"model": model, "generation": generation, "shelf": name}

    def directory(self) -> Ints:
        """Rows of id, major and minor, in order of the last two."""
        listing = sa.select(blobs.c.id, blobs.c.major, blobs.c.minor).filter_by(**self._place)
        with self.store.reading() as connection:
            rows = connection.execute(listing.order_by(blobs.c.major, blobs.c.minor)).all()
        return np.array([tuple(row) for row in rows], np.int64).reshape(-1, 3)

    def read(self, ids: Sequence[int]) -> list[bytes]:
        if not ids:
            return []
        with self.store.reading() as connection:
            rows = connection.exec_driver_sql(f"SELECT id, checksum, data FROM {blobs.name} {_with_ids(ids)}").all()
        found = {blob_id: data for blob_id, checksum, data in rows if crc32(data) == checksum}
        if len(found) < len(ids):
            raise StateUnfitError(f"the state is corrupt: part of the ledger is missing or altered, and {IF_CORRUPT}")
        return [found[blob_id] for blob_id in ids]

    def write(self, connection: sa.Connection, added: Sequence[Blob] = (), removed: Sequence[int] = ()) -> None:
        _delete(connection, removed)
        if added:
            marks = ", ".join(["?" if connection.dialect.paramstyle == "qmark" else "%s"] * len(blobs.c))
            place = tuple(self._place.values())
            rows = [(blob_id, *place, major, minor, crc32(data), data) for blob_id, major, minor, data in added]
            connection.exec_driver_sql(f"INSERT INTO {blobs.name} ({', '.join(blobs.c.keys())}) VALUES ({marks})", rows)


def discard_generations(store: Store, model: str, keep: Sequence[int]) -> None:
    """Delete the model's other generations, in short transactions so that other models can write in between."""
    others = sa.select(blobs.c.id).where(blobs.c.model == model, blobs.c.generation.not_in(keep))
    with store.reading() as connection:
        ids = connection.scalars(others).all()
    for start in range(0, len(ids), _PER_STATEMENT):
        with store.writing() as connection:
            _delete(connection, ids[start : start + _PER_STATEMENT])


def _delete(connection: sa.Connection, ids: Sequence[int]) -> None:
    if ids:
        connection.exec_driver_sql(f"DELETE FROM {blobs.name} {_with_ids(ids)}")


def _with_ids(ids: Sequence[int]) -> str:
    return f"WHERE id IN ({', '.join(map(str, ids))})"
