"""A change of mode, or of what histograms hold, after which the stored ledger is of no use."""

from typing import Any

from monitor.aggregate.ledger import PeriodLedger
from monitor.aggregate.purges import lost_predictions
from monitor.errors import StateError
from monitor.records.layout import Flaw
from monitor.state.blobs import discard_generations
from monitor.state.ledger import Ledger
from monitor.sync.base import Sync
from monitor.sync.stored_settings import StoredSettings
from monitor.times import FOREVER, UNDATED, Span


def discard_other_form(sync: Sync[Any]) -> None:
    """Makes way for a first load, unless that would lose history that only the state still has."""
    if sync.state.has_ledger or not (saved := sync.state.documents.get("edition")):
        return
    old = StoredSettings.from_json(saved)
    if _holds_rows_before(sync, old, sync.purged_before(old, sync.start_of_source(old))):
        raise StateError(
            "the state holds history that the source has purged, and it cannot be carried over to another mode, nor "
            "in aggregate mode to another period, weight, set of classes or higher_score_means: "
            "undo that change, or give that history up with `aucmon reset`"
        )
    sync.state.save({"edition": {}, "cursors": {}, "grids": {}})
    discard_generations(sync.state.store, sync.state.name, keep=None)


def _holds_rows_before(sync: Sync[Any], old: StoredSettings, horizon: int) -> bool:
    if old.form:
        periods = PeriodLedger(sync.state.store, sync.state.name, old.generation, old.layout)
        first = periods.starts([Span(UNDATED.end, FOREVER)])[:1]
        return any(lost_predictions(period, horizon) for period in periods.periods(first))
    ledger = Ledger(sync.state.store, sync.state.name, old.generation, old.layout.dtype)
    return any((records["flaw"] == Flaw.NONE).any() for records in ledger.scan(Span(UNDATED.end, horizon)))
