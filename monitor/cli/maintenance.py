"""`aucmon audit` and `aucmon reset`, which write to the state or have the running daemon do so."""

import logging
import sys
import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from monitor.cli import options, progress
from monitor.cli.logs import as_text
from monitor.errors import AucmonError, ConfigError
from monitor.times import system_clock

if TYPE_CHECKING:
    from monitor.runner.tasks import Outcome, Task
    from monitor.settings.schema import Config
    from monitor.state.store import Store

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.1
_PATIENCE_SECONDS = 120


@options.command("aucmon audit -c aucmon.yaml", "aucmon audit -c aucmon.yaml --model fraud --force")
@options.config_option
@options.models_option
@click.option("--force", is_flag=True, help="Accept the loss of most rows. Purged history stays.")
@click.option("--drop-purged", is_flag=True, help="Drop the rows that were kept after a purge, for good.")
def audit(path: Path, names: tuple[str, ...], force: bool, drop_purged: bool) -> None:
    """Compare the state with the source now, and repair it."""
    from monitor.runner.tasks import Task

    config = options.read_config(path)
    _carry_out(config, [Task("audit", name, force, drop_purged) for name in options.chosen_models(config, names)])


@options.command("aucmon reset -c aucmon.yaml fraud --baseline", "aucmon reset -c aucmon.yaml fraud --yes")
@options.config_option
@click.argument("model")
@click.option("--baseline", is_flag=True, help="Only take the present as the new normal.")
@click.option("-y", "--yes", is_flag=True, help="Don't ask.")
def reset(path: Path, model: str, baseline: bool, yes: bool) -> None:
    """Forget a model's state, or move its baseline."""
    from monitor.runner.tasks import Task
    from monitor.state.documents import known_models
    from monitor.state.store import Store

    config = options.read_config(path)
    with closing(Store(config.state)) as store:
        # A model that has left the config can still be forgotten. Any other name must be in it.
        if baseline or store.format() is None or model not in known_models(store):
            options.chosen_models(config, [model])
    if not (yes or baseline):
        question = f"Forget {model}'s counts, baseline and alerts? What its source has purged cannot be counted again."
        try:
            click.confirm(question, abort=True, err=True)
        except click.Abort:
            raise ConfigError("nothing was forgotten: answer y, or pass --yes") from None
    _carry_out(config, [Task("reset baseline" if baseline else "reset", model)])


def _carry_out(config: "Config", tasks: Iterable["Task"]) -> None:
    from monitor.state.store import Store

    # The outcome says what went wrong, and the runner's log would say it twice.
    logging.getLogger("monitor.runner").addHandler(logging.NullHandler())
    logging.getLogger("monitor.runner").propagate = False
    failed = False
    for task in tasks:
        with closing(Store(config.state)) as store:
            outcome = (None if store.become_writer() else _ask_daemon(task, store)) or _perform(task, config, store)
        click.echo(as_text(f"{task.model}: {outcome.message}"), err=not outcome.succeeded)
        failed |= not outcome.succeeded
    sys.exit(int(failed))


def _perform(task: "Task", config: "Config", store: "Store") -> "Outcome":
    from monitor.runner.runner import Runner
    from monitor.runner.tasks import perform

    if (owner := config.owner(task.model)) not in config.models:
        return perform(task, None, store)
    runner = Runner(owner, config.models[owner], store, system_clock, config.interval)

    def steps() -> list[progress.Step]:
        health, rows = runner.snapshot.health, sum(one.findings.rows for one in runner.snapshots if one.findings)
        share = min(0.99, health.rows_read / rows) if rows else health.progress
        return [progress.Step(f"{task.model}: {task.action}", share, f"{health.rows_read:,} rows read")]

    with closing(runner), progress.showing(steps):
        return perform(task, runner, store)


def _ask_daemon(task: "Task", store: "Store") -> "Outcome | None":
    """None if the other writer went away first, and this process is now the writer."""
    from monitor.runner.tasks import Outcome
    from monitor.state import requests

    log.info("%s: asking the running daemon", task.model)
    request_id, deadline = requests.submit(store, task._asdict(), system_clock()), time.monotonic() + _PATIENCE_SECONDS
    try:
        while not (answer := requests.outcome_of(store, request_id)):
            if store.become_writer():
                return None
            if answer is None and time.monotonic() > deadline:
                raise AucmonError("the process that holds the state does not answer: try again when it has ended")
            time.sleep(_LOOK_SECONDS)
        return Outcome(**answer)
    finally:
        requests.withdraw(store, request_id)
