"""A model's small state beside its ledger: named JSON documents, and the history of its alerts."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar

import sqlalchemy as sa
from pydantic import ValidationError

from monitor.errors import StateUnfitError
from monitor.json_types import Json, validated
from monitor.state.backend import IF_CORRUPT
from monitor.state.blobs import discard_generations
from monitor.state.store import Store
from monitor.state.tables import documents, events

KEPT_EVENTS = 1000

T = TypeVar("T")

# Building a statement takes longer than running it.
_MODEL = sa.bindparam("of", type_=sa.Text)
_BODIES = sa.select(documents.c.name, documents.c.body).filter_by(model=_MODEL)
_INSERT = documents.insert()
_UPDATE = documents.update().filter_by(model=_MODEL, name=sa.bindparam("named"))
_EVENTS = sa.select(events.c.body).filter_by(model=_MODEL).order_by(events.c.id)


class Documents:
    """After a failed write the copy in memory cannot be trusted: open the documents again."""

    def __init__(self, store: Store, model: str) -> None:
        self._store = store
        self._model = model
        with store.reading() as connection:
            rows = connection.execute(_BODIES, {"of": model}).all()
        self._bodies: dict[str, str] = {name: body for name, body in rows}  # noqa: C416 - rows are not typed as pairs

    def get(self, name: str) -> Json:
        return _decoded(self._bodies[name]) if name in self._bodies else {}

    def read(self, name: str, shape: type[T]) -> T:
        """A document as a dataclass or any other type that pydantic validates. A missing one reads as `{}`."""
        return shaped(self.get(name), shape)

    def differ(self, named: Mapping[str, Json]) -> bool:
        return any(json.dumps(document) != self._bodies.get(name, "{}") for name, document in named.items())

    def save(self, connection: sa.Connection, named: Mapping[str, Json]) -> None:
        for name, document in named.items():
            body = json.dumps(document)
            if name not in self._bodies:
                connection.execute(_INSERT, {"model": self._model, "name": name, "body": body})
            elif body != self._bodies[name]:
                connection.execute(_UPDATE, {"of": self._model, "named": name, "body": body})
            self._bodies[name] = body

    def events(self) -> list[Json]:
        """Oldest first."""
        with self._store.reading() as connection:
            return [_decoded(body) for body in connection.scalars(_EVENTS, {"of": self._model})]

    def add_events(self, connection: sa.Connection, added: Sequence[Json]) -> None:
        if not added:
            return
        rows = [{"model": self._model, "at": event["at"], "body": json.dumps(event)} for event in added]
        connection.execute(events.insert(), rows)
        newest_first = sa.select(events.c.id).filter_by(model=self._model).order_by(events.c.id.desc())
        too_old = newest_first.offset(KEPT_EVENTS).limit(1).scalar_subquery()
        connection.execute(events.delete().where(events.c.model == self._model, events.c.id <= too_old))


def known_models(store: Store) -> list[str]:
    with store.reading() as connection:
        return sorted(connection.scalars(sa.select(documents.c.model).distinct()))


def forget_model(store: Store, model: str) -> None:
    """With its members, if it is a fleet: the models under its name that have no ledger of their own."""
    with store.writing() as connection:
        with_ledgers = set(connection.scalars(sa.select(documents.c.model).filter_by(name="settings")))
        names = [model, *(name for name in set(known_models(store)) - with_ledgers if name.startswith(f"{model}/"))]
        for table in (documents, events):
            connection.execute(table.delete().where(table.c.model.in_(names)))
    discard_generations(store, model, keep=())


def shaped(saved: object, shape: type[T]) -> T:
    with reporting_wrong_shapes():
        return validated(saved, shape)


@contextmanager
def reporting_wrong_shapes() -> Iterator[None]:
    """Around code that validates stored documents with pydantic."""
    try:
        yield
    except ValidationError:
        raise StateUnfitError(
            f"the state is corrupt: one of its documents has the wrong shape, and {IF_CORRUPT}"
        ) from None


def _decoded(body: str) -> Json:
    try:
        document = json.loads(body)
    except ValueError:
        raise StateUnfitError(f"the state is corrupt: one of its documents is not JSON, and {IF_CORRUPT}") from None
    return document if isinstance(document, dict) else shaped(document, dict)
