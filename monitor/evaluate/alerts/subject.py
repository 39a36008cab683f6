"""Which rows of a served version are judged, and which rows they are held against."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from monitor.evaluate.alerts.rules import Against
from monitor.evaluate.baselines.baselines import Baselines
from monitor.evaluate.baselines.choice import Reason
from monitor.evaluate.baselines.stretches import MIN_LABELS
from monitor.evaluate.comparing.history import MOST_VERSIONS, History
from monitor.evaluate.comparing.pool import Pool, Reference
from monitor.evaluate.comparing.traffic import Traffic
from monitor.evaluate.windows.plan import window_view
from monitor.evaluate.windows.samples import SampleSpec
from monitor.evaluate.windows.segments import Segment
from monitor.evaluate.windows.spans import trailing
from monitor.evaluate.windows.versions import Version, Versions
from monitor.evaluate.windows.view import Purpose, ViewSpec
from monitor.times import DAY, FOREVER, HOUR, NO_TIME, WEEK, Span


class Reach(NamedTuple):
    """The latest rows of some length."""

    length: int | None
    alone: bool = False
    """Leave out the versions that this one has replaced."""


@dataclass(frozen=True)
class Subject:
    version: Version
    versions: Versions
    baselines: Baselines
    history: History
    """Its clock is the time up to which labels are known to have come."""
    segments: Sequence[Segment]
    now: int
    _pools: dict[tuple[object, ...], Pool] = field(default_factory=dict, init=False)

    @cached_property
    def baseline(self) -> Reference | None:
        """Versions that ran side by side in it, and still do, are each held to their own rows."""
        if (current := self.baselines.current) is None:
            return None
        if given := self.baselines.reference_set:
            return given.reference(self.version)
        codes, own = self.history.versions_in(current.span), self.history.hourly_counts.get(self.version.code)
        if own and own.labels_in(current.span) >= MIN_LABELS:
            beside = {other.code for other in self.versions.served if other is not self.version}
            codes = [code for code in codes if code not in beside]
        return self.history.reference(current.span, codes or [self.version.code], Purpose.PUBLISHED)

    @cached_property
    def own_baseline(self) -> Reference | None:
        if (given := self.baselines.reference_set) and given.has_scale_of(self.version, self.versions):
            return self.baseline
        span = self.baselines.own(self.version, self.history)
        return span and self.history.reference(span, [self.version.code], Purpose.PUBLISHED)

    @cached_property
    def usual_scores(self) -> Reference | None:
        return self.own_baseline or self.first_week

    @cached_property
    def first_week(self) -> Reference | None:
        week = self.version.first_week(self.now)
        return week and self.history.reference(week, [self.version.code], Purpose.PUBLISHED)

    def usual_scores_for(self, reach: Reach) -> Reference | None:
        """None while a rollout gives the version another part of the traffic than it had then."""
        usual = self.usual_scores
        if usual and self.is_partial:
            own = self._pool([self.version], reach.length, usual.span.end, by_group=True)
            has_moved = Traffic.of(own.rows().sum(axis=1), usual.rows().sum(axis=1), self.segments)
            return None if has_moved and self.traffic(own, reach, usual) else usual
        return usual

    @cached_property
    def segment_baselines(self) -> list[tuple[Reference, list[Segment]]]:
        weeks = self.baselines.of_segments
        return [
            (self.history.reference(week, codes), [segment for segment in weeks if weeks[segment] == week])
            for week in sorted(set(weeks.values()))
            if (codes := self.history.versions_in(week))
        ]

    @cached_property
    def rival(self) -> Version | None:
        """A reset accepts the version as it is, so a rival that had stopped by then is no longer the measure."""
        rival, current = self.version.rival, self.baselines.current
        if rival and current and current.reason is Reason.RESET and self.version.rows.start < current.span.end:
            return rival if rival.rows.end >= current.span.end + self.history.model.maturity - HOUR else None
        return rival

    @cached_property
    def rivals_last_week(self) -> Reference | None:
        """Its last before this version took any of its traffic. If the two began together, its last of all."""
        if (rival := self.rival) is None:
            return None
        was_first = rival.rows.start + DAY <= self.version.rows.start
        end = min(rival.rows.end, self.version.rows.start) if was_first else rival.rows.end
        end = self.version.rows.start if rival in self.versions.served else end
        return self.history.reference(Span(end - WEEK, end), [rival.code])

    @property
    def specs(self) -> list[ViewSpec]:
        """Most of the views that judging it needs."""
        reaches = [Reach(window.length) for window in self.history.model.windows]
        pools = [self._pool(self._line, reach.length, self.baseline.span.end) for reach in reaches if self.baseline]
        references = filter(None, (self.baseline, self.usual_scores, self.rivals_last_week))
        return [
            *(spec for pool in pools for spec in pool.specs),
            *(spec for one in references for spec in one.all_specs),
            *(spec for reach in reaches for spec in self.samples(reach)),
        ]

    def rival_beside(self, reach: Reach) -> Pool | None:
        """The rival in the same hours, if it ran for at least half of them."""
        own = self._span(reach.length, NO_TIME).within(self.version.rows)
        if self.rival is None or self.rival.rows.end < own.start + own.length // 2:
            return None
        return self._pool([self.rival], reach.length, self.version.rows.start, by_group=self.is_partial)

    def samples(self, reach: Reach) -> list[SampleSpec]:
        """Of this version and of its rival, if that runs beside it. Two scores of one id may be logged apart."""
        if self.rival is None or self.rival_beside(reach) is None:
            return []
        span = self._span(reach.length, NO_TIME)
        return [SampleSpec(version.code, span, anchor=reach.length) for version in (self.version, self.rival)]

    def rows(self, against: Against, reach: Reach, after: Reference | None, *, by_group: bool = False) -> Pool:
        """Those that are judged. A reference's own rows are not, nor older ones."""
        line = self._line if against.outlives_versions and not reach.alone else [self.version]
        floor, labeled = after.span.end if after else NO_TIME, against is not Against.OWN_SCORES
        return self._pool(line, reach.length, floor, by_group=by_group or self.is_partial, labeled=labeled)

    def traffic(self, own: Pool, reach: Reach, after: Reference | None) -> Traffic | None:
        """None unless the rows are only a part of the traffic, and not a fair sample of it."""
        return self._traffic(own, reach.length, after.span.end if after else NO_TIME) if self.is_partial else None

    @cached_property
    def is_partial(self) -> bool:
        if not self.segments or len(self.versions.in_order) < 2:
            return False
        lengths = (window.length for window in self.history.model.windows)
        return any(self._traffic(self._pool([self.version], length, NO_TIME), length, NO_TIME) for length in lengths)

    @property
    def has_replaced(self) -> bool:
        return len(self._line) > 1

    @cached_property
    def _line(self) -> list[Version]:
        mature = self.history.now - self.history.model.maturity
        older = [one for one in self.versions.replaced_by(self.version) if one.rows.start <= mature]
        return [*older[-MOST_VERSIONS:], self.version]

    def _traffic(self, own: Pool, length: int | None, floor: int) -> Traffic | None:
        codes = {spec.version for spec in own.specs}
        others = [one for one in self.versions.in_order if one.code not in codes and one.rows.within(own.span).length]
        if not others:
            return None
        theirs = self._pool(others[-MOST_VERSIONS:], length, floor, by_group=True)
        return Traffic.of(own.rows().sum(axis=1), theirs.rows().sum(axis=1), self.segments)

    def _span(self, length: int | None, floor: int, *, labeled: bool = True) -> Span:
        end = self.history.now - self.history.model.maturity if labeled else self.now
        return trailing(length, end).within(Span(floor, FOREVER))

    def _pool(
        self, versions: list[Version], length: int | None, floor: int, *, by_group: bool = False, labeled: bool = True
    ) -> Pool:
        """Of those versions that have rows there, and the last one in any case. It shares published views if it can."""
        key = *versions, length, floor, by_group, labeled
        if key not in self._pools:
            self._pools[key] = self._new_pool(versions, length, floor, by_group, labeled)
        return self._pools[key]

    def _new_pool(self, versions: list[Version], length: int | None, floor: int, by_group: bool, labeled: bool) -> Pool:
        model = self.history.model
        whole, span = (self._span(length, start, labeled=labeled) for start in (NO_TIME, floor))
        is_window, specs = any(window.length == length for window in model.windows), []
        for version in versions:
            if version is not versions[-1] and not version.rows.within(span).length:
                continue
            is_cut = floor > max(whole.start, version.rows.start)
            if (
                is_window
                and not is_cut
                and version in self.versions.watched
                and not (labeled and model.unlabeled == "negative")
            ):
                specs.append(window_view(model, version.code, length, self.now, labeled=labeled))
            else:
                anchor = length, floor if is_cut else None, labeled or not model.maturity
                segmented = anchor[2] and (is_window or by_group)
                specs.append(ViewSpec(version.code, span if is_cut else whole, segmented=segmented, anchor=anchor))
        return self.history.pool(specs, span)
