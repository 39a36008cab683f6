"""Prometheus text. Each model's figures are rendered once per poll, so that a scrape only joins bytes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from prometheus_client import Metric, generate_latest

from monitor.export.catalogue import PREFIX, PROCESS_METRICS, Process
from monitor.export.samples import Sample, figure_samples, health_samples, read
from monitor.pipeline.snapshot import Findings, Snapshot

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class _Rendered(NamedTuple):
    findings: Findings | None
    can_tell: bool
    families: dict[bytes, bytes]
    """Each family's samples, by its header."""


class Exposition:
    def __init__(self) -> None:
        self._rendered: dict[str, _Rendered] = {}

    def prepare(self, snapshot: Snapshot) -> dict[bytes, bytes]:
        """Render a model's figures, unless that has been done."""
        rendered = self._rendered.get(snapshot.name)
        if rendered is None or rendered.findings is not snapshot.findings or rendered.can_tell != snapshot.can_tell:
            rendered = _Rendered(snapshot.findings, snapshot.can_tell, _render(figure_samples(snapshot)))
            self._rendered[snapshot.name] = rendered
        return rendered.families

    def text(self, process: Process, snapshots: Sequence[Snapshot]) -> bytes:
        for name in self._rendered.keys() - {snapshot.name for snapshot in snapshots}:
            self._rendered.pop(name, None)
        # Health changes between polls, as a load goes on.
        health = [sample for snapshot in snapshots for sample in health_samples(snapshot)]
        families: dict[bytes, list[bytes]] = defaultdict(list)
        for part in (_render([*read(PROCESS_METRICS, process, {}), *health]), *map(self.prepare, snapshots)):
            for header, samples in part.items():
                families[header].append(samples)
        return b"".join(piece for header, pieces in families.items() for piece in (header, *pieces))


class _Family(NamedTuple):
    family: Metric

    def collect(self) -> list[Metric]:
        return [self.family]


def _render(samples: Iterable[Sample]) -> dict[bytes, bytes]:
    families: dict[str, Metric] = {}
    for name, help_text, labels, value in samples:
        if name not in families:
            kind = "counter" if name.endswith("_total") else "gauge"
            families[name] = Metric(PREFIX + name.removesuffix("_total"), help_text, kind)
        families[name].add_sample(PREFIX + name, labels, value)
    lines = (generate_latest(_Family(family)).split(b"\n", 2) for family in families.values())
    return {b"%b\n%b\n" % (help_line, type_line): rest for help_line, type_line, rest in lines}
