"""One model's ledger and its assessment, kept in step with each other and with the source."""

from functools import partial

from monitor.errors import AuditRefusedError
from monitor.pipeline.assessment import DOCUMENTS, Assessment
from monitor.pipeline.counting.baseline import MIN_LENGTH
from monitor.pipeline.counting.windows import labeled_span, longest
from monitor.pipeline.intake.aggregate.intake import AggregateIntake
from monitor.pipeline.intake.base import Intake, Repairs, StoredRecords, Traffic
from monitor.pipeline.intake.rows import RowsIntake
from monitor.pipeline.intake.switching import discard_other_form
from monitor.pipeline.snapshot import AlertEvent, Findings
from monitor.records import Records
from monitor.settings.schema import Model
from monitor.state.store import Store
from monitor.times import DAY, FOREVER, MINUTE, NO_TIME, Span, intersection

STAMP_INTERVAL = 5 * MINUTE
"""How often an idle model stores that it is alive, and its alerts' wording, which changes at every poll."""

_AUDIT_ROWS = 250_000
_AUDITS_PER_ROUND = 24


def open_intake(name: str, model: Model, store: Store, traffic: Traffic) -> Intake:
    kind = AggregateIntake if model.source.mode == "aggregate" else RowsIntake
    return kind(name, model, store, traffic)


class Follower:
    def __init__(self, name: str, model: Model, store: Store, traffic: Traffic) -> None:
        self.intake = open_intake(name, model, store, traffic)
        self._model = model
        self._assessment: Assessment | None = None
        self._assessed_ledger: StoredRecords | None = None
        self._stamped_at = NO_TIME

    @property
    def is_assessed(self) -> bool:
        return self._assessment is not None and self._assessed_ledger is self.intake.ledger

    @property
    def assessment(self) -> Assessment:
        """Counted from the ledger when first needed, which is cheaper than storing histograms at every poll."""
        if self._assessment is None or not self.is_assessed:
            intake, self._assessment = self.intake, None
            saved = {name: intake.documents.get(name) for name in DOCUMENTS}
            self._assessment = Assessment(self._model, intake.reading(), intake.ledger, intake.names, saved)
            self._assessed_ledger = intake.ledger
        return self._assessment

    @property
    def audited_at(self) -> int:
        return int(self.intake.documents.get("audit").get("at", 0))

    @property
    def succeeded_at(self) -> int | None:
        """The last poll that left a trace in the state."""
        return max(filter(None, (self.intake.polled_at, self.intake.documents.get("assessed").get("at"))), default=None)

    def stored_events(self) -> tuple[AlertEvent, ...]:
        return tuple(map(AlertEvent.from_json, self.intake.documents.events()))

    def catch_up(self, now: int) -> None:
        windows = self._windows(now)
        dates = [dates] if (dates := self._model.baseline_dates) else []
        if self.intake.covers([windows, *dates]):
            self.intake.poll(now, partial(self._on_change, now))
        else:
            discard_other_form(self.intake)
            self._load([_with_margin(windows, MIN_LENGTH + DAY), *dates], now)
        if self.intake.has_new_reach or self.intake.documents.get("roster").get("searching"):
            self._search_for_baselines(windows, now)
        self.intake.sharpen(lambda: self.assessment.arrange(now), now)

    def assess(self, now: int) -> tuple[Findings, list[AlertEvent]]:
        """The findings, and the changes of alerts since the last call. Both are stored before they are returned."""
        assessment, intake = self.assessment, self.intake
        findings = assessment.assess(now)
        events, assessment.judge.events = assessment.judge.events, []
        documents = assessment.documents()
        if events or not 0 <= now - self._stamped_at < STAMP_INTERVAL:
            self._stamped_at, documents["assessed"] = now, {"at": now}
        else:
            del documents["alerts"]
        if events or intake.documents.differ(documents):
            with intake.store.writing() as connection:
                intake.documents.save(connection, documents)
                intake.documents.add_events(connection, [event._asdict() for event in events])
        return findings, events

    def tidy(self, now: int) -> None:
        self.intake.tidy(self.assessment.roster.needed_spans(now), partial(self._on_change, now))

    def audit(self, now: int, *, everything: bool, force: bool) -> Repairs:
        """A part is the newest rows, where most goes wrong, and the next stretch of a round through the older ones."""
        census, kept = self.assessment.census, self.intake.edition.kept
        budget = max(_AUDIT_ROWS, census.rows // _AUDITS_PER_ROUND)
        newest = census.span_holding(budget, FOREVER)
        older = census.span_holding(
            budget, min(newest.start, self.intake.documents.get("audit").get("before", FOREVER))
        )
        part = intersection(kept, [newest, older])
        oldest = self.intake.edition.oldest
        audit = partial(self.intake.audit, now=now, census=census, on_change=partial(self._on_change, now), force=force)
        if everything or part == kept:
            repairs = audit(kept, counted=census.rows)
        else:
            try:
                repairs = audit(part, counted=2 * budget)
            except AuditRefusedError:
                # Only the whole can tell a day that was deleted from a table that is being reloaded.
                repairs = audit(kept, counted=census.rows)
        self.intake.save({"audit": {"at": now, "before": FOREVER if older.start == NO_TIME else older.start}})
        if (self.intake.edition.oldest or FOREVER) < (oldest or FOREVER):
            # History has been loaded into the source since, and may hold a baseline.
            self._search_for_baselines(self._windows(now), now)
        return repairs

    def _windows(self, now: int) -> Span:
        return Span(labeled_span(self._model, longest(self._model), now).start, FOREVER)

    def _load(self, spans: list[Span], now: int) -> None:
        self.intake.traffic.progress = 0
        # Should the process die before the search is over, the next one must not settle for a lesser baseline.
        self.intake.save({"roster": self.intake.documents.get("roster") | {"searching": True}})
        self.intake.load(spans, now)
        self.intake.save({"audit": {"at": now}})

    def _search_for_baselines(self, windows: Span, now: int) -> None:
        """Reach further back, in growing steps, until the baselines are found or the source has nothing older."""
        oldest = None
        while (start := self.intake.edition.kept[-1].start) > NO_TIME and self.assessment.roster.lacks_older_rows(now):
            if (oldest := oldest or self.intake.oldest()) is None or oldest >= start:
                return
            self._load([_with_margin(windows, 4 * max(windows.start - start, MIN_LENGTH))], now)

    def _on_change(self, now: int, old: Records, new: Records) -> None:
        if self.is_assessed:
            self.assessment.apply(old, new, now)


def _with_margin(windows: Span, margin: int) -> Span:
    return Span(max(NO_TIME, windows.start - margin), windows.end)
