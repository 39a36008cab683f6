"""Keeps a set of views equal to the records: through changes, as spans move, and when a grid no longer serves."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from monitor.evaluate.windows.chunks import Chunk, RecordReader, RecordStore
from monitor.evaluate.windows.samples import SampleSpec, SampleView
from monitor.evaluate.windows.totals import HourlyCounts
from monitor.evaluate.windows.view import Purpose, View, ViewSpec
from monitor.stats.learning import Grids, Learner
from monitor.times import NO_TIME, Span, union

_IDLE_ROUNDS = 100
_NOWHERE = Span(NO_TIME, NO_TIME)


class _Job(NamedTuple):
    view: View
    span: Span
    leaving: bool = False


class WindowHistograms:
    def __init__(
        self, records: RecordStore, reader: RecordReader, hourly_counts: Mapping[int, HourlyCounts] | None = None
    ) -> None:
        """With the records' `hourly_counts`, a new view can start from one that has nearly its rows."""
        self.views: dict[ViewSpec, View] = {}
        self._hourly_counts = {} if hourly_counts is None else hourly_counts
        self._records = records
        self._reader = reader

    def apply(self, chunks: Mapping[int, Chunk]) -> None:
        """Count a change that the records have just had."""
        for job, chunk, part in _matches([_Job(view, view.spec.span) for view in self.views.values()], chunks):
            job.view.count(chunk, part)

    def arrange(self, specs: Sequence[ViewSpec], *, to_read: bool = False) -> list[View]:
        """These views, counted in one scan. One that is here already slides, at the cost of the rows that it passes.

        One that is not published is held to its promise only when it is about to be read.
        """
        if missing := [spec for spec in specs if spec not in self.views]:
            self._add(missing)
        views = [self.views[spec] for spec in specs]
        if moving := {view: spec for view, spec in zip(views, specs, strict=True) if view.spec.span != spec.span}:
            self._count([job for both in (self._moving_along(moving) | moving).items() for job in _slide(*both)])
        for view in views:
            view.idle_rounds = 0
        if stale := [view for view in views if view.is_stale and (to_read or view.spec.is_published)]:
            self._keep_promises(list(dict.fromkeys(stale)))
        return views

    def read(self, specs: Sequence[ViewSpec]) -> list[View]:
        return self.arrange(specs, to_read=True)

    def read_earlier(self, lag: int, specs: Sequence[ViewSpec]) -> list[View]:
        """For a clock that lags. Views that slide get a twin that slides behind them."""
        return self.read([replace(spec, lag=lag) if spec.slides else spec for spec in specs])

    def drop_unused(self) -> None:
        """Ends a round. Alerts ask for their plain views on and off, so those stay a while, where they were."""
        for spec, view in list(self.views.items()):
            view.idle_rounds += 1
            is_plain = spec.purpose is Purpose.INTERNAL and not (spec.periods or spec.lag)
            if view.idle_rounds > (_IDLE_ROUNDS if is_plain else 1):
                del self.views[spec]

    def falling_short(self) -> list[View]:
        """The published views that no grid over the records as they are can serve."""
        return [view for view in self.views.values() if view.is_short and view.spec.is_published]

    def tolerate(self) -> None:
        """Leave those views be, until they fall shorter still."""
        for view in self.views.values():
            view.is_short = False

    def drop_segmented(self) -> None:
        self.views = {key: view for key, view in self.views.items() if not view.spec.segmented}

    def _add(self, specs: list[ViewSpec]) -> None:
        """Each starts as a copy of a view, or empty, and has yet to slide to its span."""
        nearest = {spec: self._nearest(spec) for spec in specs}
        borrowed = {spec: self._borrowed_grids(spec) for spec, view in nearest.items() if view is None}
        shared = self._shared_grids([spec for spec, grids in borrowed.items() if not grids])
        for spec, view in nearest.items():
            if view:
                self.views[spec] = view.copy(replace(spec, span=view.spec.span))
            else:
                kind = SampleView if isinstance(spec, SampleSpec) else View
                self.views[spec] = kind(replace(spec, span=_NOWHERE), self._reader)
                self.views[spec].empty(borrowed[spec] or shared[spec.version])

    def _nearest(self, spec: ViewSpec) -> View | None:
        """The view of this kind that is fewest rows away, if that is fewer than counting afresh takes.

        One that is published is always counted afresh, so that its bins suit its own rows.
        """
        if spec.is_published or (hourly := self._hourly_counts.get(spec.version)) is None:
            return None
        alike = [view for view in self.views.values() if view.spec.kind == spec.kind]
        wanted, *others = hourly.rows_before(np.array([spec.span, *(view.spec.span for view in alike)]))
        away = [wanted[1] - wanted[0], *(np.abs(ends - wanted).sum() for ends in others)]
        return [None, *alike][int(np.argmin(away))]

    def _borrowed_grids(self, spec: ViewSpec) -> list[Grids]:
        """Bins that serve each period of a timeline serve most other views of its rows."""
        for kept, view in self.views.items() if spec.purpose is Purpose.INTERNAL else ():
            is_timeline = kept.periods and (kept.version, kept.purpose) == (spec.version, spec.purpose)
            if is_timeline and 2 * view.spec.span.within(spec.span).length > spec.span.length:
                return [Grids(tally.grid, exact=False, coarse=tally.grid) for tally in view.tallies]
        return []

    def _moving_along(self, moving: Mapping[View, ViewSpec]) -> dict[View, ViewSpec]:
        """Views in use that end together take in their new rows together, which spares each a scan of its own."""
        ends = {view.spec.span.end: spec.span.end for view, spec in moving.items() if view.spec.slides}
        along = {}
        for view in self.views.values():
            start, end = view.spec.span
            is_in_use = view.idle_rounds == 1 and view.spec.slides and view not in moving
            if is_in_use and 0 < ends.get(end, end) - end < end - start:
                along[view] = replace(view.spec, span=Span(start, ends[end]))
        return along

    def _shared_grids(self, specs: list[ViewSpec]) -> dict[int, list[Grids]]:
        """By version, from a sample, so that each row is binned once for all the views that hold it."""
        learners: dict[int, list[Learner]] = defaultdict(self._reader.learners)
        wanted = {spec.version for spec in specs}
        for span in union(spec.span for spec in specs):
            for records in self._records.scan(span, sample=True):
                for version, chunk in self._reader.chunks(records).items():
                    if version in wanted:
                        for learner, scores, kinds in zip(learners[version], chunk.scores, chunk.kinds, strict=True):
                            learner.add(scores.values, scores.mass(slice(None)), kinds)
        return {code: [one.grids(self._reader.threshold_scores) for one in learners[code]] for code in wanted}

    def _keep_promises(self, views: list[View]) -> None:
        """A view that falls short learns a grid from a sample of its own rows, and then from all of them."""
        for rounds_left in reversed(range(self._reader.regrid_rounds + 1)):
            failing = []
            for view in views:
                shortfall = view.shortfall()
                if not rounds_left:
                    view.is_short = bool(shortfall.max() > 1)
                    view.tolerated = 1.5 * shortfall.max() if view.is_short else 1
                elif shortfall.max() > view.tolerated or any(tally.lost_precision() for tally in view.tallies):
                    # Groups that are close to failing would each cause a recount of their own before long.
                    view.demanding |= set(np.flatnonzero(shortfall > 0.7).tolist())
                    view.tolerated = 1
                    failing.append(view)
            if not (views := failing):
                return
            self._regrid(views, sample=rounds_left == self._reader.regrid_rounds > 1)

    def _regrid(self, views: list[View], *, sample: bool) -> None:
        jobs = [_Job(view, view.spec.span) for view in views]
        learners = {view: self._reader.learners(view.demanding) for view in views}
        for job, chunk, part in self._scan(jobs, sample=sample):
            job.view.teach(learners[job.view], chunk, part)
        for view in views:
            view.empty([learner.grids(self._reader.threshold_scores) for learner in learners.pop(view)])
        self._count(jobs)

    def _count(self, jobs: list[_Job]) -> None:
        for job, chunk, part in self._scan(jobs):
            job.view.count(chunk, part, leaving=job.leaving)

    def _scan(self, jobs: list[_Job], *, sample: bool = False) -> Iterator[tuple[_Job, Chunk, slice]]:
        for span in union(job.span for job in jobs):
            concerned = [job for job in jobs if job.span.start < span.end and span.start < job.span.end]
            for records in self._records.scan(span, sample=sample):
                yield from _matches(concerned, self._reader.chunks(records))


def _slide(view: View, spec: ViewSpec) -> list[_Job]:
    before, span, view.spec = view.spec.span, spec.span, spec
    entering = [_Job(view, part) for part in span.without(before)]
    return entering + [_Job(view, part, leaving=True) for part in before.without(span)]


def _matches(jobs: Iterable[_Job], chunks: Mapping[int, Chunk]) -> Iterator[tuple[_Job, Chunk, slice]]:
    for job in jobs:
        if (chunk := chunks.get(job.view.spec.version)) is not None:
            part = chunk.part(job.span)
            if part.start < part.stop:
                yield job, chunk, part
