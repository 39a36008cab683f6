"""What a stored ledger was counted from. Settings are stored as digests, since a query may hold a secret."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Annotated, NamedTuple

from pydantic import PlainValidator

from monitor.json_types import Json
from monitor.records.layout import Layout
from monitor.settings.schema import Model
from monitor.settings.sources import Relation
from monitor.state.documents import shaped
from monitor.times import Span


class Mode(NamedTuple):
    """What a way of counting adds to the settings that a ledger depends on."""

    name: str
    baked_in: Mapping[str, object]
    """Settings that stored history cannot follow."""
    counted_apart: Mapping[str, object]
    """Settings whose change has the source counted again."""


@dataclass(frozen=True)
class Digests:
    form: str
    """History counts only under the form that it was counted in."""
    selection: str
    """Which rows are read."""
    label_selection: str
    columns: str
    """What is read of them."""
    details: str
    """The rest of what has the source counted again. History follows these there and back."""

    @classmethod
    def of(cls, model: Model, mode: Mode) -> "Digests":
        labels = model.label_source
        # Purged rows could not be told their member afterwards.
        fleet = {"for_each": model.for_each} if model.for_each else {}
        return cls(
            form=_digest(mode=mode.name, scores=sorted(model.score_columns), **fleet, **mode.baked_in),
            selection=_selection(model.source),
            label_selection=_selection(labels) if labels else "",
            columns=_digest(
                columns=model.columns.model_dump(exclude_defaults=True),
                zone=model.source.timezone.key,
                label_columns=labels and labels.columns.model_dump(exclude_defaults=True),
                label_zone=labels and labels.timezone and labels.timezone.key,
            ),
            details=_digest(classes=sorted(model.label_classes), segments=model.segments, **mode.counted_apart),
        )

    def reads_like(self, other: "Digests") -> bool:
        return asdict(self) | {"details": other.details} == asdict(other)


@dataclass(frozen=True)
class _SavedLayout:
    scores: list[str]
    spellings: list[str]
    segments: list[str]


def _layout(saved: Json) -> Layout:
    lists = vars(shaped(saved, _SavedLayout))
    shaped({key: flag for key, flag in saved.items() if key not in lists}, dict[str, bool])
    return Layout.from_json(saved)


@dataclass(frozen=True)
class StoredSettings:
    """The document "settings"."""

    generation: int
    lineage: int
    """Shared by ledgers that were found to select the same rows."""
    layout: Annotated[Layout, PlainValidator(_layout)]
    digests: Digests
    field_columns: dict[str, str]
    """The column that each of the layout's optional fields was last read from."""
    reach: str
    """Of the settings that decide how far back the ledger goes."""
    covered: list[Span]
    """Where the ledger is complete."""
    oldest: int | None = None
    """Where the source's rows started at the last audit."""
    pinned: list[Span] = field(default_factory=list)
    """Purged history that an earlier config needed. Only the ledger still has it, so it is never pruned."""

    def to_json(self) -> Json:
        return vars(self) | {"layout": self.layout.to_json(), "digests": asdict(self.digests)}


def reach_digest(model: Model) -> str:
    return _digest(
        longest_window=model.longest_window,
        keeps_everything=model.keeps_everything,
        maturity=model.maturity,
        baseline_dates=model.baseline_dates,
        baseline_has_figures=model.baseline.has_figures,
        version=model.columns.version,
        champion=model.champion,
        max_versions=model.max_versions,
    )


def reference_digest(model: Model) -> tuple[str, str]:
    """Of which rows the reference set has, and of what is read of them."""
    origin = _digest(rows=_selection(model.baseline), scores=sorted(model.score_columns))
    columns = model.columns.model_dump(exclude_defaults=True)
    return origin, _digest(columns=columns, classes=sorted(model.label_classes), segments=model.segments)


def _selection(relation: Relation) -> str:
    url = relation.url and relation.url.url
    server = url and [url.host, url.port, url.database]
    return _digest(server=server, table=relation.table, query=relation.query, where=relation.where)


def _digest(**settings: object) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:32]
