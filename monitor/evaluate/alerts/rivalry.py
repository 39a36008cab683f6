"""Whether a version is better than its rival: on the ids that they share, and in words."""

from dataclasses import replace
from math import nan
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, allowing_nan
from monitor.evaluate.alerts.comparison import Comparison
from monitor.evaluate.alerts.rules import version_regression
from monitor.evaluate.comparing.matching import MIN_LABELS
from monitor.evaluate.windows.samples import Sample, SampleView
from monitor.evaluate.windows.segments import NONE
from monitor.settings.alerts import AucDrop
from monitor.stats.paired import influences
from monitor.stats.tally import NEGATIVE, POSITIVE

_BAR = 3
"""In standard errors. People look again and again, so the usual 2 would often name a winner between equals."""


class Rivalry(NamedTuple):
    difference: float = nan
    """The version's AUC less its rival's."""
    error: float = nan
    verdict: str | None = None


@allowing_nan
def paired(apart: Comparison, own: SampleView, theirs: SampleView) -> Comparison:
    """DeLong's paired comparison on the shared ids, unless those are so few that the one of all rows is surer."""
    aucs, errors, rows = [], [], []
    for score in range(len(own.samples) // 2):
        by_class = [_shared(own.samples[score, kind], theirs.samples[score, kind]) for kind in (NEGATIVE, POSITIVE)]
        rows.append([values.shape[-1] for values in by_class])
        if min(rows[-1]) < MIN_LABELS:
            return apart
        positive = np.repeat([False, True], rows[-1])
        sides = np.concatenate(by_class, axis=-1)
        (auc, moves), (rivals_auc, rivals_moves) = (influences(side[0], side[1], positive) for side in sides)
        aucs.append([auc, rivals_auc])
        errors.append(np.linalg.norm(moves - rivals_moves))
    # As for one version's AUC, the classes of a multiclass model are taken to move together.
    variance = np.mean(errors) ** 2
    if apart.reference is None or variance > apart.window.auc_variance[0] + apart.reference.auc_variance[0]:
        return apart
    (negatives, positives), rarest = np.sum(rows, axis=0)[:, None], np.min(rows)[None]
    alike = apart.window._replace(
        auc_variance=variance[None] / 2,
        positives=positives,
        negatives=negatives,
        rarest=rarest,
        effective_rarest=rarest,
    )
    window, reference = (alike._replace(auc=auc) for auc in np.mean(aucs, axis=0)[:, None])
    # A variance from few rows is itself uncertain. This is about what Student's t asks for at the alert's bar.
    widening = apart.widening._replace(auc=apart.widening.auc * (1 + 6 / int(rarest[0])) ** 2)
    return replace(
        apart, window=window, reference=reference, comparable=True, widening=widening, sides=None, is_paired=True
    )


def _shared(own: Sample, theirs: Sample) -> Floats:
    """Each side's values for the ids that both have. One that was reused after a purge counts once."""
    _, *places = np.intersect1d(own.keys, theirs.keys, return_indices=True)
    return np.array([side.values.take(shared, axis=1) for side, shared in zip((own, theirs), places, strict=True)])


@allowing_nan
def rivalry(compared: Comparison, settings: AucDrop, rival: str) -> Rivalry:
    """A difference of under half the least drop that matters is none."""
    assert compared.reference is not None
    [found], rival = version_regression(compared, settings), rival or NONE
    if not (found.ready[0] and np.isfinite(found.error[0])):
        return Rivalry(
            verdict=f"Cannot tell yet: it takes {MIN_LABELS} labels of each class that compare with {rival}'s."
        )
    window, difference, margin = compared.window, -float(found.change[0]), _BAR * float(found.error[0])
    basis = f"AUC {difference:+.3f}, give or take {margin:.3f}{', on the same ids' * compared.is_paired}"
    if abs(difference) > margin:
        verdict = f"{'Better' if difference > 0 else 'Worse'} than {rival}: {basis}."
    elif margin <= found.least / 2:
        verdict = f"As good as {rival}: {basis}."
    else:
        labels = float(window.positives[0] + window.negatives[0])
        more = labels * ((margin / max(abs(difference), found.least / 2, 1e-3)) ** 2 - 1)
        rounded = float(f"{max(10, more):.2g}")
        verdict = f"Cannot tell yet against {rival}: {basis}. It would take about {rounded:,.0f} more labels."
    return Rivalry(difference, float(np.sqrt(window.auc_variance + compared.reference.auc_variance)[0]), verdict)
