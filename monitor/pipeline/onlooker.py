"""A model's snapshot as a process that is not the state's writer can make it: nothing is polled, nothing saved."""

from monitor.errors import AucmonError
from monitor.pipeline.counting.windows import labeled_span, longest
from monitor.pipeline.follower import STAMP_INTERVAL, Follower
from monitor.pipeline.snapshot import Health, Snapshot
from monitor.times import FOREVER, Span


def look_on(follower: Follower, now: int, interval: int) -> Snapshot:
    """As of the writer's last recorded success: any later, and the windows could lack rows that it failed to read."""
    intake, model = follower.intake, follower.intake.model
    at = min(now, follower.succeeded_at or now)
    if not intake.covers([Span(labeled_span(model, longest(model), at).start, FOREVER)]):
        raise AucmonError(
            "the process that holds the state has not counted this model as this config says: "
            "wait for its first load, see its log, or reload it with SIGHUP if the config has changed"
        )
    is_failing = now - at > 2 * (STAMP_INTERVAL + interval)
    health = Health(interval, source_up=not is_failing, poll_failures=int(is_failing), progress=1)
    return Snapshot(intake.name, model, health, follower.assessment.assess(at), follower.stored_events())
