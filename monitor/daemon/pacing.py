"""Runs many jobs that are due at once.

Threads that all compute take turns at the interpreter, which is slower than one after another and holds the memory of
all of them. So a job starts when the one before it has ended, or the process is only waiting, or half a second is over.
"""

import threading
import time
from collections.abc import Callable, Iterable

_LOOK_SECONDS = 0.01
_LOOKS = 50
_IDLE_SHARE = 0.1


def start_in_turn(jobs: Iterable[Callable[[], object]]) -> list[threading.Thread]:
    """Each has a thread of its own, so one that hangs stops no other."""
    threads = []
    for job in jobs:
        threads.append(thread := threading.Thread(target=job, daemon=True))
        thread.start()
        for _ in range(_LOOKS):
            used = time.process_time()
            thread.join(_LOOK_SECONDS)
            if not thread.is_alive() or time.process_time() - used < _IDLE_SHARE * _LOOK_SECONDS:
                break
    return threads
