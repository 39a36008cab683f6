"""One model's turn-taking: its polls, its backing off, and the tasks that commands send it."""

import logging
import threading
from collections.abc import Callable
from datetime import timedelta

from monitor.errors import AucmonError
from monitor.evaluate.snapshot import Snapshot
from monitor.runner.runner import Runner
from monitor.runner.tasks import Outcome, Task, perform
from monitor.settings.schema import Model
from monitor.state.store import Store
from monitor.times import MINUTE

log = logging.getLogger(__name__)

_MOST_TURNS_SAT_OUT = 7
_LONGEST_PAUSE = MINUTE
_RETRIES = (MINUTE, 2 * MINUTE, 4 * MINUTE)
"""Under a long interval one failed poll must not last until it pages, nor a broken model keep a warehouse awake."""


class Worker:
    def __init__(
        self,
        runner: Runner,
        on_publish: Callable[[Snapshot], object],
        later: Callable[[Callable[[], object], timedelta], object],
    ) -> None:
        self.runner = runner
        self.settings: tuple[Model, int] | None = None
        """The model and its interval, taken up at the next turn. None once it has left the config."""
        self._in_line = False
        self._on_publish = on_publish
        self._later = later
        self._busy = threading.Lock()
        self._failures = 0
        self._turns_to_sit_out = 0

    def line_up(self, settings: tuple[Model, int] | None) -> Callable[[], None]:
        """The turn that takes up the settings. Until it is run, no scheduled turn jumps the line."""
        self.settings, self._in_line = settings, True
        return self.poll_now

    def poll_now(self) -> None:
        """After whatever the model is busy with."""
        with self._busy:
            self._in_line = False
            self._poll()

    def take_turn(self) -> None:
        """A scheduled turn is skipped while the model is busy or backing off."""
        if self._turns_to_sit_out:
            self._turns_to_sit_out -= 1
        elif not self._in_line and self._busy.acquire(blocking=False):
            try:
                self._poll()
            finally:
                self._busy.release()

    def serve(self, task: Task, store: Store) -> Outcome:
        with self._busy:
            if self.settings is None:
                return perform(task, None, store)
            self.runner.reconfigure(*self.settings)
            return perform(task, self.runner, store)

    def _poll(self) -> None:
        if (settings := self.settings) is None:
            self.runner.close()
            return
        self.runner.reconfigure(*settings)
        try:
            self.runner.poll()
            self._publish()
            self.runner.maintain()
            self._failures = self._turns_to_sit_out = 0
        except Exception as error:
            if not isinstance(error, AucmonError) and not self._failures:
                log.exception("%s: this is a fault in aucmon; please report it", self.runner.name)
            most = min(_MOST_TURNS_SAT_OUT, max(0, _LONGEST_PAUSE // settings[1] - 1))
            self._turns_to_sit_out = min(most, 2 ** min(self._failures, _MOST_TURNS_SAT_OUT) - 1)
            if self._failures < len(_RETRIES) and _RETRIES[self._failures] < settings[1]:
                self._later(self.take_turn, timedelta(microseconds=_RETRIES[self._failures]))
            self._failures += 1
        self._publish()

    def _publish(self) -> None:
        for snapshot in self.runner.snapshots:
            self._on_publish(snapshot)
