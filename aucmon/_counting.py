"""Counts arrays into the histograms that the daemon keeps for a window, to the same promise."""

from collections.abc import Mapping, Sequence

import numpy as np

from monitor.arrays import Floats, Indices, Mask
from monitor.evaluate.windows.chunks import RecordReader
from monitor.evaluate.windows.view import Figures, Purpose, View, ViewSpec
from monitor.records.layout import BLANK, NO_LABEL, Layout
from monitor.settings.spec import ModelSpec
from monitor.stats.learning import Learner
from monitor.stats.tally import POSITIVE, Scores, Sum, Tally, row_sums, weighed
from monitor.times import ALWAYS

_ROWS_AT_ONCE = 65_536
"""So few that sorting them stays in the processor's cache."""


def counted(
    model: ModelSpec, labels: Mapping[str | None, Mask], scores: Sequence[Floats], weights: Floats | None
) -> Figures:
    """The bins are learned from a sample of each class, or from all rows if those fall short."""
    reader = RecordReader(model, layout := Layout.of(model))
    codes = [NO_LABEL if label is None else 1 + layout.spellings.index(label) for label in labels]
    columns = [
        (values if reader.direction > 0 else -values, list(zip(kinds[codes], labels.values(), strict=True)))
        for values, kinds in zip(scores, reader.kinds_by_label, strict=True)
    ]
    view = View(ViewSpec(BLANK, ALWAYS, Purpose.PUBLISHED), reader, np.array([rate.value for rate in model.max_fpr]))
    for sampled in (True, False):
        learners = [_learner(values, kinds, weights, sampled=sampled) for values, kinds in columns]
        view.empty([learner.grids(reader.threshold_scores)._replace(exact=False) for learner in learners])
        for tally, (values, kinds) in zip(view.tallies, columns, strict=True):
            for kind, rows in kinds:
                _count(tally, kind, values, rows, weights, offset=reader.direction < 0)
        if view.shortfall().max() <= 1:
            break
    return view.figures


def _learner(values: Floats, kinds: list[tuple[int, Mask]], weights: Floats | None, *, sampled: bool) -> Learner:
    learner = Learner()
    for kind, rows in kinds:
        # Odd, since rows often alternate.
        step = np.count_nonzero(rows) // _ROWS_AT_ONCE * sampled | 1
        chosen: Indices = np.flatnonzero(rows[::step]) * step
        masses = np.ones(len(chosen)) if weights is None else weights[chosen]
        learner.add(values[chosen], masses * step, np.full(len(chosen), kind))
    return learner


def _count(tally: Tally, kind: int, values: Floats, rows: Mask, weights: Floats | None, *, offset: int) -> None:
    """Without weights, sorting a chunk and finding the edges in it is many times faster than finding each row's bin."""
    edges = np.append(tally.grid.lower, np.inf)
    below, totals = np.zeros(len(edges)), np.zeros((len(Sum), len(tally.grid)))
    for start in range(0, len(values), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        scores = values[part].compress(rows[part])
        sums = row_sums(scores, offset + scores, np.full(len(scores), kind == POSITIVE))
        if weights is None:
            scores.sort()
            below += scores.searchsorted(edges)
            totals[:, 0] += sums.sum(axis=1)
        else:
            own = weights[part].compress(rows[part])
            tally.add(Scores(scores, weighed(sums, None, own), None, own, own**2), slice(None), np.full(len(own), kind))
    if weights is None:
        tally.add(Scores(tally.grid.lower, totals, np.diff(below)), slice(None), np.full(len(tally.grid), kind))
