"""What one rule makes of one window: of its rows, or of those since they changed for the better."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from monitor.arrays import Indices, Mask, allowing_nan
from monitor.evaluate.alerts.comparison import Comparison, Finding
from monitor.evaluate.alerts.evidence import TOTAL, Evidence, Scope
from monitor.evaluate.alerts.rules import Against, Rule
from monitor.evaluate.alerts.subject import Reach
from monitor.evaluate.alerts.verdict import (
    Look,
    bars_for_recovery,
    look,
    recovery,
    run_lengths,
    steps_within,
)
from monitor.settings.values import Window

Consulted: TypeAlias = dict[tuple[Against, Reach, Scope], Comparison]


class Past(NamedTuple):
    """By group, what the alert has done so far."""

    firing: Mask
    has_ended: Mask
    """In any window, and so lately that this one may still hold the rows that it fired on."""


class Observation(NamedTuple):
    """A finding, and where it is from."""

    found: Finding
    compared: Comparison
    against: Against
    reach: Reach


class Case(NamedTuple):
    """For each group, one of some observations: the first, or one of its latest rows."""

    observations: list[Observation]
    chosen: Indices

    def of(self, group: int) -> Observation:
        return self.observations[int(self.chosen[group])]

    @property
    def found(self) -> Finding:
        first = self.observations[0].found
        if len(self.observations) == 1:
            return first
        groups = np.arange(len(self.chosen))
        fields = ("ready", "change", "error", "value", "expected")
        each: dict[str, Any] = {
            name: np.array([getattr(one.found, name) for one in self.observations]) for name in fields
        }
        return first._replace(**{name: values[self.chosen, groups] for name, values in each.items()})


class Judgement(NamedTuple):
    cases: list[Case]
    """The window's, then those of its runs."""
    look: Look
    consulted: Consulted
    detectable: float = np.nan
    """For a rule that has runs, the least change of the total that could fire it."""


def judge(evidence: Evidence, rule: Rule, scope: Scope, window: Window, bar: float, past: Past) -> Judgement:
    """Rules and verdicts run again only if a comparison that they went by is a new one."""

    def still_holds(before: Judgement) -> bool:
        return all(evidence.comparison(*which) is compared for which, compared in before.consulted.items())

    key = evidence.subject.version.code, rule.name, scope, window.name
    judging = _Judge(evidence, rule, scope, {}, window, bar, past)
    return evidence.memo.get(key, past.firing.tobytes() + past.has_ended.tobytes(), judging.judge, still_holds)


class _Judge(NamedTuple):
    evidence: Evidence
    rule: Rule
    scope: Scope
    consulted: Consulted
    window: Window
    bar: float
    past: Past

    def judge(self) -> Judgement:
        length = self.window.length
        own = [self._observe(reach) for reach in self._with_the_version_alone(Reach(length))]
        as_they_are = np.zeros(len(self.past.firing), np.intp)
        cases = [Case([one], as_they_are) for each in own for one in each]
        judgement, runs = self._look(cases, []), []
        has_runs = self.rule.by_run and self.scope == TOTAL and judgement.look.ready[0]
        windows = [other.length for other in self.evidence.subject.history.model.windows]
        lengths = run_lengths(length, windows) if has_runs else ()
        # Runs can only confirm what the window itself shows.
        if lengths and (self.past.firing[0] or not judgement.look.recovered[0]):
            runs = [self._observe(Reach(run)) for run in lengths]
            judgement = self._look(cases, [Case([one], as_they_are) for each in runs for one in each])
        if self.rule.needs_labels and np.count_nonzero(
            judgement.look.bad | (self.past.firing & ~judgement.look.recovered)
        ):
            judgement = self._look(
                *([case for each in part for case in self._since_recovery(each)] for part in (own, runs))
            )
        return (
            judgement._replace(detectable=self._detectable(own[0][0], max(lengths, default=length)))
            if has_runs
            else judgement
        )

    @allowing_nan
    def _detectable(self, window: Observation, longest: int | None) -> float:
        """Over the longest run, in which the window's own share of the variance shrinks with the rows."""
        found, compared = window.found, window.compared
        theirs = compared.reference.auc_variance[0] * compared.widening.auc if compared.reference else 0
        own, run = (self.evidence.rows(window.against, reach).size for reach in (window.reach, Reach(longest)))
        variance = theirs + (found.error[0] ** 2 - theirs) * np.fmin(1, np.divide(own, run))
        return max(found.least, self.bar * float(np.sqrt(variance)))

    def _look(self, own: list[Case], runs: list[Case]) -> Judgement:
        seen = look([case.found for case in own], len(self.past.firing), self.bar, [case.found for case in runs])
        return Judgement(own + runs, seen, self.consulted)

    def _with_the_version_alone(self, reach: Reach) -> list[Reach]:
        """A release is a change that is known, so the version's own rows are judged too if others are among them."""
        pools = (self.evidence.rows(against, reach) for against in self.rule.measures)
        has_others = (
            self.evidence.subject.has_replaced and not reach.alone and any(len(pool.specs) > 1 for pool in pools)
        )
        return [reach, reach._replace(alone=True)] if has_others else [reach]

    @allowing_nan
    def _since_recovery(self, whole: Sequence[Observation]) -> list[Case]:
        if not whole:
            return []
        reach = whole[0].reach
        length = max(self.evidence.rows(against, reach).extent.length for against in self.rule.measures)
        steps = [
            *(reach._replace(length=step) for step in steps_within(length)),
            *self._with_the_version_alone(reach)[1:],
        ]
        latest = [self._observe(step) for step in steps]
        observe_like = cache(self._observe)
        cases = []
        for index, one in enumerate(whole):
            parts = [each[index] for each in latest]
            z = np.zeros((1 + len(parts), len(self.past.firing)))
            z[0] = bars_for_recovery(*self.past)
            # Good rows before the trouble dilute it in the window, so the rows that show it most are looked at too.
            stretches = [one, *parts]
            plainest = np.nan_to_num([each.found.change / each.found.error for each in stretches]).argmax(axis=0)
            in_trouble = self.past.firing | (one.found.change >= one.found.least)
            for before in (stretches[place] for place in {0, *plainest[in_trouble].tolist()}):
                for place, part in enumerate(parts, 1):
                    share = part.compared.window.effective_rarest / before.compared.window.effective_rarest
                    if (share < 1).any():
                        alike = observe_like(before.reach, part.reach)[index]
                        z[place] = np.maximum(z[place], recovery(alike.found, part.found, share))
            cases.append(Case(stretches, z.argmax(axis=0)))
        return cases

    @allowing_nan
    def _observe(self, reach: Reach, like: Reach | None = None) -> list[Observation]:
        model = self.evidence.subject.history.model
        scopes: dict[Scope, str] = {self.scope: ""}
        if self.rule.each_class and model.multiclass and self.scope == TOTAL:
            scopes = {index: f" for class {name}" for index, name in enumerate(model.score_columns)}
        observations = []
        for scope, suffix in scopes.items():
            for against, measure in self.rule.measures.items():
                compared = self.consulted[against, reach, scope] = self.evidence.comparison(against, reach, scope)
                if like:
                    compared = self.evidence.seen_like(against, reach, like, scope)
                observations += [
                    Observation(
                        found._replace(figure=found.figure + suffix) if suffix else found, compared, against, reach
                    )
                    for found in measure(compared, getattr(model.alerts, self.rule.name))
                ]
        return observations
