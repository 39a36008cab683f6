"""What thresholds would do. Only a bin's edge is ever offered as one, so its counts are exact."""

from collections.abc import Sequence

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
        chosen = np.array([at for _, at in named], float)
        columns = {"threshold": self._direction * chosen} | self._rates(self._at(self._steps(chosen)))
        rows = [{"rule": rule} | row for (rule, _), row in zip(named, _rows(columns), strict=True)]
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
        positives, negatives = np.diff(tp[ends]), np.diff(fp[ends])
        rate, reached, recall = positives / (positives + negatives), shares[ends[1:]], tp[ends[1:]] / self._positives
        tenths = (_DECILES * shares[ends]).round().astype(int)
        first = np.minimum(_DECILES, tenths[:-1] + 1)
        columns = {
            "threshold": self._direction * thresholds[ends[1:]],
            "share": np.diff(shares[ends]),
            "positives": positives,
            "negatives": negatives,
            "positive_ratio": rate,
            **self._calibration(ends, rate),
            "lift": rate / (self._positives / total),
            "cumulative_share": reached,
            "cumulative_recall": recall,
            "cumulative_lift": recall / reached,
        }
        spans = zip(first.tolist(), np.maximum(first, tenths[1:]).tolist(), strict=True)
        return [{"first_decile": a, "decile": b} | row for (a, b), row in zip(spans, _rows(columns), strict=True)]

    def _calibration(self, ends: Indices, rate: Floats) -> dict[str, Floats]:
        """For the bins between some steps: the expected rate, and Wilson's 95% interval for the observed one."""
        histogram, labeled = self._histogram, self._histogram.weights[:2].sum(axis=0)
        by_bin = np.array([labeled, labeled * histogram.probabilities, *histogram.squared_weights[:2]])
        mass, expected, of_negatives, of_positives = np.add.reduceat(by_bin[:, ::-1][:, : ends[-1]], ends[:-1], axis=1)
        # As many rows of one weight as would give the rate the same variance.
        odds = np.where((rate > 0) & (rate < 1), rate / (1 - rate), 1)
        pull = Z_95**2 * (of_negatives * odds + of_positives / odds) / mass**2
        reach = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
        low, high = ((rate + pull / 2 + np.array([-reach, reach])) / (1 + pull)).clip(0, 1)
        expected /= mass if self._basis.probabilities else np.nan
        return {"expected_ratio": expected, "positive_ratio_low": low, "positive_ratio_high": high}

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


def _rows(columns: dict[str, Floats]) -> list[Json]:
    return [dict(zip(columns, row, strict=True)) for row in numbers(np.transpose([*columns.values()]))]
