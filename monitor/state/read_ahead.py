"""Lets a second core fetch the next chunk while the first works on this one. SQLite and NumPy both release the GIL."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Chunk = TypeVar("Chunk")


def read_ahead(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    remaining = iter(chunks)
    with ThreadPoolExecutor(1, "read-ahead") as thread:
        coming = thread.submit(next, remaining, None)
        while (chunk := coming.result()) is not None:
            coming = thread.submit(next, remaining, None)
            yield chunk
