"""How a command has the running daemon do its work: through the state, so that it needs no port and no token."""

import json
import uuid

import sqlalchemy as sa

from monitor.json_types import Json
from monitor.state.store import Store
from monitor.state.tables import TAKEN, requests
from monitor.times import MINUTE

# A request whose command was killed must not surprise anyone when a daemon next starts.
_LIFETIME = 5 * MINUTE


def submit(store: Store, request: Json, now: int) -> str:
    request_id = uuid.uuid4().hex
    with store.transaction() as connection:
        connection.execute(requests.insert().values(id=request_id, at=now, body=json.dumps(request)))
    return request_id


def take_waiting(store: Store, now: int) -> dict[str, Json]:
    """For the writer: the requests that nobody has started on, which are now its to answer."""
    waiting = sa.select(requests).where(requests.c.answer.is_(None)).order_by(requests.c.at)
    with store.reading() as connection:
        rows = connection.execute(waiting).all()
    if rows:
        with store.writing() as connection:
            connection.execute(requests.delete().where(requests.c.answer.is_(None), requests.c.at <= now - _LIFETIME))
            connection.execute(
                requests.update().where(requests.c.id.in_([row.id for row in rows])).values(answer=TAKEN)
            )
    return {row.id: json.loads(row.body) for row in rows if row.at > now - _LIFETIME}


def answer(store: Store, request_id: str, outcome: Json) -> None:
    with store.writing() as connection:
        connection.execute(requests.update().filter_by(id=request_id).values(answer=json.dumps(outcome)))


def outcome_of(store: Store, request_id: str) -> Json | None:
    """None while the request waits, an empty answer while it is worked on."""
    with store.reading() as connection:
        body = connection.scalar(sa.select(requests.c.answer).filter_by(id=request_id))
    return None if body is None else dict(json.loads(body))


def withdraw(store: Store, request_id: str) -> None:
    with store.transaction() as connection:
        connection.execute(requests.delete().filter_by(id=request_id))
