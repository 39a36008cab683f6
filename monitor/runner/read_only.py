"""A model's snapshot as a process that is not the state's writer can make it: nothing is polled, nothing saved."""

from monitor.errors import AucmonError
from monitor.evaluate.snapshot import Health, Snapshot
from monitor.evaluate.windows.spans import labeled_span, longest
from monitor.runner.follower import STAMP_INTERVAL, Follower
from monitor.times import FOREVER, Span


def read_only_snapshot(follower: Follower, now: int, interval: int) -> Snapshot:
    """As of the writer's last recorded success: any later, and the windows could lack rows that it failed to read."""
    sync, model = follower.sync, follower.sync.model
    at = min(now, follower.succeeded_at or now)
    if not sync.covers([Span(labeled_span(model, longest(model), at).start, FOREVER)]):
        raise AucmonError(
            "the process that holds the state has not counted this model as this config says: "
            "wait for its first load, see its log, or reload it with SIGHUP if the config has changed"
        )
    is_failing = now - at > 2 * (STAMP_INTERVAL + interval)
    health = Health(interval, source_up=not is_failing, poll_failures=int(is_failing), progress=1)
    return Snapshot(sync.name, model, health, follower.evaluator.evaluate(at), follower.stored_events())
