"""Prometheus text. Each model's figures are rendered once per poll, so that a scrape only joins bytes."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from prometheus_client import Metric, generate_latest

from monitor.evaluate.snapshot import Findings, Snapshot
from monitor.export.metrics import PREFIX, PROCESS_METRICS, Process
from monitor.export.samples import Block, Sample, figure_blocks, health_samples, read

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class _Series(NamedTuple):
    header: str
    """Its family's HELP and TYPE lines."""
    name: str
    """With its labels, and the space before the value."""


class _Text(NamedTuple):
    families: dict[str, bytes]
    """Each family's samples, by its header."""
    series: dict[tuple[str, ...], _Series]
    """Escaping labels is most of the work, and the next poll has nearly the same series."""


class _Rendered(NamedTuple):
    findings: Findings | None
    can_tell: bool
    blocks: dict[tuple[str, ...], tuple[Block, _Text]]


_NO_TEXT = _Text({}, {})
_NOT_RENDERED = _Rendered(None, False, {})


class Exposition:
    def __init__(self) -> None:
        self._rendered: dict[str, _Rendered] = {}
        self._health = _NO_TEXT

    def prepare(self, snapshot: Snapshot) -> list[_Text]:
        """Render those of a model's figures that have changed."""
        last = self._rendered.get(snapshot.name, _NOT_RENDERED)
        if last.findings is not snapshot.findings or last.can_tell != snapshot.can_tell:
            blocks = {}
            for key, block in figure_blocks(snapshot).items():
                before, text = last.blocks.get(key, (None, _NO_TEXT))
                blocks[key] = block, text if block == before else _render(block.samples(), text)
            self._rendered[snapshot.name] = last = _Rendered(snapshot.findings, snapshot.can_tell, blocks)
        return [text for _, text in last.blocks.values()]

    def text(self, process: Process, snapshots: Sequence[Snapshot]) -> bytes:
        for name in self._rendered.keys() - {snapshot.name for snapshot in snapshots}:
            self._rendered.pop(name, None)
        # Health changes between polls, as a load goes on.
        health = [sample for snapshot in snapshots for sample in health_samples(snapshot)]
        self._health = _render([*read(PROCESS_METRICS, process, {}), *health], self._health)
        families: dict[str, list[bytes]] = defaultdict(list)
        for part in chain([self._health], *map(self.prepare, snapshots)):
            for header, samples in part.families.items():
                families[header].append(samples)
        return b"".join(piece for header, pieces in families.items() for piece in (header.encode(), *pieces))


def _render(samples: Iterable[Sample], earlier: _Text) -> _Text:
    lines: dict[str, list[str]] = defaultdict(list)
    seen = {}
    for sample in samples:
        key = (sample.name, *sample.labels.values())
        seen[key] = series = earlier.series.get(key) or _spelled(sample)
        lines[series.header].append(f"{series.name}{sample.value}\n")
    return _Text({header: "".join(of_family).encode() for header, of_family in lines.items()}, seen)


class _Only(NamedTuple):
    family: Metric

    def collect(self) -> list[Metric]:
        return [self.family]


def _spelled(sample: Sample) -> _Series:
    name = PREFIX + sample.name
    family = Metric(name.removesuffix("_total"), sample.help, "counter" if name.endswith("_total") else "gauge")
    family.add_sample(name, sample.labels, 0)
    header, _, line = generate_latest(_Only(family)).decode().removesuffix("0.0\n").rpartition("\n")
    return _Series(sys.intern(f"{header}\n"), line)
