"""Which rows an audit checks. A large ledger is checked a part at a time."""

from functools import partial
from typing import Any

from monitor.errors import AuditRefusedError
from monitor.evaluate.windows.totals import LedgerTotals
from monitor.sync.base import OnChange, Repairs, Sync
from monitor.sync.model_state import ModelState
from monitor.times import FOREVER, NO_TIME, intersection

_AUDIT_ROWS = 250_000
_AUDITS_PER_ROUND = 24


def audited_at(state: ModelState[Any]) -> int:
    return int(state.documents.get("audit").get("at", 0))


def audit(
    sync: Sync[Any], totals: LedgerTotals, now: int, on_change: OnChange, *, everything: bool, force: bool
) -> Repairs:
    """A part is the newest rows, where most goes wrong, and the next stretch of a round through the older ones."""
    state = sync.state
    kept = state.stored.kept
    budget = max(_AUDIT_ROWS, totals.rows // _AUDITS_PER_ROUND)
    newest = totals.span_holding(budget, FOREVER)
    older = totals.span_holding(budget, min(newest.start, state.documents.get("audit").get("before", FOREVER)))
    part = intersection(kept, [newest, older])
    check = partial(sync.audit, now=now, totals=totals, on_change=on_change, force=force)
    if everything or part == kept:
        repairs = check(kept, counted=totals.rows)
    else:
        try:
            repairs = check(part, counted=2 * budget)
        except AuditRefusedError:
            # Only the whole can tell a day that was deleted from a table that is being reloaded.
            repairs = check(kept, counted=totals.rows)
    state.save({"audit": {"at": now, "before": FOREVER if older.start == NO_TIME else older.start}})
    return repairs
