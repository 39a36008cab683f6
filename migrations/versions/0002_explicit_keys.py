"""Documents store what they mean under explicit keys.

Each step edits one model's documents, by name, in place. What needs the config is in `monitor/sync/format_0001.py`.
"""

import json
from collections import defaultdict
from contextlib import suppress

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

DOCUMENTS = sa.table("aucmon_documents", sa.column("model"), sa.column("name"), sa.column("body"))


def move_the_search_flag(documents: dict) -> None:
    if documents.get("roster", {}).pop("searching", False):
        documents["search"] = {"under_way": True}


def name_the_settings(documents: dict) -> None:
    """The old digests stay, until a config is recognised by them."""
    if not (old := documents.pop("edition", None)):
        return
    digests = {"form": old["form"], "label_selection": old["label_relation"], "details": old["fingerprint"]}
    documents["settings"] = {
        **{key: old[key] for key in ("generation", "layout", "reach", "oldest", "pinned")},
        "lineage": old["generation"],
        "digests": {"selection": "", "columns": "", **digests},
        "field_columns": {},
        "covered": old["kept"],
    }
    if old["oldest"] is not None:
        documents["kept"] = {"before": old["oldest"]}


STEPS = [name_the_settings, move_the_search_flag]


def upgrade() -> None:
    connection, bodies = op.get_bind(), defaultdict(dict)
    for model, name, body in connection.execute(DOCUMENTS.select()).all():
        bodies[model][name] = body
    for model, stored in bodies.items():
        # A corrupt model is left as it is, to be reported when it is opened. The others must still start.
        with suppress(ValueError, TypeError, LookupError, AttributeError):
            documents = {name: json.loads(body) for name, body in stored.items()}
            for step in STEPS:
                step(documents)
            rows = [{"model": model, "name": name, "body": json.dumps(body)} for name, body in documents.items()]
            connection.execute(DOCUMENTS.delete().where(DOCUMENTS.c.model == model))
            connection.execute(DOCUMENTS.insert(), rows)
