"""The baselines that are in force: the model's, those of segments that came later, and each version's own."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from pydantic import Field

from monitor.evaluate.baselines import choice
from monitor.evaluate.baselines.choice import Baseline, Reason
from monitor.evaluate.baselines.reference_set import ReferenceRows, ReferenceSet
from monitor.evaluate.baselines.stretches import MIN_LABELS, MIN_LENGTH, first_stretch
from monitor.evaluate.comparing.history import History
from monitor.evaluate.comparing.matching import MIN_LABELS as MIN_JUDGED
from monitor.evaluate.windows.segments import Segment
from monitor.evaluate.windows.versions import Version
from monitor.json_types import Json, validated
from monitor.settings.spec import ModelSpec
from monitor.times import DAY, NO_TIME, UNDATED, Span

_MOST_WEEKS_SEARCHED = 14


@dataclass
class _StoredBaseline:
    span: Span
    reason: Annotated[str, Field(pattern=f"^({'|'.join(Reason.__members__)})$")]
    labels: float


@dataclass
class _Stored:
    setting: Json | None = None
    default: _StoredBaseline | None = None
    stand_in: _StoredBaseline | None = None
    reset: _StoredBaseline | None = None
    segments: list[tuple[str, str, Span]] = field(default_factory=list)
    own: dict[int, Span] = field(default_factory=dict)
    reviewed_at: int = NO_TIME


class Baselines:
    """Whatever was chosen is remembered while the config says otherwise, so that undoing an edit brings it back."""

    def __init__(self, model: ModelSpec, saved: Json, reference: ReferenceRows | None = None) -> None:
        stored = validated(saved, _Stored)
        given = reference and ReferenceSet(model, reference)
        # A set may lack one member of a fleet, which then gets a baseline as if there were no set.
        self._reference_set = given if given and given.history.hourly_counts else None
        self._setting = _setting(model) | ({"reference": reference.checksum} if reference else {})
        self.current: Baseline | None = None
        """None while there is none yet, and where the config gives figures."""
        self.of_segments = {Segment(column, value): span for column, value, span in stored.segments}
        """For those that the model's baseline lacks: the first week that has them."""
        self.has_changed = stored.setting not in (None, self._setting)
        """Whether the config names another baseline than it did. For the caller to clear."""
        self._model = model
        chosen = stored.default, stored.stand_in, stored.reset
        self._default, self._stand_in, self._reset = (
            Baseline(one.span, Reason[one.reason], one.labels) if one else None for one in chosen
        )
        if self.has_changed:
            self._reset, self.of_segments = None, {}
        self._own, self._reviewed_at = stored.own, stored.reviewed_at

    def to_json(self) -> Json:
        chosen = {"default": self._default, "stand_in": self._stand_in, "reset": self._reset}
        return {
            "setting": self._setting,
            **{
                name: one and {"span": one.span, "reason": one.reason.name, "labels": one.labels}
                for name, one in chosen.items()
            },
            "segments": [[*segment, span] for segment, span in self.of_segments.items()],
            "own": {str(code): span for code, span in self._own.items()},
            "reviewed_at": self._reviewed_at,
        }

    @property
    def is_by_default(self) -> bool:
        """Whether aucmon chooses the baseline, and may move it up."""
        return not (self._model.baseline.has_figures or self._reference_set or self._model.baseline_dates)

    @property
    def reference_set(self) -> ReferenceSet | None:
        """While it is the baseline."""
        return self._reference_set if self.current and self.current.reason is Reason.REFERENCE else None

    @property
    def spans(self) -> list[Span]:
        """All that the ledger must keep."""
        chosen = [one.span for one in (self._default, self._stand_in, self._reset) if one]
        return [*chosen, *filter(None, [self._model.baseline_dates]), *self.of_segments.values(), *self._own.values()]

    def is_wanting(self, history: History) -> bool:
        """Whether one is still to be chosen."""
        return self.is_by_default and self._in_force(history) is None

    def choose(self, history: History) -> None:
        """Where one is wanting. `history` may reach further back than the ledger."""
        if chosen := choice.first_choice(history):
            if self._default or self._reset:
                self._stand_in = chosen._replace(reason=Reason.STAND_IN)
            else:
                self._default = chosen

    def update(self, history: History) -> None:
        if self.is_wanting(history):
            self.choose(history)
        # One that has lost its rows stays until another can take its place, and its alerts with it.
        lost = self._reset or self._default if self.is_by_default else None
        self.current = self._in_force(history) or lost

    def reset(self, history: History, *, after_a_change: bool) -> Span | None:
        """Take the present as normal, unless it has too few labels."""
        if (present := choice.the_present(history, after_a_change=after_a_change)) is None:
            return None
        self._reset, self._default, self._stand_in, self._own, self.of_segments = present, None, None, {}, {}
        return present.span

    def is_due(self, now: int) -> bool:
        return self.current is not None and now // DAY != self._reviewed_at // DAY

    def review(
        self, history: History, segments: Sequence[Segment], lacking: Collection[int], *, looks_better: bool
    ) -> None:
        """Once a day: move up to a better level, and find a week for each group that the baseline lacks."""
        assert self.current is not None
        self._reviewed_at = history.now
        if looks_better and self.is_by_default and (better := choice.better_than(history, self.current.span)):
            if self.current is self._stand_in:
                self._stand_in = better
            else:
                self._default, self._reset, self._stand_in = better, None, None
            self.of_segments, self._reviewed_at = {}, NO_TIME
            return
        self.of_segments = {segment: span for segment, span in self.of_segments.items() if segment in segments}
        if wanted := {group for group in lacking if segments[group - 1] not in self.of_segments}:
            self._find_weeks(history, segments, wanted)

    def own(self, version: Version, history: History) -> Span | None:
        """The model's baseline if the version has its share of that, and else its first stretch once rolled out."""
        if self.current is None or (hourly := history.hourly_counts.get(version.code)) is None:
            return self.current.span if self.current and not self._model.columns.version else None
        span = self.current.span
        has_share = hourly.labels_in(span) >= min(MIN_LABELS, max(1, history.hourly.labels_in(span) / 2))
        if has_share and version.settled <= max(span.start, version.rows.start):
            return span
        if not self._model.columns.version:
            return span
        if (own := self._own.get(version.code)) is None or not hourly.labels_in(own) or own.start < version.settled:
            since = max(version.settled, span.start if self.current is self._reset else NO_TIME)
            if own := first_stretch(hourly, Span(since, history.now - self._model.maturity)):
                self._own[version.code] = own
        return own

    def forget_all_but(self, versions: Collection[int]) -> None:
        self._own = {code: span for code, span in self._own.items() if code in versions}

    def _in_force(self, history: History) -> Baseline | None:
        if self._reset and self._reset.is_usable(history):
            return self._reset
        if self._reference_set:
            return Baseline(UNDATED, Reason.REFERENCE)
        if dates := self._model.baseline_dates:
            return Baseline(dates, Reason.DATES)
        chosen = (self._default, self._stand_in) if self.is_by_default else ()
        return next((one for one in chosen if one and one.is_usable(history)), None)

    def _find_weeks(self, history: History, segments: Sequence[Segment], wanted: set[int]) -> None:
        assert self.current is not None
        after, mature = self.current.span.end, history.now - self._model.maturity
        for start in range(after, mature - MIN_LENGTH + 1, MIN_LENGTH)[-_MOST_WEEKS_SEARCHED:]:
            week = Span(start, start + MIN_LENGTH)
            if wanted and (versions := history.versions_in(week)):
                labels = history.reference(week, versions).rows()[:, :2].min(axis=1)
                found = wanted & set(np.flatnonzero(labels >= 2 * MIN_JUDGED).tolist())
                self.of_segments |= {segments[group - 1]: week for group in found}
                wanted -= found


def _setting(model: ModelSpec) -> Json:
    dates, given = model.baseline_dates, model.baseline
    return {"dates": dates and list(dates), "roc_auc": given.roc_auc, "positive_ratio": given.positive_ratio}
