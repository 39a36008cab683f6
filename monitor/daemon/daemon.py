"""The process: serves HTTP, becomes the writer when it can, and answers signals."""

import logging
import queue
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from monitor.daemon.schedule import Schedule
from monitor.daemon.writer import Writer
from monitor.errors import ConfigError, LockLostError, StateError, StateUnfitError
from monitor.evaluate.snapshot import Snapshot
from monitor.export.exposition import Exposition
from monitor.export.metrics import Process
from monitor.export.server import Server
from monitor.settings.schema import MAX_MODELS, Config
from monitor.source.database import abort_queries
from monitor.state.store import Store
from monitor.times import Clock

log = logging.getLogger(__name__)

_ABORT_SECONDS = 2
_FIRST_TRY_SECONDS = 2


class Daemon:
    def __init__(self, read_config: Callable[[], Config], version: str, clock: Clock) -> None:
        self._read_config = read_config
        self._config = read_config()
        self._version = version
        self._clock = clock
        self._exposition = Exposition()
        self._writer: Writer | None = None
        self._has_written = False
        self._has_tried = threading.Event()
        self._config_is_current = True
        self._reload_wanted = False
        self._last_said = ""
        self._stop: queue.SimpleQueue[Exception | None] = queue.SimpleQueue()
        # Threads start as needed, so every model can have one and a hung one delays no other.
        self._schedule = Schedule(threads=3 * MAX_MODELS)
        self._server = Server(self._config.listen, self._config.http, self)

    @property
    def url(self) -> str:
        return self._server.url

    @property
    def process(self) -> Process:
        return Process(self._version, self._writer is not None, self._config_is_current, self._config.external_url)

    def snapshots(self) -> list[Snapshot]:
        writer = self._writer
        return writer.snapshots() if writer else []

    def metrics(self) -> bytes:
        return self._exposition.text(self.process, self.snapshots())

    def run(self) -> None:
        """Until SIGTERM or SIGINT. Polls may still be running then, and the caller must not wait for them."""
        for ending in (signal.SIGTERM, signal.SIGINT):
            signal.signal(ending, lambda *_: self._stop.put(None))
        signal.signal(signal.SIGHUP, lambda *_: setattr(self, "_reload_wanted", True))
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])  # held back during start-up
        log.info("aucmon %s is serving %s", self._version, self.url)
        self._schedule.repeat("supervise", self._supervise, timedelta(seconds=1))
        self._schedule.start()
        # Clients wait at the socket, and are not told of a standby without models that is about to become the writer.
        self._has_tried.wait(_FIRST_TRY_SECONDS)
        self._server.start()
        while True:
            with suppress(queue.Empty):
                failure = self._stop.get(timeout=1)
                break
            self._schedule.follow_clock()
        self._schedule.stop()
        if failure:
            raise failure
        log.info("stopping")
        logging.disable()  # the polls that are cut short would report that as a failure
        aborting = threading.Thread(target=abort_queries, daemon=True)
        aborting.start()
        aborting.join(_ABORT_SECONDS)

    def _supervise(self) -> None:
        if self._reload_wanted:
            self._reload_wanted = False
            self._reload()
        try:
            if self._writer is None:
                self._try_to_write()
            else:
                self._writer.attend()
                self._last_said = ""
        except StateError as error:
            if isinstance(error, StateUnfitError) and not self._has_written:
                self._stop.put(error)
                return
            self._say_once(logging.ERROR, str(error))
            if isinstance(error, LockLostError) and self._writer:
                writer, self._writer = self._writer, None
                writer.end()
        finally:
            self._has_tried.set()

    def _try_to_write(self) -> None:
        # A store of its own for each term, so that a poll left over from the last one cannot commit in this one.
        store = Store(self._config.state)
        try:
            if not store.become_writer():
                self._say_once(logging.INFO, "another process is writing to the state: standing by")
                return
            writer = Writer(store, self._schedule, self._exposition, self._clock)
            writer.configure(self._config)
            self._writer, self._has_written = writer, True
            log.info("watching %s", ", ".join(self._config.models))
        finally:
            if self._writer is None:
                store.close()

    def _reload(self) -> None:
        try:
            config = self._read_config()
            if (config.state, config.listen) != (self._config.state, self._config.listen):
                raise ConfigError("state and listen cannot be changed by a reload: restart aucmon")
            self._server.read_secrets(config.http)
        except ConfigError as error:
            self._config_is_current = False
            log.error("the config was not reloaded, and the old one stays: %s", error)
            return
        self._config, self._config_is_current = config, True
        if self._writer:
            self._writer.configure(config)
        log.info("the config was reloaded")

    def _say_once(self, level: int, message: str) -> None:
        if message != self._last_said:
            self._last_said = message
            log.log(level, "%s", message)
