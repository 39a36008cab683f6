"""Checksummed blobs, each filed under a pair of integers.

They move by the thousand, so their statements are plain SQL: binding through SQLAlchemy would take as long as the I/O.
"""

from collections.abc import Iterator, Sequence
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
# Building a statement takes longer than running it.
_DIRECTORY = (
    sa.select(blobs.c.id, blobs.c.major, blobs.c.minor)
    .filter_by(**{name: sa.bindparam(name) for name in ("model", "generation", "shelf")})
    .order_by(blobs.c.major, blobs.c.minor)
)
_OF_OTHER_GENERATIONS = sa.select(blobs.c.id).where(
    blobs.c.model == sa.bindparam("model"), blobs.c.generation.not_in(sa.bindparam("keep"))
)


class Blob(NamedTuple):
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
        with self.store.reading() as connection:
            rows = connection.execute(_DIRECTORY, self._place).all()
        return np.array([tuple(row) for row in rows], np.int64).reshape(-1, 3)

    def read(self, ids: Sequence[int]) -> list[bytes]:
        found = dict(self.each(ids))
        return [found[blob_id] for blob_id in ids]

    def each(self, ids: Sequence[int]) -> Iterator[tuple[int, bytes]]:
        """In any order, and one at a time, so that each is still in the processor's cache when it is used."""
        if missing := len(ids):
            with self.store.reading() as connection:
                query = f"SELECT id, checksum, data FROM {blobs.name} {_with_ids(ids)}"
                for blob_id, checksum, data in connection.exec_driver_sql(query):
                    if crc32(data) == checksum:
                        missing -= 1
                        yield blob_id, data
        if missing:
            raise StateUnfitError(f"the state is corrupt: part of the ledger is missing or altered, and {IF_CORRUPT}")

    def write(self, connection: sa.Connection, added: Sequence[Blob] = (), removed: Sequence[int] = ()) -> list[int]:
        """Returns the ids of the added."""
        _delete(connection, removed)
        ids, place = [self.store.new_blob_id() for _ in added], tuple(self._place.values())
        if added:
            rows = [(i, *place, *blob[:2], crc32(blob.data), blob.data) for i, blob in zip(ids, added, strict=True)]
            marks = ", ".join(["?" if connection.dialect.paramstyle == "qmark" else "%s"] * len(blobs.c))
            connection.exec_driver_sql(f"INSERT INTO {blobs.name} ({', '.join(blobs.c.keys())}) VALUES ({marks})", rows)
        return ids


def discard_generations(store: Store, model: str, keep: Sequence[int]) -> None:
    """Delete the model's other generations, in short transactions so that other models can write in between."""
    with store.reading() as connection:
        ids = connection.scalars(_OF_OTHER_GENERATIONS, {"model": model, "keep": keep}).all()
    for start in range(0, len(ids), _PER_STATEMENT):
        with store.writing() as connection:
            _delete(connection, ids[start : start + _PER_STATEMENT])


def _delete(connection: sa.Connection, ids: Sequence[int]) -> None:
    if ids:
        connection.exec_driver_sql(f"DELETE FROM {blobs.name} {_with_ids(ids)}")


def _with_ids(ids: Sequence[int]) -> str:
    return f"WHERE id IN ({', '.join(map(str, ids))})"
