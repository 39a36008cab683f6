"""Prometheus text. Each model's figures are rendered once per poll, so that a scrape only joins bytes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from math import isfinite
from typing import NamedTuple, TypeAlias

from monitor.evaluate.snapshot import Findings, Snapshot
from monitor.export.metrics import PREFIX, PROCESS_METRICS, Process
from monitor.export.samples import Block, Samples, figure_blocks, health_samples, read

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_Text: TypeAlias = dict[str, bytes]
"""Each family's samples, by its HELP and TYPE lines."""


class _Rendered(NamedTuple):
    findings: Findings | None
    can_tell: bool
    blocks: dict[tuple[str, ...], tuple[Block, _Text]]


_NOT_RENDERED = _Rendered(None, False, {})


class Exposition:
    def __init__(self) -> None:
        self._rendered: dict[str, _Rendered] = {}

    def prepare(self, snapshot: Snapshot) -> list[_Text]:
        """Render those of a model's figures that have changed."""
        last = self._rendered.get(snapshot.name, _NOT_RENDERED)
        if last.findings is not snapshot.findings or last.can_tell != snapshot.can_tell:
            blocks = {}
            for key, block in figure_blocks(snapshot).items():
                before, text = last.blocks.get(key, (None, {}))
                blocks[key] = block, text if block == before else _render(block.samples())
            self._rendered[snapshot.name] = last = _Rendered(snapshot.findings, snapshot.can_tell, blocks)
        return [text for _, text in last.blocks.values()]

    def text(self, process: Process, snapshots: Sequence[Snapshot]) -> bytes:
        for name in self._rendered.keys() - {snapshot.name for snapshot in snapshots}:
            self._rendered.pop(name, None)
        # Health changes between polls, as a load goes on.
        health = _render(chain(read(PROCESS_METRICS, process, {}), *map(health_samples, snapshots)))
        families: dict[str, list[bytes]] = defaultdict(list)
        for part in chain([health], *map(self.prepare, snapshots)):
            for header, samples in part.items():
                families[header].append(samples)
        return b"".join(piece for header, pieces in families.items() for piece in (header.encode(), *pieces))


def _render(samples: Iterable[Samples]) -> _Text:
    """A value that is NaN or infinite is left out."""
    families: dict[str, list[str]] = defaultdict(list)
    for own_name, meaning, values in samples:
        name, kind = PREFIX + own_name, "counter" if own_name.endswith("_total") else "gauge"
        if lines := [f"{name}{labels} {value}\n" for labels, value in values if isfinite(value)]:
            families[f"# HELP {name} {meaning}\n# TYPE {name} {kind}\n"] += lines
    return {header: "".join(lines).encode() for header, lines in families.items()}
