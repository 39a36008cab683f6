"""What a stored ledger was counted from, and how to carry its history over when that changes."""

import hashlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

import numpy as np

from monitor.aliases import Json
from monitor.errors import StateError
from monitor.records.layout import Flaw, Layout, Records
from monitor.settings.schema import Model
from monitor.settings.sources import Relation
from monitor.times import Span


class Mode(NamedTuple):
    """What a way of counting adds to the settings that a ledger depends on."""

    name: str
    baked_in: tuple[object, ...] = ()
    """Settings that stored history cannot follow."""
    counted_apart: tuple[object, ...] | None = None
    """Settings whose change has the source counted again."""


@dataclass(frozen=True)
class StoredSettings:
    generation: int
    layout: Layout
    fingerprint: str
    """Of every setting that decides what a row's record is. A hash, since a query may hold a secret."""
    relation: str
    """Likewise, of the table or query alone."""
    table: str | None
    time_column: str
    zone: str
    label_relation: str
    """A hash of where the labels come from."""
    reach: str
    """The settings that decide how far back the ledger goes."""
    kept: list[Span]
    """Where the ledger is complete."""
    oldest: int | None = None
    """Where the source's rows started when last asked: any that it lacked before that were purged."""
    pinned: list[Span] = field(default_factory=list)
    """Purged history that an earlier config needed. Only the ledger still has it, so only `reset` drops it."""
    form: str = ""
    """Empty in rows mode. Otherwise, of the settings that are baked into histograms for good."""

    @classmethod
    def from_json(cls, saved: Json) -> "StoredSettings":
        spans: Json = {name: [Span(*span) for span in saved[name]] for name in ("kept", "pinned")}
        return cls(**{**saved, **spans, "layout": Layout.from_json(saved["layout"])})

    def to_json(self) -> Json:
        return asdict(self) | {"layout": self.layout.to_json()}


def fingerprint(model: Model, mode: Mode) -> str:
    labels = model.label_source
    return _digest(
        _place(model.source),
        model.source.timezone.key,
        (mode.name, mode.counted_apart),
        model.columns.model_dump(exclude_defaults=True),
        sorted(model.label_classes),
        model.segments,
        labels and (_place(labels), str(labels.timezone), labels.columns.model_dump(exclude_defaults=True)),
    )


def form(mode: Mode) -> str:
    return _digest(*mode.baked_in) if mode.baked_in else ""


def relation_digest(model: Model) -> str:
    return _digest(model.source.table, model.source.query)


def label_relation_digest(model: Model) -> str:
    labels = model.label_source
    return _digest(labels and (labels.table, labels.query))


def reach_digest(model: Model) -> str:
    baselines = model.baseline_dates, model.baseline.has_figures
    versions = model.columns.version, model.champion, model.max_versions
    return _digest(model.longest_window, model.keeps_everything, model.maturity, baselines, versions)


def refuse_to_lose(purged: Iterable[Records], old: Layout, new: Layout) -> None:
    if not set(new.scores) <= set(old.scores) and any(np.any(records["flaw"] == Flaw.NONE) for records in purged):
        raise StateError(
            "the state holds history that the source has purged, and it has no scores for the classes now configured: "
            "undo the change to columns.score, or give that history up with `aucmon reset`"
        )


def _place(relation: Relation) -> tuple[object, ...]:
    url = relation.url and relation.url.url
    return url and (url.host, url.port, url.database), relation.table, relation.query, relation.where


def _digest(*settings: object) -> str:
    return hashlib.sha256(repr(settings).encode()).hexdigest()[:32]
