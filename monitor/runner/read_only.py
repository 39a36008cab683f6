"""A model's snapshot as a process that is not the state's writer can make it: nothing is polled, nothing saved."""

from collections.abc import Sequence

from monitor.errors import AucmonError
from monitor.evaluate.snapshot import Health, Snapshot
from monitor.runner.loading import LoadedModel
from monitor.runner.member import STAMP_INTERVAL
from monitor.runner.reach import windows_span
from monitor.state.documents import known_models


def read_only_snapshots(loaded: LoadedModel, now: int, interval: int, names: Sequence[str] = ()) -> list[Snapshot]:
    """As of the writer's last recorded success: any later, and the windows could lack rows that it failed to read.

    Without `names`, of the members that are not retired.
    """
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
    members = {name: loaded.member(name) for name in names or loaded.watched(at) or [state.name]}
    if unknown := [name for name in names if name not in loaded.members and name not in known_models(state.store)]:
        raise AucmonError(f"the fleet has no model {unknown[0]}: `aucmon report` lists those that it has")
    return [Snapshot(name, model, health, one.evaluator.evaluate(at), one.history) for name, one in members.items()]
