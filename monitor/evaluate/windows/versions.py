"""The versions that are watched, each with its baseline and the version that it is held against."""

from dataclasses import dataclass

from monitor.aliases import Json
from monitor.evaluate.windows import baseline
from monitor.evaluate.windows.spans import label_free_span, labeled_span, longest
from monitor.evaluate.windows.totals import HourlyCounts, LedgerTotals
from monitor.records.layout import BLANK, text_code
from monitor.records.names import VERSION, Names
from monitor.settings.spec import ModelSpec
from monitor.times import DAY, FOREVER, HOUR, NO_TIME, WEEK, Span

_ROWS_KEPT_IN_HOPE = 10_000_000
"""Older rows may yet become a missing baseline, but a model that gets no labels must not grow for ever."""
_LONGEST_PAUSE = 5 * WEEK
"""A version that starts later than this into the ledger is taken to be new, not to have run before."""


@dataclass(eq=False)
class Version:
    code: int
    name: str
    rows: Span
    """From its first prediction, even if that has been pruned, to just past its last so far."""
    baseline: Span | None = None
    was_reset: bool = False
    rival: "Version | None" = None

    def first_week(self, now: int) -> Span | None:
        """What the alerts that need no labels compare with until there is a baseline."""
        week = Span(self.rows.start, self.rows.start + WEEK)
        return week if self.rows.length and week.end <= now else None


class Versions:
    def __init__(self, model: ModelSpec, totals: LedgerTotals, names: Names, saved: Json) -> None:
        self.watched: list[Version] = []
        """In order of first prediction."""
        self._model = model
        self._totals = totals
        self._names = names
        self._setting = repr((model.baseline_dates, model.baseline.has_figures))
        self._known: dict[int, Version] = {}
        for code, version in saved.get("versions", {}).items():
            period = Span(*version["baseline"]) if version["baseline"] and saved["setting"] == self._setting else None
            self._known[int(code)] = Version(
                int(code), "", Span(*version["rows"]), period, bool(period and version["reset"])
            )

    def to_json(self) -> Json:
        versions = {
            str(code): {"rows": _rounded(version.rows), "baseline": version.baseline, "reset": version.was_reset}
            for code, version in self._known.items()
        }
        return {"setting": self._setting, "versions": versions}

    def update(self, now: int) -> None:
        names, known = self._names.of(VERSION), {}
        for code, hourly in self._totals.hourly_counts.items():
            if rows := hourly.extent(Span(NO_TIME, now + 1)):
                known[code] = version = self._known.get(code) or Version(code, "", rows)
                version.name = names.get(code, f"(version {code:x})")
                version.rows = Span(min(version.rows.start, rows.start), rows.end)
        # A clock set back or a wrong filter may hide a version's rows for now, which must not cost it its baseline.
        hidden = {code: old for code, old in self._known.items() if old.baseline or code in self._totals.hourly_counts}
        self._known = hidden | known
        in_order = sorted(known.values(), key=lambda version: (version.rows.start, version.name))
        self.watched = self._choose_watched(in_order, now)
        champion = known.get(text_code(self._model.champion or "")) if self._model.champion else None
        for version in self.watched:
            if version.code in known:
                self._choose_baseline(version, self._totals.hourly_counts[version.code], now)
                place = in_order.index(version)
                rival = champion if self._model.champion else in_order[place - 1] if place else None
                version.rival = rival if rival and self._is_held_against(version, rival) else None
        if self._model.columns.version:
            floor = self._floor(now)
            for version in self._known.values():
                if version.rows.end <= floor and version not in self.watched:
                    version.baseline, version.was_reset = None, False

    def lacks_older_rows(self, now: int) -> bool:
        """Whether rows older than the ledger could give a baseline or a rival, or tell which version came first."""
        self.update(now)
        model, oldest = self._model, self.watched
        if model.columns.version:
            start = min((version.rows.start for version in self._known.values()), default=now)
            if sum(version.rows.start < start + DAY for version in self.watched) > 1:
                return True
            if self._totals.rows < _ROWS_KEPT_IN_HOPE and any(
                version.rival is None and version.name != model.champion for version in self.watched
            ):
                return True
            oldest = [version for version in self.watched if version.rows.start < start + _LONGEST_PAUSE]
        if model.baseline.has_figures or model.baseline_dates:
            return False
        before = labeled_span(model, longest(model), now).start
        return any(version.baseline is None or version.baseline.end > before for version in oldest)

    def needed_spans(self, now: int) -> list[Span]:
        """What the ledger must keep."""
        reach, spans = longest(self._model), [Span(self._floor(now), FOREVER)]
        dates = self._model.baseline_dates
        for version in self._known.values():
            if version.rows.end <= spans[0].start and self._model.columns.version and version not in self.watched:
                continue
            if version.baseline:
                spans.append(version.baseline)
            elif self._totals.rows < _ROWS_KEPT_IN_HOPE and not self._model.baseline.has_figures:
                spans.append(Span(version.rows.start, FOREVER))
            else:
                spans.append(Span(version.rows.start, version.rows.start + WEEK))
            if rival := version.rival:
                spans.append(Span(rival.rows.end - max(reach.length or 0, WEEK) - DAY, rival.rows.end))
        return [*spans, dates] if dates else spans

    def _floor(self, now: int) -> int:
        # Counting from the newest row rather than from the clock, a clock that jumps ahead prunes nothing.
        newest = min(now, max((version.rows.end for version in self._known.values()), default=NO_TIME + DAY))
        # After a restart the ledger is all that tells staleness the last week's gaps, and pruned rows look like one.
        oldest = min(labeled_span(self._model, longest(self._model), newest).start, newest - WEEK)
        return max(NO_TIME, oldest - DAY)

    def _choose_watched(self, in_order: list[Version], now: int) -> list[Version]:
        model = self._model
        if not model.columns.version:
            return in_order or [Version(BLANK, "", Span(now, now))]
        spans = labeled_span(model, longest(model), now), label_free_span(longest(model), now)
        present = [version for version in in_order if any(map(self._totals.hourly_counts[version.code].extent, spans))]
        # Whole hours, so that versions that run side by side do not trade places at every poll.
        ranked = sorted(present, key=lambda version: (version.name == model.champion, version.rows.end // HOUR))
        return [version for version in present if version in ranked[-model.max_versions :]]

    def _is_held_against(self, version: Version, rival: Version) -> bool:
        if version.was_reset and version.baseline:
            # A reset accepts the version as it is, so a rival that had stopped by then is no longer the measure.
            reset_at = version.baseline.end + self._model.maturity
            if rival.rows.end < reset_at - HOUR:
                return False
        return rival is not version

    def _choose_baseline(self, version: Version, hourly: HourlyCounts, now: int) -> None:
        model = self._model
        dates = model.baseline_dates
        period = version.baseline
        lost = period is not None and period != dates and baseline.has_lost_its_rows(hourly, period)
        if (version.was_reset and not lost) or model.baseline.has_figures:
            return
        if dates and (not model.columns.version or hourly.extent(dates)):
            version.baseline, version.was_reset = dates, False
        # A period that has lost its rows stays until another can take its place: the loss may be a typo in the config.
        elif (version.baseline is None or lost) and (stretch := self._default_stretch(version, hourly, now)):
            version.baseline, version.was_reset = stretch, False

    def _default_stretch(self, version: Version, hourly: HourlyCounts, now: int) -> Span | None:
        model, mature = self._model, now - self._model.maturity
        before_windows = model.longest_window and (mature - model.longest_window) // HOUR * HOUR
        latest = baseline.latest_stretch(hourly, before_windows) if before_windows else None
        return latest or baseline.first_stretch(hourly, version.rows.start, mature)


def _rounded(rows: Span) -> Span:
    """To the day's end, so that the document is not written again for every new row."""
    return Span(rows.start, -(-rows.end // DAY) * DAY)
