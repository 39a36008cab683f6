"""Turns ledger records into what a tally counts. Each step is done once per chunk, however many views need it."""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from monitor.arrays import Floats, Indices, Ints, distinct
from monitor.errors import AucmonError
from monitor.evaluate.windows.segments import SegmentGroups
from monitor.records.fields import DECISION
from monitor.records.labels import UNLABELED, LabelClasses
from monitor.records.layout import BLANK, Layout, Records, text_code
from monitor.records.operations import pick
from monitor.settings import spec
from monitor.stats import tally
from monitor.stats.learning import Learner
from monitor.stats.tally import Extras, Scores, row_sums, weighed
from monitor.times import Span

MAX_VERSIONS_SEEN = 1000


class RecordStore(Protocol):
    def scan(self, span: Span, *, sample: bool = False) -> Iterator[Records]:
        """The records in a span, or an even sample of them. Each chunk is in order of time."""


class RecordReader:
    """How one model's records are read."""

    tally_type = tally.Tally
    regrid_rounds = 4

    def __init__(self, model: spec.ModelSpec, layout: Layout) -> None:
        self.layout = layout
        self.weighted = model.columns.weight is not None
        self.label_classes = LabelClasses(model, layout)
        self.segments = SegmentGroups()
        self.direction = 1 if model.higher_score_means == "positive" else -1
        thresholds = model.thresholds_for(probabilities=True)
        self.threshold_scores = np.array([self.direction * threshold.value + 0.0 for threshold in thresholds])
        self.max_fpr = np.array([rate.value for rate in model.max_fpr])
        decided = model.columns.decision is not None
        self.extras = Extras(
            impossible=min(0, self.direction),
            top_shares=tuple(share.value for share in model.top_shares),
            money=model.columns.amount is not None,
            choices=len(layout.scores) if model.multiclass else 2 * decided,
            decided=decided,
        )
        self.flagged, self.blocked = (
            [text_code(text) for text in texts] for texts in (model.flagged_decisions, model.decisions.blocked)
        )
        classes = self.label_classes.class_of
        special = [classes == spec.IGNORED, classes == UNLABELED]
        self.kinds_by_label = [
            np.select(
                [*special, classes == positive], [tally.IGNORED, without_label(model), tally.POSITIVE], tally.NEGATIVE
            )
            for positive in (range(len(layout.scores)) if model.multiclass else [spec.POSITIVE])
        ]

    def learners(self, demanding: Iterable[int] = ()) -> list[Learner]:
        """One for each score."""
        return [Learner(demanding) for _ in self.layout.scores]

    def label_times(self, records: Records) -> Ints:
        return np.ascontiguousarray(records["labeled_at"])

    def rejected(self, records: Records) -> tuple[Records, Floats]:
        """The records that cannot be used, and how many rows each stands for."""
        rejected = self.label_classes.rejected(records)
        return rejected, np.ones(len(rejected))

    def chunks(self, records: Records, signs: Floats | None = None) -> dict[int, "Chunk"]:
        """The usable ones among records in order of time, by version. A sign of -1 takes a record away."""
        usable = self.label_classes.usable(records)
        masks = {BLANK: usable}
        if self.layout.versioned:
            versions = np.ascontiguousarray(records["version"])
            check_version_count(len(codes := distinct(versions[usable]).tolist()))
            masks = {code: usable & (versions == code) for code in codes}
        return {
            code: self._chunk(pick(records, mask), None if signs is None else signs[mask])
            for code, mask in masks.items()
            if mask.any()
        }

    def _chunk(self, records: Records, signs: Floats | None) -> "Chunk":
        return Chunk(self, records, signs)


def without_label(model: spec.ModelSpec) -> int:
    """The kind of a row that has none."""
    return tally.NEGATIVE if model.unlabeled == "negative" else tally.UNLABELED


def check_version_count(count: int) -> None:
    if count > MAX_VERSIONS_SEEN:
        raise AucmonError(
            f"columns.version has more than {MAX_VERSIONS_SEEN:,} values: name a column that holds the model's release"
        )


def _sums(scores: Floats, direction: int, kinds: Indices, rows: Floats | None, weights: Floats | None) -> Floats:
    return weighed(row_sums(scores, scores if direction > 0 else 1 + scores, kinds == tally.POSITIVE), rows, weights)


class Chunk:
    """Usable records of one version, in order of time."""

    def __init__(self, reader: RecordReader, records: Records, signs: Floats | None) -> None:
        self.records = records
        self.rows = signs
        """How many rows each record adds; None for one each."""
        self.times: Ints = np.ascontiguousarray(records["time"])
        self._reader = reader

    def part(self, span: Span) -> slice:
        return slice(*self.times.searchsorted(span).tolist())

    @property
    def arrivals(self) -> Ints:
        """When the rows that are added were predicted, in order."""
        return self.times if self.rows is None else self.times[self.rows > 0]

    @cached_property
    def labels(self) -> Indices:
        return self.records["label"].astype(np.intp)

    @cached_property
    def kinds(self) -> list[Indices]:
        """For each score: whether the row is that score's positive, a negative, unlabeled or ignored."""
        reader = self._reader
        kinds = [table.take(self.labels) for table in reader.kinds_by_label]
        if reader.blocked:
            has_no_label = reader.label_classes.classes(self.records) == UNLABELED
            kinds[0][has_no_label & np.isin(self.records["decision"], reader.blocked)] = tally.UNLABELED
        return kinds

    @cached_property
    def scores(self) -> list[Scores]:
        weights = squared_weights = None
        if self._reader.weighted:
            weights = self.records["weight"] * (1 if self.rows is None else self.rows)
            squared_weights = weights * self.records["weight"]
        money = None
        if self._reader.extras.money:
            mass = self.rows if weights is None else weights
            money = self.records["amount"] * (1 if mass is None else mass)
        batches = []
        for index, (stored, kinds) in enumerate(zip(self.records["score"].T, self.kinds, strict=True)):
            values = stored * self._reader.direction
            sums = partial(_sums, values, self._reader.direction, kinds, self.rows, weights)
            batches.append(Scores(values, sums, self.rows, weights, squared_weights, money, self._choices(index)))
        return batches

    def _choices(self, score: int) -> Indices | None:
        reader, classes = self._reader, self._reader.extras.choices
        if reader.extras.decided:
            decisions = self.records["decision"]
            return np.where(decisions == DECISION.default, classes, ~np.isin(decisions, reader.flagged))
        return np.append((np.arange(classes) - score) % classes, classes).take(self._likeliest) if classes else None

    @cached_property
    def _likeliest(self) -> Indices:
        """Of classes that tie, the first. One past the last means that it is not known."""
        likeliest: Indices = (self.records["score"] * self._reader.direction).argmax(axis=1)
        return likeliest

    @cached_property
    def segment_groups(self) -> Indices | None:
        return self._reader.segments.groups_of(self.records)

    @cached_property
    def delays(self) -> Ints:
        """How long each label took; negative where that is not known."""
        delays: Ints = self.records["labeled_at"] - self.times
        return delays
