"""Which rows an audit checks. A large ledger is checked a part at a time."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from monitor.errors import AuditRefusedError
from monitor.evaluate.windows.totals import LedgerTotals
from monitor.sync.base import OnChange, Repairs, Scope, Sync
from monitor.sync.guards import refuse_empty_source
from monitor.sync.model_state import ModelState
from monitor.times import FOREVER, NO_TIME, intersection

_AUDIT_ROWS = 250_000
_AUDITS_PER_ROUND = 24


@dataclass(frozen=True)
class LastAudit:
    """The document "audit"."""

    at: int = 0
    before: int = FOREVER
    """Where the round through the older rows goes on."""
    whole_at: int = 0
    left_losses: bool = False
    """Whether a part, since the last whole audit, has seen a loss that it could not judge."""
    refused: bool = False


def last_audit(state: ModelState[Any]) -> LastAudit:
    return state.documents.read("audit", LastAudit)


def audit(
    sync: Sync[Any],
    totals: LedgerTotals,
    now: int,
    on_change: OnChange,
    *,
    everything: bool,
    force: bool = False,
    drop_purged: bool = False,
) -> Repairs:
    """A part is the newest rows, where most goes wrong, and the next stretch of a round through the older ones.

    A loss that a part cannot judge brings on a whole audit, at most once a round. Where the sync doubts some
    spans, those are the part, and the round waits.
    """
    state, last = sync.state, last_audit(sync.state)
    whole = Scope(state.stored.covered, totals.rows - state.kept.rows, True, force, drop_purged)
    budget = max(_AUDIT_ROWS, totals.rows // _AUDITS_PER_ROUND)
    newest = totals.span_holding(budget, FOREVER)
    older = totals.span_holding(budget, min(newest.start, last.before))
    part = Scope(intersection(whole.spans, [newest, older]), 2 * budget, whole=False)
    may_check_all = not 0 <= now - last.whole_at < _AUDITS_PER_ROUND * sync.model.source.audit_interval
    if doubted := sync.doubted:
        hourly_counts = totals.hourly_counts.values()
        rows = sum(int(hourly.counts[hourly.hours_in(span), 0].sum()) for hourly in hourly_counts for span in doubted)
        part, may_check_all = Scope(doubted, rows, whole=False), True
    done = replace(last, at=now, before=FOREVER if older.start == NO_TIME else older.start, refused=False)
    if doubted:
        done = replace(last, refused=False)
    checks_all = everything or part.spans == whole.spans or last.refused or (last.left_losses and may_check_all)
    repairs, oldest = Repairs(), sync.oldest()
    try:
        if not force:
            refuse_empty_source(oldest, whole.rows)
        if not checks_all:
            try:
                repairs, left_losses = sync.audit(part, oldest, now, on_change)
                done, checks_all = (
                    replace(done, left_losses=last.left_losses or left_losses),
                    left_losses and may_check_all,
                )
            except AuditRefusedError:
                # Only the whole can tell a day that was deleted from a table that is being reloaded.
                checks_all = True
        if checks_all:
            more = sync.audit(whole, oldest, now, on_change).repairs
            repairs = Repairs(*map(sum, zip(repairs, more, strict=True)))
            done = replace(done, whole_at=now, left_losses=False)
    except AuditRefusedError:
        state.save({"audit": asdict(replace(last, refused=True))})
        raise
    if drop_purged:
        state.drop_set_aside()
    state.change(replace(state.stored, oldest=oldest), audit=asdict(done))
    return repairs
