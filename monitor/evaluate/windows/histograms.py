"""Keeps a set of views equal to the records: through changes, as spans move, and when a grid no longer serves."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from monitor.evaluate.windows.chunks import Chunk, RecordReader, RecordStore
from monitor.evaluate.windows.samples import SampleSpec, SampleView
from monitor.evaluate.windows.view import Purpose, View, ViewSpec
from monitor.stats.learning import Learner
from monitor.times import Span, union

_IDLE_ROUNDS = 100


class _Job(NamedTuple):
    view: View
    span: Span
    leaving: bool = False


class WindowHistograms:
    def __init__(self, records: RecordStore, reader: RecordReader) -> None:
        self.views: dict[ViewSpec, View] = {}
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
        views, jobs, new = [], [], {}
        for spec in specs:
            if (view := self.views.get(spec)) is None:
                kind = SampleView if isinstance(spec, SampleSpec) else View
                view = self.views[spec] = kind(spec, self._reader)
                new[view] = spec.span
            elif view.spec.span != spec.span:
                jobs += _slide(view, spec)
            views.append(view)
            view.idle_rounds = 0
        if new:
            self._give_shared_grids(list(new))
            jobs += [_Job(view, span) for view, span in new.items()]
        if jobs:
            self._count(jobs)
        if stale := [view for view in views if view.is_stale and (to_read or view.spec.purpose is Purpose.PUBLISHED)]:
            self._keep_promises(list(dict.fromkeys(stale)))
        return views

    def read(self, specs: Sequence[ViewSpec]) -> list[View]:
        return self.arrange(specs, to_read=True)

    def moved(self, spec: ViewSpec) -> View:
        """A view as it would be over another span. The one that is kept is left as it is."""
        [view] = self.read([self.views[spec].spec if spec in self.views else spec])
        if view.spec.span != spec.span:
            view = view.copy()
            self._count(_slide(view, spec))
        return view

    def drop_unused(self) -> None:
        """Ends a round. Alerts ask for their plain views on and off, so those stay a while, where they were."""
        for spec, view in list(self.views.items()):
            view.idle_rounds += 1
            if view.idle_rounds > (_IDLE_ROUNDS if spec.purpose is Purpose.INTERNAL and not spec.periods else 1):
                del self.views[spec]

    def falling_short(self) -> list[View]:
        """The published views that no grid over the records as they are can serve."""
        return [view for view in self.views.values() if view.is_short and view.spec.purpose is Purpose.PUBLISHED]

    def tolerate(self) -> None:
        """Leave those views be, until they fall shorter still."""
        for view in self.views.values():
            view.is_short = False

    def drop_segmented(self) -> None:
        self.views = {key: view for key, view in self.views.items() if not view.spec.segmented}

    def _give_shared_grids(self, views: list[View]) -> None:
        """One grid per version, from a sample, so that each row is binned once for all the views that hold it."""
        learners: dict[int, list[Learner]] = defaultdict(self._reader.learners)
        wanted = {view.spec.version for view in views}
        for span in union(view.spec.span for view in views):
            for records in self._records.scan(span, sample=True):
                for version, chunk in self._reader.chunks(records).items():
                    if version in wanted:
                        for learner, scores, kinds in zip(learners[version], chunk.scores, chunk.kinds, strict=True):
                            learner.add(scores.values, scores.mass(slice(None)), kinds)
        for version in wanted:
            grids = [learner.grids(self._reader.threshold_scores) for learner in learners[version]]
            for view in views:
                if view.spec.version == version:
                    view.empty(grids)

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
