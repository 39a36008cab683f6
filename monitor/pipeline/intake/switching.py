"""A change of mode, or of what histograms hold, after which the stored ledger is of no use."""

from monitor.errors import StateError
from monitor.pipeline.intake.aggregate.ledger import PeriodLedger
from monitor.pipeline.intake.aggregate.purges import lost_predictions
from monitor.pipeline.intake.base import Intake
from monitor.pipeline.intake.edition import Edition
from monitor.records import Flaw
from monitor.state.ledger import Ledger
from monitor.state.shelf import discard_generations
from monitor.times import FOREVER, UNDATED, Span


def discard_other_form(intake: Intake) -> None:
    """Makes way for a first load, unless that would lose history that only the state still has."""
    if intake.has_ledger or not (saved := intake.documents.get("edition")):
        return
    old = Edition.from_json(saved)
    if _holds_rows_before(intake, old, intake.purged_before(old, intake.start_of_source(old))):
        raise StateError(
            "the state holds history that the source has purged, and it cannot be carried over to another mode, nor "
            "in aggregate mode to another period, weight, set of classes or higher_score_means: "
            "undo that change, or give that history up with `aucmon reset`"
        )
    intake.save({"edition": {}, "cursors": {}, "grids": {}})
    discard_generations(intake.store, intake.name, keep=None)


def _holds_rows_before(intake: Intake, old: Edition, horizon: int) -> bool:
    if old.form:
        periods = PeriodLedger(intake.store, intake.name, old.generation, old.layout)
        first = periods.starts([Span(UNDATED.end, FOREVER)])[:1]
        return any(lost_predictions(period, horizon) for period in periods.periods(first))
    ledger = Ledger(intake.store, intake.name, old.generation, old.layout.dtype)
    return any((records["flaw"] == Flaw.NONE).any() for records in ledger.scan(Span(UNDATED.end, horizon)))
