"""What thresholds would do. Only a bin's edge is ever offered as one, so its counts are exact."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from monitor.aliases import Json
from monitor.arrays import Floats, Indices, allowing_nan
from monitor.evaluate.windows.view import Figures
from monitor.export.page.values import number, numbers
from monitor.settings.values import Spelled
from monitor.stats.curves import Curve

_DECILES = 10


class Thresholds:
    """Of one score. Arguments are turned so that higher means positive; the JSON has the source's own scores."""

    def __init__(self, figures: Figures, score: int, direction: int) -> None:
        self._curve = Curve.of(figures.histograms[score])
        self._wide = figures.histograms[score].wide[::-1]
        self._ks_threshold = figures.by_class[score].ks_threshold[0]
        self._thresholds_at_fpr = figures.curves[score].threshold_at_fpr
        self._direction = direction
        self._positives, self._negatives = self._curve.tp[-1], self._curve.fp[-1]

    @allowing_nan
    def advice(self, max_fpr: Sequence[Spelled], configured: Sequence[Spelled]) -> list[Json]:
        if not (self._positives and self._negatives):
            return []
        thresholds, tp, fp = self._curve
        corner = np.hypot(1 - tp / self._positives, fp / self._negatives).argmin()
        best = {"KS point": self._ks_threshold, "nearest top-left": thresholds[corner]}
        named = [
            *((f"configured {given.text}", self._direction * given.value) for given in configured),
            *((rule, at) for rule, at in best.items() if self._beats_chance(at)),
            *((f"FPR <= {rate.text}", at) for rate, at in zip(max_fpr, self._thresholds_at_fpr, strict=True)),
        ]
        return [{"rule": rule, **self._outcome(threshold)} for rule, threshold in named]

    def curve(self, most: int | None, including: Sequence[float] = ()) -> Json:
        """From flagging nothing to flagging everything, in about `most` steps. `including` are the source's scores."""
        thresholds, tp, fp = self._curve
        if most and len(thresholds) > most:
            along = tp / (self._positives or 1) + fp / (self._negatives or 1)
            thresholds = thresholds[np.append(along.searchsorted(np.linspace(0, along[-1], most)), -1)]
        thresholds = np.union1d(thresholds, self._direction * np.array(including))[::-1]
        tp, fp = self._flagged(thresholds)
        steps = self._steps(thresholds)
        # Where a step adds rows of only one score, every threshold up to the step before has known counts.
        tied = (np.diff(steps, prepend=0) <= 1) & ~np.append(False, self._wide)[steps]
        return {
            "threshold": numbers(self._direction * thresholds),
            "tp": numbers(tp),
            "fp": numbers(fp),
            "tied": tied.astype(int).tolist(),
        }

    @allowing_nan
    def deciles(self) -> list[Json]:
        """Of the labeled rows, the most positive first. Tied scores stay together, so a row may span several."""
        thresholds, tp, fp = self._curve
        if not (total := self._positives + self._negatives):
            return []
        shares = (tp + fp) / total
        nearest = np.abs(shares - np.arange(1, _DECILES + 1)[:, None] / _DECILES).argmin(axis=1)
        ends = np.union1d(0, nearest)
        usual = self._positives / total
        rows = []
        for start, end in pairwise(ends):
            positives, negatives = tp[end] - tp[start], fp[end] - fp[start]
            rate = positives / (positives + negatives)
            first = min(_DECILES, round(_DECILES * shares[start]) + 1)
            rows.append(
                {
                    "first_decile": first,
                    "decile": max(first, round(_DECILES * shares[end])),
                    "threshold": number(self._direction * thresholds[end]),
                    "share": number(shares[end] - shares[start]),
                    "positives": number(positives),
                    "negatives": number(negatives),
                    "positive_ratio": number(rate),
                    "lift": number(rate / usual),
                    "cumulative_share": number(shares[end]),
                    "cumulative_recall": number(tp[end] / self._positives),
                    "cumulative_lift": number(tp[end] / self._positives / shares[end]),
                }
            )
        return rows

    def _outcome(self, threshold: float) -> Json:
        tp, fp = (counts[0] for counts in self._flagged(np.array([threshold])))
        return {
            "threshold": number(self._direction * threshold),
            "recall": number(tp / self._positives),
            "false_positive_rate": number(fp / self._negatives),
            "precision": number(tp / (tp + fp)),
            "f1": number(2 * tp / (tp + fp + self._positives)),
            "flagged_ratio": number((tp + fp) / (self._positives + self._negatives)),
        }

    def _flagged(self, thresholds: Floats) -> tuple[Floats, Floats]:
        steps = self._steps(thresholds)
        return self._curve.tp[steps], self._curve.fp[steps]

    def _steps(self, thresholds: Floats) -> Indices:
        return (-self._curve.thresholds).searchsorted(-thresholds, "right") - 1

    def _beats_chance(self, threshold: float) -> bool:
        tp, fp = self._flagged(np.array([threshold]))
        return bool(tp[0] / self._positives > fp[0] / self._negatives)
