"""What `audit` and `reset` do. The command does it itself or has the running daemon do it, with the same code."""

from typing import Literal, NamedTuple

from monitor.errors import AucmonError
from monitor.runner.runner import Runner
from monitor.state.documents import forget_model, known_models
from monitor.state.store import Store
from monitor.times import spell_instant


class Task(NamedTuple):
    action: Literal["audit", "reset", "reset baseline"]
    model: str
    force: bool = False
    drop_purged: bool = False


class Outcome(NamedTuple):
    succeeded: bool
    message: str


def perform(task: Task, runner: Runner | None, store: Store) -> Outcome:
    """`runner` is None for a model that the config does not have."""
    try:
        return Outcome(True, _on_stored_model(task, store) if runner is None else _on_runner(task, runner, store))
    except AucmonError as error:
        return Outcome(False, str(error))


def _on_stored_model(task: Task, store: Store) -> str:
    if task.action != "reset" or task.model not in known_models(store):
        raise AucmonError("the daemon does not have this model: send it SIGHUP to read its config again")
    forget_model(store, task.model)
    return "its state is forgotten"


def _on_runner(task: Task, runner: Runner, store: Store) -> str:
    if task.action != "reset":
        runner.poll()
    member = None if task.model == runner.name else task.model
    if member and member not in known_models(store):
        raise AucmonError(f"the fleet {runner.name} has no such model: `aucmon report` lists those that it has")
    if task.action == "reset":
        runner.forget(member)
        return "its state is forgotten, and the next poll counts it afresh"
    if task.action == "audit":
        repairs = runner.audit(everything=True, force=task.force, drop_purged=task.drop_purged)
        kept = runner.snapshot.health.kept_rows
        said = f"{repairs}; {kept:,} rows that the source has purged still count" if kept else str(repairs)
        return f"with the rest of its fleet, {said}" if member else said
    baselines = runner.reset_baseline(member)
    if not any(baselines.values()):
        raise AucmonError("there are too few labels for a baseline, which needs 20 of each class: try again later")
    if baseline := baselines.get(task.model):
        return f"the baseline is now {spell_instant(baseline.start)} to {spell_instant(baseline.end)}"
    left = ", ".join(name for name, span in baselines.items() if not span)
    return "each model has a new baseline" + (f", but for those with too few labels: {left}" if left else "")
