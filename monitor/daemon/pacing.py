"""Runs many jobs that are due at once.

Threads that all compute take turns at the interpreter, which is slower than one after another and holds the memory of
all of them. So a job starts when the one before it has ended, when the process is only waiting, or after half a second
of CPU time.
"""

import threading
import time
from collections.abc import Callable, Iterable

_LOOK_SECONDS = 0.01
_PATIENCE_SECONDS = 0.5
"""By the wall clock, a slow machine would start jobs faster than it ends them."""
_IDLE_SHARE = 0.1


def start_in_turn(jobs: Iterable[Callable[[], object]]) -> list[threading.Thread]:
    """Each has a thread of its own, so one that hangs stops no other."""
    threads = []
    for job in jobs:
        threads.append(thread := threading.Thread(target=job, daemon=True))
        thread.start()
        started = time.process_time()
        while (used := time.process_time()) - started < _PATIENCE_SECONDS:
            thread.join(_LOOK_SECONDS)
            if not thread.is_alive() or time.process_time() - used < _IDLE_SHARE * _LOOK_SECONDS:
                break
    return threads
