"""Gathers, from the views, the comparisons that the rules are shown for one window."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from monitor.arrays import allowing_nan
from monitor.evaluate.alerts.comparison import Comparison, Finding, like_with_like
from monitor.evaluate.alerts.rules import Against, Rule
from monitor.evaluate.alerts.verdict import RUN_LENGTHS, Look, judged, look
from monitor.evaluate.windows.plan import Key, Role, periods_per_block
from monitor.evaluate.windows.view import Figures, View
from monitor.settings.spec import Baseline, ModelSpec
from monitor.settings.values import Window
from monitor.stats.dispersion import Widening
from monitor.stats.drift import NO_DRIFT, Drift, across_scores
from monitor.stats.summary import Summary
from monitor.times import DAY

TOTAL, PARTS = "total", "parts"
"""A scope is one of these, or the index of a multiclass model's class. The parts are the segments and classes."""
Scope = str | int
Pairs = list[tuple[Finding, Comparison]]


class Reckoning(NamedTuple):
    """What one rule makes of the evidence."""

    by_run: dict[int, Pairs]
    look: Look


class Evidence:
    def __init__(
        self,
        model: ModelSpec,
        version: int,
        window: Window,
        view: Callable[[Key], View | None],
        thresholds: Sequence[str],
    ) -> None:
        self._model = model
        self._version = version
        self._window = window
        self._view = view
        self._thresholds = tuple(thresholds)
        self._comparisons: dict[tuple[Against, Scope, int], Comparison] = {}
        self._reckonings: dict[tuple[str, Scope], Reckoning] = {}
        self._consulted: dict[Key, Figures | None] = {}

    def reuse(self, before: "Evidence") -> None:
        """Take over the last look's work if no figure that went into it has changed noticeably."""
        unchanged = all(_gist(self._figures(key)) is _gist(figures) for key, figures in before._consulted.items())
        if unchanged and self._thresholds == before._thresholds:
            self._comparisons, self._reckonings = before._comparisons, before._reckonings

    def reckon(self, rule: Rule, scope: Scope, bar: float, groups: int) -> Reckoning:
        if (key := (rule.name, scope)) not in self._reckonings:
            by_run = {1: self._findings(rule, scope, 1)}
            own = [found for found, _ in by_run[1]]
            # Runs can only confirm what the window itself shows.
            has_runs = rule.headline and scope == TOTAL and any(judged(found)[0] for found in own)
            runs = [run for run in RUN_LENGTHS if has_runs and self._find(Role.LATER, run=run)]
            by_run |= {run: self._findings(rule, scope, run) for run in runs}
            seen = look(own, np.full(groups, bar), [found for run in runs for found, _ in by_run[run]])
            self._reckonings[key] = Reckoning(by_run, seen)
        return self._reckonings[key]

    @cached_property
    def label_free(self) -> Figures:
        return self._find(Role.LABEL_FREE) or self.labeled

    @cached_property
    def labeled(self) -> Figures:
        figures = self._find(Role.LABELED)
        assert figures is not None
        return figures

    def drifts(self, figures: Figures) -> list[Drift]:
        """For each score, how some rows compare with the baseline's."""
        baseline = self._whole(Role.BASELINE)
        if (normal := baseline or self._whole(Role.FIRST_WEEK)) is None:
            return [NO_DRIFT] * len(figures.histograms)
        return figures.drifts_from(normal, calibrated=baseline is not None)

    @allowing_nan
    def _findings(self, rule: Rule, scope: Scope, run: int) -> Pairs:
        if rule.each_class and self._model.multiclass and scope == TOTAL:
            return [
                (found._replace(figure=f"{found.figure} for class {name}"), compared)
                for index, name in enumerate(self._model.score_columns)
                for found, compared in self._findings(rule, index, run)
            ]
        settings = getattr(self._model.alerts, rule.name)
        comparisons = ((measure, self._comparison(against, scope, run)) for against, measure in rule.measures.items())
        return [(found, compared) for measure, compared in comparisons for found in measure(compared, settings)]

    def _comparison(self, against: Against, scope: Scope, run: int) -> Comparison:
        if (key := (against, scope, run)) not in self._comparisons:
            self._comparisons[key] = self._compare(against, scope, run)
        return self._comparisons[key]

    def _compare(self, against: Against, scope: Scope, run: int) -> Comparison:
        widening = self._widening(Role.DISPERSION, run)
        if against is Against.LIMIT:
            return Comparison(_select(self.labeled, scope), widening=widening)
        if against is Against.BASELINE_SCORES:
            later = self._find(Role.LATER_LABEL_FREE) or (None if self._model.maturity else self._find(Role.LATER))
            drifts = self.drifts(figures := later or self.label_free)
            drift = drifts[scope] if isinstance(scope, int) else across_scores(drifts)
            return Comparison(_select(figures, scope), widening=widening, drift=drift)
        if against is Against.OTHER_VERSION:
            window, whole, cut_back = self.labeled, self._find(Role.RIVAL), self._find(Role.RIVAL_CUT_BACK)
            widening = Widening(*map(max, widening, self._widening(Role.RIVAL_DISPERSION, run)))
        else:
            window = self._find(Role.LATER, run=run) or self.labeled
            whole, cut_back = self._whole(Role.BASELINE), self._find(Role.CUT_BACK, run=run)
        own = _select(window, scope)
        if whole is not None:
            reference = _select(whole, scope)
        elif against is Against.BASELINE and self._model.baseline.has_figures and scope == TOTAL:
            reference = given_figures(self._model.baseline, own)
        else:
            return Comparison(own)
        implied = self._model.unlabeled == "negative"
        reference, comparable = like_with_like(
            own, reference, _select(cut_back, scope) if cut_back else None, implied_negatives=implied
        )
        return Comparison(own, reference, comparable, widening, thresholds=self._thresholds)

    def _widening(self, role: Role, run: int) -> Widening:
        view, figures = self._view(Key(self._version, role)), self._whole(role)
        if view is None or figures is None or view.spec.periods is None:
            return Widening()
        block = periods_per_block(view.spec.periods, run * (self._window.length or DAY))
        each = [dispersion.widening(block) for dispersion in figures.dispersions]
        return each[0] if len(each) == 1 else Widening(*map(max, *each))

    def _find(self, role: Role, run: int = 1) -> Figures | None:
        return self._figures(Key(self._version, role, self._window.name, run))

    def _whole(self, role: Role) -> Figures | None:
        return self._figures(Key(self._version, role))

    def _figures(self, key: Key) -> Figures | None:
        if key not in self._consulted:
            self._consulted[key] = view.figures if (view := self._view(key)) else None
        return self._consulted[key]


def _gist(figures: Figures | None) -> object:
    return figures and figures.gist


def given_figures(given: Baseline, like: Summary) -> Summary:
    """A baseline that the user stated, which is taken to be certain."""
    ratio = np.nan if given.positive_ratio is None else given.positive_ratio
    known = {
        "auc": np.nan if given.roc_auc is None else given.roc_auc,
        "auc_variance": 0,
        "positive_ratio": ratio,
        "positives": ratio,
        "negatives": 1 - ratio,
        "coverage": given.label_coverage,
        "rarest": np.inf,
        "effective_labeled": np.inf,
    }
    return Summary(*(np.full_like(figure, known.get(name, np.nan)) for name, figure in like._asdict().items()))


def _select(figures: Figures, scope: Scope) -> Summary:
    if isinstance(scope, int):
        return figures.by_class[scope].part(slice(1))
    return figures.total if scope == TOTAL else figures.summary.part(slice(1, None))
