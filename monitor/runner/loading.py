"""The one road from a source to the evaluator: the daemon stays on it, and a command takes it once."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any

from monitor.evaluate.evaluator import ROWS_KEPT_IN_HOPE
from monitor.evaluate.windows.totals import LedgerTotals
from monitor.records.layout import Records
from monitor.runner import reach
from monitor.runner.joined import Joined
from monitor.runner.member import Evaluated, Member
from monitor.runner.parts import Whole, parts_of
from monitor.settings.schema import Model
from monitor.state.documents import Documents
from monitor.state.store import Store
from monitor.sync.audit import audit, last_audit
from monitor.sync.base import Repairs, Sync, Traffic
from monitor.sync.model_state import ModelState, Stamp, StoredRecords
from monitor.sync.reference_set import read_reference
from monitor.sync.rows import RowsSync
from monitor.times import FOREVER, NO_TIME, UNDATED, Span, difference, union


def _sync_for(model: Model) -> Callable[[str, Model, Store, Traffic], Sync[Any]]:
    if model.source.mode == "rows":
        return RowsSync
    from monitor.aggregate.sync import AggregateSync

    return AggregateSync


class LoadedModel:
    """A model's state, the sync that changes it, and its members, which are told of each change."""

    def __init__(self, name: str, model: Model, store: Store, traffic: Traffic) -> None:
        self.sync = _sync_for(model)(name, model, store, traffic)
        self.state: ModelState[StoredRecords] = self.sync.state
        self.model = model
        self._counted: tuple[StoredRecords, Whole, dict[str, Member]] | None = None
        self._has_read_reference = False

    @property
    def members(self) -> dict[str, Member]:
        """Those that have rows in the ledger, retired or not. A model that is no fleet is its own one member."""
        return self._count()[1]

    def member(self, name: str) -> Member:
        """Also one that has no rows."""
        parts, members = self._count()
        return members.get(name) or Member(name, self.sync, parts.of(name))

    @property
    def totals(self) -> LedgerTotals:
        """The rows by hour of all members together."""
        totals = LedgerTotals(self.model, self.sync.reader())
        each = (hourly for one in self.members.values() for hourly in one.evaluator.totals.hourly_counts.values())
        totals.hourly_counts = dict(enumerate(each))
        return totals

    def watched(self, now: int) -> dict[str, Member]:
        """The members that are not retired."""
        if not self.model.is_fleet:
            return self.members
        newest = (one.evaluator.totals.predictions.newest(now) for one in self.members.values())
        until = max(filter(None, newest), default=NO_TIME)
        return {name: member for name, member in sorted(self.members.items()) if not member.has_gone(until)}

    @property
    def succeeded_at(self) -> int | None:
        """The last poll that left a trace in the state."""
        return max(filter(None, (self.state.polled_at, self.state.documents.read("assessed", Stamp).at)), default=None)

    def stored_health(self) -> dict[str, Any]:
        """The fields of `Health` that outlast the process."""
        audited = last_audit(self.state)
        return {"last_audit": audited.at, "audit_refused": audited.refused, "kept_rows": self.state.kept.rows}

    def is_emptied(self) -> bool:
        return self._rows > self.state.kept.rows and self.sync.oldest() is None

    def catch_up(self, now: int) -> None:
        state = self.state
        if not self._has_read_reference:
            read_reference(state, now)
            self._has_read_reference, self._counted = True, None
        if state.covers(reach.required_spans(self.model, now)):
            self.sync.poll(now, partial(self._on_change, now))
        else:
            self._load(reach.first_spans(self.model, now), now)
        if state.has_new_reach or state.documents.get("search").get("under_way"):
            self._search_for_baselines(now)
        self.sync.sharpen(lambda: self.member(state.name).evaluator.arrange(now), now)

    def evaluate(self, now: int, *, afresh: bool = True) -> dict[str, Evaluated]:
        """By member, and stored before it is returned. A fleet that has none stands in for them."""
        state, members = self.state, self.members
        watched = self.watched(now) or {state.name: members.setdefault(state.name, self.member(state.name))}
        evaluated = {name: member.evaluate(now, afresh=afresh) for name, member in watched.items()}
        evaluated |= {name: member.retire(now) for name, member in members.items() if name not in watched}
        if unsaved := [name for name, member in members.items() if member.is_unsaved]:
            with state.store.writing() as connection:
                for name in unsaved:
                    members[name].save(connection, evaluated[name].events)
                state.documents.save(connection, {"assessed": {"at": now}} if self.model.is_fleet else {})
        return evaluated

    def tidy(self, now: int) -> None:
        rows = self._rows
        needed = [span for member in self.members.values() for span in member.needed_spans(now, rows)]
        self.sync.tidy(union(needed), partial(self._on_change, now))

    def audit(self, now: int, *, everything: bool, force: bool, drop_purged: bool) -> Repairs:
        oldest, on_change = self.state.stored.oldest, partial(self._on_change, now)
        repairs = audit(
            self.sync,
            self.totals,
            now,
            on_change,
            everything=everything,
            force=force,
            drop_purged=drop_purged,
        )
        if (self.state.stored.oldest or FOREVER) < (oldest or FOREVER):
            # History has been loaded into the source since, and may hold a baseline.
            self._search_for_baselines(now)
        return repairs

    def close(self) -> None:
        self._counted = None
        self.sync.close()

    def _count(self) -> tuple[Whole, dict[str, Member]]:
        ledger = self.state.ledger
        if self._counted is None or self._counted[0] is not ledger:
            self._counted = None
            parts = parts_of(self.state, ledger)
            self._counted = ledger, parts, {name: Member(name, self.sync, own) for name, own in parts.by_name.items()}
        return self._counted[1:]

    def _load(self, spans: list[Span], now: int) -> None:
        self.sync.traffic.progress = 0
        # Should the process die before the search is over, the next one must not settle for a lesser baseline.
        self.state.save({"search": {"under_way": True}})
        self.sync.load(spans, now)
        self.state.save({"audit": {"at": now}})

    def _search_for_baselines(self, now: int) -> None:
        oldest = cache(self.sync.oldest)
        self._load_baselines(now)
        while self._lacks_older_rows(now) and (span := reach.further_span(self.model, now, self._start, oldest())):
            self._load([span], now)
        if wanting := {name: one for name, one in self.watched(now).items() if one.evaluator.wants_a_baseline(now)}:
            self._look_back(wanting, reach.sample_of_older(self.model, now, self._start, oldest(), self.totals), now)
        self.state.save({"search": {}})

    def _lacks_older_rows(self, now: int) -> bool:
        # One small member must not have all of a large fleet's history read.
        if self.model.is_fleet and self._rows > ROWS_KEPT_IN_HOPE:
            return False
        return any(member.evaluator.lacks_older_rows(now) for member in self.watched(now).values())

    @property
    def _rows(self) -> int:
        return sum(member.evaluator.totals.rows for member in self.members.values())

    @property
    def _start(self) -> int:
        """From here on the ledger is whole."""
        return self.state.stored.covered[-1].start

    def _look_back(self, members: dict[str, Member], sample: list[Span], now: int) -> None:
        """The model may have fallen before the ledger starts. The sample that tells is read beside the ledger."""
        state = self.state
        if sample := difference(sample, state.stored.covered):
            with load_once(state.name, self.model, now, self.sync.traffic, sample, state) as older:
                parts = parts_of(older.state, older.state.ledger)
                for name, member in members.items():
                    both = Joined([(parts.of(name), sample), (self._count()[0].of(name), state.stored.covered)])
                    member.evaluator.look_back(both, older.sync.reader(), sample, now)
            with state.store.writing() as connection:
                for member in members.values():
                    member.documents.save(connection, {"baselines": member.evaluator.baselines.to_json()})
            self._load_baselines(now)

    def _load_baselines(self, now: int) -> None:
        spans = union(span for member in self.members.values() for span in member.evaluator.baselines.spans)
        if not self.state.covers(spans):
            self._load(spans, now)

    def _on_change(self, now: int, old: Records, new: Records) -> None:
        if self._counted and self._counted[0] is self.state.ledger:
            _, parts, members = self._counted
            for name, own_old, own_new in parts.change(old, new):
                if name in members:
                    members[name].apply(own_old, own_new, now)
                else:
                    members[name] = self.member(name)


@contextmanager
def load_once(
    name: str,
    model: Model,
    now: int,
    traffic: Traffic,
    spans: list[Span] | None = None,
    like: ModelState[Any] | None = None,
) -> Iterator[LoadedModel]:
    """Read the spans, or else what the daemon would, into a scratch state that lasts as long as the block.

    Starting `like` another state gives labels the same codes in both, and bins that add up.
    """
    with Store.scratch() as store:
        if like:
            stored = replace(like.stored, covered=[], pinned=[])
            with store.writing() as connection:
                documents = {"settings": stored.to_json(), "grids": like.documents.get("grids")}
                Documents(store, name).save(connection, documents)
        with closing(LoadedModel(name, model, store, traffic)) as loaded:
            if spans is None:
                loaded.catch_up(now)
            elif like:
                loaded.sync.load(spans, now)
            else:
                read_reference(loaded.state, now)
                loaded.sync.load([UNDATED, *spans], now)
            yield loaded
