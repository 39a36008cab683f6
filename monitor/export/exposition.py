"""Prometheus text. Each model's figures are rendered once per poll, so that a scrape only joins bytes."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

from monitor.evaluate.figure_spec import Figure, On
from monitor.evaluate.figures import figures_on
from monitor.evaluate.snapshot import Findings, Snapshot
from monitor.export.metrics import ALERT_METRICS, METRICS, PREFIX, PROCESS_METRICS, Metric, Process
from monitor.export.samples import Block, Lines, figure_blocks, health_lines, read

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_REPEATED: list[Metric[Any] | Figure] = [*ALERT_METRICS, *figures_on(On.PART_METRICS)]
_HELP = {metric.name: metric.help for metric in METRICS} | {one.name: one.help for one in figures_on(On.METRICS)}
_HELP |= {prefix + one.name: one.help for prefix in ("segment_", "class_") for one in _REPEATED}
_TYPES = {name: "counter" if name.endswith("_total") else "gauge" for name in _HELP}
_HEADERS = [f"# HELP {PREFIX}{name} {_HELP[name]}\n# TYPE {PREFIX}{name} {_TYPES[name]}".encode() for name in _HELP]

_Text: TypeAlias = tuple[bytes | None, ...]
"""The lines that go under each header."""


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
                before, text = last.blocks.get(key, (None, ()))
                blocks[key] = block, text if block == before else _in_order(block.write(*block.arguments))
            self._rendered[snapshot.name] = last = _Rendered(snapshot.findings, snapshot.can_tell, blocks)
        return [text for _, text in last.blocks.values()]

    def text(self, process: Process, snapshots: Sequence[Snapshot]) -> bytes:
        for name in self._rendered.keys() - {snapshot.name for snapshot in snapshots}:
            self._rendered.pop(name, None)
        # Health changes between polls, as a load goes on.
        health = map(_in_order, [read(PROCESS_METRICS, process), *map(health_lines, snapshots)])
        pieces: list[bytes] = []
        for header, *texts in zip(_HEADERS, *health, *chain(*map(self.prepare, snapshots)), strict=True):
            if any(texts):
                pieces += header, *filter(None, texts), b"\n"
        return b"".join(pieces)


def _in_order(lines: Lines) -> _Text:
    return tuple(map(lines.get, _HELP))
