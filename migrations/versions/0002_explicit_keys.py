"""Documents store what they mean under explicit keys.

Each step edits one model's documents, by name, in place. What needs the config is in `monitor/sync/format_0001.py`.
"""

import json
import re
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


def give_the_model_one_baseline(documents: dict) -> None:
    """Each version had its own, and keeps it for its score scale.

    The model's is the oldest, so that a slide does not become normal. A reset or a firing alert keeps the one in use.
    """
    if not (roster := documents.pop("roster", None)):
        return
    versions = roster.get("versions", {})
    documents["versions"] = {code: version["rows"][0] for code, version in versions.items()}

    # Both settings were stored as the text that Python prints for them.
    dates = [int(number) for number in re.findall(r"-?\d+", roster.get("setting", ""))]
    figures = documents.get("alerts", {}).pop("baseline", "")
    setting = {"dates": dates or None}
    for name in ("roc_auc", "positive_ratio"):
        setting[name] = (given := re.search(rf"{name}=([\d.e-]+)", figures)) and float(given[1])

    chosen = {code: version for code, version in versions.items() if version["baseline"] not in (None, dates)}
    own = {code: version["baseline"] for code, version in chosen.items()}
    documents["baselines"] = {"setting": setting, "own": own}
    if chosen:
        last = max(chosen.values(), key=lambda version: (version["rows"][1], version["reset"], -version["rows"][0]))
        if not last["reset"] and not documents.get("alerts", {}).get("firing"):
            last = min(chosen.values(), key=lambda version: (not version["reset"], version["baseline"]))
        name, reason = ("reset", "RESET") if last["reset"] else ("default", "UPGRADED")
        documents["baselines"][name] = {"span": last["baseline"], "reason": reason, "labels": 0}
    else:
        documents["search"] = {"under_way": True}


STEPS = [name_the_settings, move_the_search_flag, give_the_model_one_baseline]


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
