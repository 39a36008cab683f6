"""Several ledgers read as one, each for its own stretches of time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from monitor.evaluate.windows.chunks import RecordStore
from monitor.records.layout import Records
from monitor.times import Span


class Joined(NamedTuple):
    parts: Sequence[tuple[RecordStore, Sequence[Span]]]

    def scan(self, span: Span, *, sample: bool = False) -> Iterator[Records]:
        for ledger, held in self.parts:
            for part in held:
                if (wanted := part.within(span)).length:
                    yield from ledger.scan(wanted, sample=sample)
