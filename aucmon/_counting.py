"""Counts arrays into the histograms that the daemon keeps for a window, to the same promise."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from monitor.arrays import Floats, Mask
from monitor.evaluate.windows.chunks import Chunk, RecordReader
from monitor.evaluate.windows.view import Figures, Purpose, View, ViewSpec
from monitor.records.layout import BLANK, NO_LABEL, Layout
from monitor.settings.spec import ModelSpec
from monitor.stats.learning import Learner
from monitor.stats.tally import POSITIVE, Scores, Sum, Tally, row_sums
from monitor.times import ALWAYS

_ROWS_AT_ONCE = 65_536
"""So few that they stay in the processor's cache."""


class Rows:
    def __init__(
        self, model: ModelSpec, labels: Mapping[str | None, Mask], scores: Sequence[Floats], weights: Floats | None
    ) -> None:
        self._model, self._scores, self._weights = model, scores, weights
        self._reader = RecordReader(model, layout := Layout.of(model))
        codes = {None: NO_LABEL} | {text: code for code, text in enumerate(layout.spellings, 1)}
        self._labels = {codes[label]: rows for label, rows in labels.items()}
        self._parts = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(scores[0]), _ROWS_AT_ONCE)]

    def figures(self) -> Figures:
        """The bins are learned from a sample of each class, or from all rows if those fall short."""
        reader = self._reader
        view = View(ViewSpec(BLANK, ALWAYS, Purpose.PUBLISHED), reader)
        for sampled in (True, False):
            learners = self._learners(sampled=sampled)
            view.empty([learner.grids(reader.threshold_scores)._replace(exact=False) for learner in learners])
            if self._weights is None and not self._model.multiclass:
                self._count_by_sorting(*view.tallies)
            else:
                for chunk in self._chunks():
                    view.count(chunk, chunk.part(ALWAYS))
            if view.shortfall().max() <= 1:
                break
        return view.figures

    def _learners(self, *, sampled: bool) -> list[Learner]:
        learners = self._reader.learners()
        for code, rows in self._labels.items():
            # Odd, since rows often alternate.
            step = np.count_nonzero(rows) // _ROWS_AT_ONCE * sampled | 1
            chosen = np.flatnonzero(rows[::step]) * step
            masses = step * (np.ones(len(chosen)) if self._weights is None else self._weights[chosen])
            for learner, scores, kinds in zip(learners, self._scores, self._reader.kinds_by_label, strict=True):
                learner.add(scores[chosen] * self._reader.direction, masses, np.full(len(chosen), kinds[code]))
        return learners

    def _chunks(self) -> Iterator[Chunk]:
        for part in self._parts:
            records = self._reader.layout.zeros(len(self._scores[0][part]))
            records["score"] = np.transpose([scores[part] for scores in self._scores])
            records["label"] = sum(code * rows[part] for code, rows in self._labels.items())
            if self._weights is not None:
                records["weight"] = self._weights[part]
            yield Chunk(self._reader, records, None)

    def _count_by_sorting(self, tally: Tally) -> None:
        """Sorting some rows and finding the edges among them is several times faster than finding each row's bin."""
        edges, is_turned = np.append(tally.grid.lower, np.inf), self._reader.direction < 0
        for code, rows in self._labels.items():
            kind = self._reader.kinds_by_label[0][code]
            below, sums = np.zeros(len(edges)), np.zeros((len(Sum), len(tally.grid)))
            for part in self._parts:
                scores = self._scores[0][part].compress(rows[part])
                scores, probabilities = (-scores, 1 - scores) if is_turned else (scores, scores)
                sums[:, 0] += row_sums(scores, probabilities, np.full(len(scores), kind == POSITIVE)).sum(axis=1)
                scores.sort()
                below += scores.searchsorted(edges)
            tally.add(Scores(tally.grid.lower, sums.view, np.diff(below)), slice(None), np.full(len(tally.grid), kind))
