"""What is known of one change in AUC, and the three sentences that say it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from math import isfinite, nan

from monitor.evaluate.explaining.onset import Onset
from monitor.evaluate.explaining.slices import Found, Range, Slice, Value
from monitor.evaluate.windows.segments import Segment
from monitor.times import to_datetime

BAR_FOR_ONE_LOOK = 3
"""In standard errors. The daemon looks without end, and needs its alert's bar."""

CAUSES = {
    "labels": "Other rows have labels now: they are younger, or a cut-off or review rule has moved",
    "population": "Other rows are scored now, and a score means what it did",
    "model": "The same scores no longer mean the same",
}


@dataclass(frozen=True)
class Explanation:
    window: str
    auc: float = nan
    baseline_auc: float = nan
    labels: float = nan
    population: float = nan
    error: float = nan
    """The change's standard error."""
    is_real: bool = False
    onset: Onset | None = None
    found: Found = field(default_factory=lambda: Found([], 0))
    searched: Sequence[str] = ()
    """The columns in which slices were looked for."""
    has_searched_all: bool = False
    """Whether those are all that the source offers."""
    classes: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """Each score's AUC in the baseline and now, for rows made alike."""
    segments: Mapping[Segment, float] = field(default_factory=dict)
    """What each adds to the change."""
    missing: str = ""
    """Why nothing can be said."""

    @property
    def change(self) -> float:
        return self.auc - self.baseline_auc

    @property
    def trouble(self) -> float:
        """How surely it is a fall. Of several windows, that is greatest in the one that best fits the incident."""
        return -self.change / self.error if self.error > 0 else 0

    @property
    def causes(self) -> dict[str, float]:
        population = self.population + self.found.population
        return dict(zip(CAUSES, (self.labels, population, self.change - self.labels - population), strict=True))

    @property
    def cause(self) -> str | None:
        causes = self.causes
        return max(causes, key=lambda name: abs(causes[name])) if self.is_real else None

    @property
    def search_for(self) -> float | None:
        """The change that slices have to explain: that between rows made alike, where that is the main one."""
        return self.change - self.labels if self.is_real and self.cause != "labels" else None

    def located(self, found: Found, searched: Sequence[str]) -> "Explanation":
        return replace(self, found=found, searched=searched, is_real=self.is_real or bool(found.slices))

    def sentences(self, zone: tzinfo) -> list[str]:
        """When, why and where; or one that says why there is no more to say."""
        if self.missing:
            return [f"There is nothing to explain yet: {self.missing}."]
        over = f" over {self.window}" if self.window else ""
        figures = f"AUC is {self._spelled(self.auc)}{over}, against {self._spelled(self.baseline_auc)}."
        if (cause := self.cause) is None:
            return [f"{figures} That is within chance."]
        parts = [
            f"{name} {self._spelled(part, '+')}" for name, part in self.causes.items() if float(self._spelled(part))
        ]
        split = f" ({', '.join(parts)})" if len(parts) > 1 else ""
        return [
            figures + self._when(zone),
            f"Cause: the {cause}. {CAUSES[cause]}{split}.",
            self._where() + self._class(),
        ]

    def _spelled(self, auc: float, sign: str = "") -> str:
        """No finer than the change needs, since each new wording is a new series in Prometheus."""
        digits = 2 if abs(self.change) >= 0.03 else 3
        return f"{round(auc, digits) + 0.0:{sign}.{digits}f}"

    def _when(self, zone: tzinfo) -> str:
        if (onset := self.onset) is None:
            return ""
        at, *ends = (to_datetime(instant).astimezone(zone) for instant in onset[:3])
        first, last = (f"{one:%H:%M}" if one.date() == at.date() else f"{one.day} {one:%B %H:%M}" for one in ends)
        verbs = ("fell on", "has slid gradually since") if self.change < 0 else ("rose on", "has risen gradually since")
        also = f" That coincides with {' and '.join(onset.coincides)}." if onset.coincides else ""
        return f" It {verbs[onset.is_gradual]} {at.day} {at:%B} at about {at:%H:%M %Z} ({first} to {last}).{also}"

    def _where(self) -> str:
        if self.found.slices:
            return "Where: " + " Also ".join(self._slice(one) for one in self.found.slices)
        if not self.searched:
            return "Where: not known, since no columns were searched."
        columns = ", ".join(self.searched) if len(self.searched) <= 3 else f"{len(self.searched)} columns"
        if self.cause == "labels":
            return f"Where: the ranking has not worsened in any slice of {columns}."
        if self.has_searched_all:
            return f"Where: everywhere. No slice of {columns} stands out."
        return f"Where: no slice of {columns} stands out. Other columns were not searched."

    def _class(self) -> str:
        if len(self.classes) < 3 or self.search_for is None:
            return ""
        name, (before, now) = max(self.classes.items(), key=lambda one: (one[1][1] - one[1][0]) * self.change)
        return f" The class that moved most is {name}, from {before:.2f} to {now:.2f}."

    def _slice(self, one: Slice) -> str:
        where = " and ".join(_condition(*each) for each in one.where.items())
        effect = one.within + one.mix
        # Young labels can hide a part of the change.
        whole = max(self.change, self.search_for or 0, key=abs)
        amount = f"adds {effect:+.3f}"
        if 0 < effect / (whole or 1) < 1.5:
            amount = f"explains {self._spelled(min(abs(effect), abs(whole)))} of the {self._spelled(abs(whole))}"
        how = f"It was {one.baseline_share_of_rows:.0%} of the baseline's rows."
        if abs(one.within) >= abs(one.mix) and isfinite(one.auc + one.baseline_auc):
            how = f"Its AUC went from {one.baseline_auc:.2f} to {one.auc:.2f}."
        return f"{where}, {one.share_of_rows:.{int(one.share_of_rows < 0.1)}%} of rows, {amount}. {how}"


def _condition(column: str, value: Value) -> str:
    if not isinstance(value, Range):
        return f"{column} is NULL" if value is None else f"{column} = {value}"
    if value.end is None:
        return f"{column} >= {value.start:g}"
    return f"{column} < {value.end:g}" if value.start is None else f"{value.start:g} <= {column} < {value.end:g}"
