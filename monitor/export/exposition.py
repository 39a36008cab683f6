"""Prometheus text. Each model's figures are rendered once per poll, so that a scrape only joins bytes."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from prometheus_client import Metric, generate_latest
from prometheus_client.utils import floatToGoString

from monitor.export.catalogue import PREFIX, PROCESS_METRICS, Process
from monitor.export.samples import Sample, figure_samples, health_samples, read
from monitor.pipeline.snapshot import Findings, Snapshot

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
    text: _Text


_NOTHING = _Text({}, {})


class Exposition:
    def __init__(self) -> None:
        self._rendered: dict[str, _Rendered] = {}
        self._health = _NOTHING

    def prepare(self, snapshot: Snapshot) -> _Text:
        """Render a model's figures, unless that has been done."""
        last = self._rendered.get(snapshot.name)
        if last is None or last.findings is not snapshot.findings or last.can_tell != snapshot.can_tell:
            text = _render(figure_samples(snapshot), last.text if last else _NOTHING)
            self._rendered[snapshot.name] = last = _Rendered(snapshot.findings, snapshot.can_tell, text)
        return last.text

    def text(self, process: Process, snapshots: Sequence[Snapshot]) -> bytes:
        for name in self._rendered.keys() - {snapshot.name for snapshot in snapshots}:
            self._rendered.pop(name, None)
        # Health changes between polls, as a load goes on.
        health = [sample for snapshot in snapshots for sample in health_samples(snapshot)]
        self._health = _render([*read(PROCESS_METRICS, process, {}), *health], self._health)
        families: dict[str, list[bytes]] = defaultdict(list)
        for part in (self._health, *map(self.prepare, snapshots)):
            for header, samples in part.families.items():
                families[header].append(samples)
        return b"".join(piece for header, pieces in families.items() for piece in (header.encode(), *pieces))


def _render(samples: Iterable[Sample], earlier: _Text) -> _Text:
    lines: dict[str, list[str]] = defaultdict(list)
    seen = {}
    for sample in samples:
        key = (sample.name, *sample.labels.values())
        seen[key] = series = earlier.series.get(key) or _spelled(sample)
        lines[series.header].append(f"{series.name}{floatToGoString(sample.value)}\n")  # type: ignore[no-untyped-call]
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
