"""A model's snapshot as a process that is not the state's writer can make it: nothing is polled, nothing saved."""

from monitor.errors import AucmonError
from monitor.pipeline.assessment import DOCUMENTS, Assessment
from monitor.pipeline.counting.windows import labeled_span, longest
from monitor.pipeline.intake.base import Intake
from monitor.pipeline.snapshot import AlertEvent, Health, Snapshot
from monitor.times import FOREVER, Span


def look_on(intake: Intake, now: int, interval: int) -> Snapshot:
    model, polled_at = intake.model, intake.polled_at or now
    # Windows end where the writer last looked, or they would lack the rows since. But an idle poll leaves no trace,
    # so after a longer time the present is the better guess.
    at = polled_at if 0 <= now - polled_at <= 2 * interval else now
    if not intake.covers([Span(labeled_span(model, longest(model), at).start, FOREVER)]):
        raise AucmonError(
            "the process that holds the state has not counted this model as this config says: "
            "wait for its first load, or reload it with SIGHUP if the config has changed"
        )
    saved = {name: intake.documents.get(name) for name in DOCUMENTS}
    assessment = Assessment(model, intake.reading(), intake.ledger, intake.names, saved)
    findings = assessment.assess(at)
    events = tuple(map(AlertEvent.from_json, intake.documents.events()))
    return Snapshot(intake.name, model, Health(interval, source_up=True, progress=1), findings, events)
