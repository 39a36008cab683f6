"""What thresholds would do. Only a bin's edge is ever offered as one, so its counts are exact."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from monitor.arrays import Floats, Indices, allowing_nan
from monitor.evaluate.figure_spec import Basis, Outcomes
from monitor.evaluate.figures import DECISION, RATES, Z_95
from monitor.evaluate.windows.view import Figures
from monitor.export.page.values import number, numbers
from monitor.json_types import Json
from monitor.settings.values import Spelled
from monitor.stats.curves import Curve
from monitor.stats.summary import coverage, outcomes
from monitor.stats.tally import POSITIVE

_DECILES = 10


class Thresholds:
    """Of one score. Arguments are turned so that higher means positive; the JSON has the source's own scores."""

    def __init__(self, basis: Basis, figures: Figures, score: int, direction: int) -> None:
        self._basis = basis.over([figures.by_class[score]])
        self._histogram = histogram = figures.histograms[score]
        self._curve = Curve.of(histogram)
        self._wide = histogram.wide[::-1]
        both = np.array([histogram.weights, histogram.weights * np.nan if histogram.money is None else histogram.money])
        self._running = np.insert(both[..., ::-1].cumsum(axis=-1), 0, 0, axis=-1)
        """What each step of the curve flags, by [weights or money, kind, step]."""
        self._ks_threshold = figures.by_class[score].ks_threshold[0]
        self._thresholds_at_fpr = figures.curves[score].threshold_at_fpr
        self._direction = direction
        self._positives, self._negatives = self._curve.tp[-1], self._curve.fp[-1]

    @allowing_nan
    def advice(self, configured: Sequence[Spelled]) -> list[Json]:
        if not (self._positives and self._negatives):
            return []
        (thresholds, tp, fp), model = self._curve, self._basis.model
        costs = self._rates(self._at(slice(None)), ratios=False)["cost_per_prediction"] if model.costs else None
        cheapest = [] if costs is None else [thresholds[costs.argmin()]]
        corner = np.hypot(1 - tp / self._positives, fp / self._negatives).argmin()
        best = {"KS point": self._ks_threshold, "nearest top-left": thresholds[corner]}
        named = [
            *((f"configured {given.text}", self._direction * given.value) for given in configured),
            *(("least cost", at) for at in cheapest),
            *((rule, at) for rule, at in best.items() if self._beats_chance(at)),
            *((f"FPR <= {rate.text}", at) for rate, at in zip(model.max_fpr, self._thresholds_at_fpr, strict=True)),
        ]
        rates = self._rates(self._at(self._steps(np.array([at for _, at in named], float))))
        rows = [
            {"rule": rule, "threshold": number(self._direction * at)} | {key: number(rates[key][row]) for key in rates}
            for row, (rule, at) in enumerate(named)
        ]
        return [self._decision(), *rows] if model.columns.decision else rows

    @allowing_nan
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
        rates = self._rates(self._at(steps), ratios=False)
        return {
            **{key: numbers(rate) for key, rate in rates.items() if np.isfinite(rate).any()},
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
                    **self._calibration(start, end),
                    "lift": number(rate / usual),
                    "cumulative_share": number(shares[end]),
                    "cumulative_recall": number(tp[end] / self._positives),
                    "cumulative_lift": number(tp[end] / self._positives / shares[end]),
                }
            )
        return rows

    def _calibration(self, start: int, end: int) -> Json:
        """For the bins between two steps: the expected rate, and Wilson's 95% interval for the observed one."""
        histogram = self._histogram
        weights, squares = (each[:2, ::-1][:, start:end] for each in (histogram.weights, histogram.squared_weights))
        mass, squared = weights.sum(), squares.sum(axis=1)
        rate = weights[POSITIVE].sum() / mass
        expected = weights.sum(axis=0) @ histogram.probabilities[::-1][start:end] / mass
        # As many rows of one weight as would give the rate the same variance.
        spread = squared @ [rate / (1 - rate), (1 - rate) / rate] if 0 < rate < 1 else squared.sum()
        pull = Z_95**2 * spread / mass**2
        reach = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
        low, high = ((rate + pull / 2 + np.array([-reach, reach])) / (1 + pull)).clip(0, 1)
        return {
            "expected_ratio": number(expected) if self._basis.probabilities else None,
            "positive_ratio_low": number(low),
            "positive_ratio_high": number(high),
        }

    def _at(self, steps: Indices | slice) -> Outcomes:
        above = self._running[..., steps]
        below = self._running[..., -1:] - above
        weights, money = (np.array(outcomes(*sides)).T for sides in zip(above, below, strict=True))
        return Outcomes(weights, money, coverage(above[0]), coverage(below[0]), self._basis.model.costs)

    def _decision(self) -> Json:
        rates = self._rates(self._basis.outcomes[0])
        return {"rule": DECISION, "threshold": None} | {name: number(rate[0, -1]) for name, rate in rates.items()}

    def _rates(self, at: Outcomes, *, ratios: bool = True) -> dict[str, Floats]:
        return {
            figure.key: rate.at(at) if figure.applies_to(self._basis) else at.flagged_coverage * np.nan
            for figure, rate in RATES.items()
            if ratios or not rate.terms
        }

    def _flagged(self, thresholds: Floats) -> tuple[Floats, Floats]:
        steps = self._steps(thresholds)
        return self._curve.tp[steps], self._curve.fp[steps]

    def _steps(self, thresholds: Floats) -> Indices:
        return (-self._curve.thresholds).searchsorted(-thresholds, "right") - 1

    def _beats_chance(self, threshold: float) -> bool:
        tp, fp = self._flagged(np.array([threshold]))
        return bool(tp[0] / self._positives > fp[0] / self._negatives)
