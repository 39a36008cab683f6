"""`aucmon run`"""

import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from monitor.cli import options, progress
from monitor.daemon.pacing import start_in_turn
from monitor.errors import AucmonError
from monitor.times import system_clock

if TYPE_CHECKING:
    from monitor.evaluate.snapshot import Snapshot
    from monitor.settings.schema import Config
    from monitor.state.store import Store

log = logging.getLogger(__name__)

_MODELS_AT_ONCE = 8


@options.command("aucmon run -c aucmon.yaml", "aucmon run -c aucmon.yaml --once > aucmon.prom")
@options.config_option
@click.option("--once", is_flag=True, help="Catch up, write the Prometheus text to stdout, and exit.")
def run(path: Path, once: bool) -> None:
    """Watch the models, and serve /metrics and the page.

    SIGHUP reads the config file again, and SIGTERM stops the daemon.
    """
    if once:
        _run_once(options.read_config(path))
    else:
        serve(lambda: options.read_config(path))


def serve(config: Callable[[], "Config"], on_start: Callable[[str], None] = lambda url: None) -> None:
    # The imports take a while, and signals that come meanwhile must mean what they always do.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    from monitor.daemon.daemon import Daemon

    daemon = Daemon(config, _version(), system_clock)
    on_start(daemon.url)
    with progress.showing(lambda: progress.loading(daemon.snapshots())):
        daemon.run()


def catch_up(config: "Config", store: "Store") -> list["Snapshot"]:
    """Poll every model once, as the state's writer. A failure is logged, and shows in that model's snapshot."""
    from monitor.runner.runner import Runner
    from monitor.source.database import Database

    places = threading.Semaphore(_MODELS_AT_ONCE)

    def poll(runner: Runner, source: Database) -> None:
        try:
            with places, closing(source), closing(runner):
                runner.poll()
                runner.maintain()
                # A first load reads more than is kept, and the next run must find the same counts.
                runner.restate()
        except Exception as error:
            if not isinstance(error, AucmonError):
                log.exception("%s: this is a fault in aucmon; please report it", runner.name)

    runners = [
        Runner(name, model, store, system_clock, model.interval or config.interval)
        for name, model in config.models.items()
    ]
    # A source's connections stay open until its last model has had its turn.
    sources = [Database(model.source.url, model.source.timeout).hold() for model in config.models.values()]
    with progress.showing(lambda: progress.loading(runner.snapshot for runner in runners)):
        for thread in start_in_turn(partial(poll, *both) for both in zip(runners, sources, strict=True)):
            thread.join()
    return [snapshot for runner in runners for snapshot in runner.snapshots]


def _run_once(config: "Config") -> None:
    from monitor.export.exposition import Exposition
    from monitor.export.metrics import Process
    from monitor.state.store import Store

    with closing(Store(config.state)) as store:
        if not store.become_writer():
            raise AucmonError("another aucmon is writing to this state: scrape its /metrics, or use `aucmon report`")
        snapshots = catch_up(config, store)
    sys.stdout.buffer.write(Exposition().text(Process(_version()), snapshots))
    sys.exit(0 if all(snapshot.health.source_up for snapshot in snapshots) else 1)


def _version() -> str:
    from importlib.metadata import version

    return version("aucmon")
