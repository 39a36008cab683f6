"""Lets the server work on the next pages while the caller works on this one."""

import queue
import threading
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import TypeVar

from monitor.source.transaction import Transaction

Item = TypeVar("Item")


def prefetched(producers: Sequence[Generator[Item]], sessions: Sequence[Transaction]) -> Generator[Item]:
    """The items of all producers, each run in a thread of its own at most a few items ahead.

    If the caller stops early or a producer fails, the sessions that they use are ended.
    """
    ready: queue.Queue[tuple[Item] | BaseException | None] = queue.Queue(maxsize=2)
    stopping = threading.Event()

    def run(producer: Generator[Item]) -> None:
        try:
            with closing(producer):
                for item in producer:
                    ready.put((item,))
                    if stopping.is_set():
                        break
        except BaseException as error:
            ready.put(error)
        finally:
            ready.put(None)

    for producer in producers:
        threading.Thread(target=run, args=[producer], name="prefetch", daemon=True).start()
    running = len(producers)
    try:
        while running:
            message = ready.get()
            if message is None:
                running -= 1
            elif isinstance(message, BaseException):
                raise message
            else:
                yield message[0]
    finally:
        if running:
            stopping.set()
            for session in sessions:
                session.interrupt()
        while running:
            running -= ready.get() is None
