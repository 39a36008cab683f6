"""Shows how long work is going: bars on a terminal, a log line now and then anywhere else."""

import logging
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from monitor.evaluate.snapshot import Health, Snapshot
    from monitor.sync.base import Traffic

log = logging.getLogger(__name__)

_QUICK_SECONDS = 0.7
_LOG_SECONDS = 10


class Step(NamedTuple):
    label: str
    done: float
    """From 0 to 1."""
    detail: str = ""


Watch = Callable[[], Iterable[Step]]


def reading(label: str, traffic: "Traffic | Health") -> list[Step]:
    return [Step(label, traffic.progress, f"{traffic.rows_read:,} rows read")]


def loading(snapshots: Iterable["Snapshot"]) -> list[Step]:
    """The models that are in the middle of a load."""
    busy = (one for one in snapshots if one.health.progress < 1 and one.health.polls > one.health.poll_failures)
    return [step for one in busy for step in reading(f"{one.name}: loading", one.health)]


@contextmanager
def showing(watch: Watch) -> Iterator[None]:
    """While the block runs, `watch` is asked from another thread for the steps under way."""
    over = threading.Event()
    thread = threading.Thread(target=_draw if sys.stderr.isatty() else _log, args=(watch, over), daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def _log(watch: Watch, over: threading.Event) -> None:
    while not over.wait(_LOG_SECONDS):
        for step in watch():
            log.info("%s, %d%%%s", step.label, 100 * step.done, step.detail and f", {step.detail}")


def _draw(watch: Watch, over: threading.Event) -> None:
    while not over.wait(_QUICK_SECONDS):
        if not watch():
            continue
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn

        label, detail = (TextColumn(f"{{task.{field}}}", markup=False) for field in ("description", "fields[detail]"))
        columns = label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), detail
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
            tasks: dict[str, TaskID] = {}
            while (steps := {step.label: step for step in watch()}) and not over.wait(0.1):
                for name in tasks.keys() - steps.keys():
                    bars.remove_task(tasks.pop(name))
                for name, step in steps.items():
                    if name not in tasks:
                        tasks[name] = bars.add_task(name, total=1, detail="")
                    bars.update(tasks[name], completed=step.done, detail=step.detail)
