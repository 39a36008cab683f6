"""A model's versions: which are exported, which are being served, and which each is held against."""

from dataclasses import dataclass

from monitor.evaluate.windows.spans import label_free_span, labeled_span, longest
from monitor.evaluate.windows.totals import LedgerTotals
from monitor.json_types import Json, validated
from monitor.records.layout import BLANK, text_code
from monitor.records.names import VERSION, Names
from monitor.settings.spec import ModelSpec
from monitor.times import DAY, HOUR, MINUTE, NO_TIME, WEEK, Span

_SHORTEST_PAUSE = 15 * MINUTE
_USUAL_GAPS = 3
_STRAGGLERS = 0.1
"""Beside a version's own rows, so few of another's leave its traffic as it is."""


@dataclass(eq=False)
class Version:
    code: int
    name: str
    rows: Span
    """From its first prediction, even if that has been pruned, to just past its last so far."""
    settled: int
    """Since when it has had its present traffic: its start, or the end of those that it began beside."""
    rival: "Version | None" = None

    def first_week(self, now: int) -> Span | None:
        """What the alerts that need no labels compare with until there is a baseline."""
        week = Span(self.settled, self.settled + WEEK)
        return week if self.rows.length and week.end <= now else None


class Versions:
    def __init__(self, model: ModelSpec, totals: LedgerTotals, names: Names, saved: Json) -> None:
        self.in_order: list[Version] = []
        """Those that have rows, by their first prediction. The lists below are parts of it."""
        self.watched: list[Version] = []
        """Those whose figures are exported."""
        self.served: list[Version] = []
        """Those that alerts are about."""
        self._model = model
        self._totals = totals
        self._names = names
        self._first_rows = validated(saved, dict[int, int])

    def to_json(self) -> Json:
        return {str(code): first for code, first in self._first_rows.items()}

    def update(self, now: int) -> None:
        names, found = self._names.of(VERSION), []
        self._first_rows = {code: at for code, at in self._first_rows.items() if code in self._totals.hourly_counts}
        for code, hourly in self._totals.hourly_counts.items():
            if rows := hourly.extent(Span(NO_TIME, now + 1)):
                first = self._first_rows[code] = min(rows.start, self._first_rows.get(code, rows.start))
                found.append(Version(code, names.get(code, f"(version {code:x})"), Span(first, rows.end), first))
        self.in_order = sorted(found, key=lambda version: (version.rows.start, version.name))
        if not self._model.columns.version:
            self.watched = self.served = self.in_order or [Version(BLANK, "", Span(now, now), now)]
            return
        newest = max((version.rows.end for version in found), default=now)
        served = [version for version in self.in_order if self._is_served(version, newest)]
        self.watched = self._choose_watched(served, now)
        self.served = [version for version in served if version in self.watched]
        for version in self.watched:
            version.settled = self._settled(version)
        champion = next((one for one in found if one.code == text_code(self._model.champion or "")), None)
        for before, version in zip([None, *self.in_order], self.in_order, strict=False):
            rival = champion if self._model.champion else before
            version.rival = None if rival is version else rival

    @property
    def main(self) -> Version | None:
        """The served version with the most rows in the last day that has any."""
        if len(self.served) < 2:
            return next(iter(self.served), None)
        newest, counts = max(version.rows.end for version in self.served), self._totals.hourly_counts
        return max(self.served, key=lambda one: counts[one.code].rows_in(Span(newest - DAY, newest)))

    def replaced_by(self, version: Version) -> list[Version]:
        """The older versions that are no longer served, back to the last that runs beside it.

        So a canary replaces none, and a rollback none that came after it.
        """
        older = [one for one in self.in_order if one.rows.start < version.rows.start]
        beside = [one for one in older if one in self.served and one.rows.end > version.rows.start + HOUR]
        return [one for one in older[older.index(beside[-1]) if beside else 0 :] if one not in self.served]

    def may_lack_a_rival(self) -> bool:
        """Whether rows older than the ledger could show a served version's predecessor, or which came first."""
        if not self._model.columns.version or not self.in_order:
            return False
        start = self.in_order[0].rows.start
        is_a_tie = sum(version.rows.start < start + DAY for version in self.served) > 1
        return is_a_tie or any(one.rival is None and one.name != self._model.champion for one in self.served)

    def _settled(self, version: Version) -> int:
        """Its earliest week in the ledger is the one that it would be held to."""
        counts = self._totals.hourly_counts
        start = int(counts[version.code].turning_points[0])
        least = _STRAGGLERS * counts[version.code].rows_in(week := Span(start, start + WEEK))
        gone = (one for one in self.in_order if one not in self.served and start < one.rows.end < version.rows.end)
        return max([version.rows.start, *(one.rows.end for one in gone if counts[one.code].rows_in(week) > least)])

    def _is_served(self, version: Version, newest: int) -> bool:
        """Until others have gone on predicting for far longer than it usually pauses."""
        pause = newest - version.rows.end
        if pause <= _SHORTEST_PAUSE:
            return True
        return pause <= _USUAL_GAPS * self._totals.hourly_counts[version.code].usual_gap()

    def _choose_watched(self, served: list[Version], now: int) -> list[Version]:
        model, counts = self._model, self._totals.hourly_counts
        spans = labeled_span(model, longest(model), now), label_free_span(longest(model), now)
        present = [one for one in self.in_order if one in served or any(map(counts[one.code].extent, spans))]
        # Whole hours, so that versions that run side by side do not trade places at every poll.
        ranked = sorted(present, key=lambda one: (one in served, one.name == model.champion, one.rows.end // HOUR))
        return [version for version in present if version in ranked[-model.max_versions :]]
