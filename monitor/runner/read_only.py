"""A model's snapshot as a process that is not the state's writer can make it: nothing is polled, nothing saved."""

from monitor.errors import AucmonError
from monitor.evaluate.snapshot import Health, Snapshot
from monitor.runner.loading import STAMP_INTERVAL, LoadedModel
from monitor.runner.reach import windows_span


def read_only_snapshot(loaded: LoadedModel, now: int, interval: int) -> Snapshot:
    """As of the writer's last recorded success: any later, and the windows could lack rows that it failed to read."""
    state, model = loaded.state, loaded.model
    at = min(now, loaded.succeeded_at or now)
    if not state.covers([windows_span(model, at)]):
        raise AucmonError(
            "the process that holds the state has not counted this model as this config says: "
            "wait for its first load, see its log, or reload it with SIGHUP if the config has changed"
        )
    is_failing = now - at > 2 * (STAMP_INTERVAL + interval)
    health = Health(
        interval, source_up=not is_failing, poll_failures=int(is_failing), progress=1, **loaded.stored_health()
    )
    return Snapshot(state.name, model, health, loaded.evaluator.evaluate(at), loaded.stored_events())
