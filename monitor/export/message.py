"""What an alert about a model says. The shipped rules read it from a metric, so that it is worded in one place."""

import shlex
from collections.abc import Iterator
from math import isfinite
from urllib.parse import urlencode

from monitor.evaluate.snapshot import Findings, Snapshot
from monitor.export.alert_kinds import leaders


def message(snapshot: Snapshot) -> Iterator[tuple[str, str]]:
    """The lines by number, and under `link` the page's address relative to its root. Nothing while all is quiet."""
    if (findings := snapshot.findings) is None:
        return
    first = next(iter(leaders(status.id for status in findings.alerts if status.firing)), None)
    if leading := findings.leading:
        version, window, lines = leading[0].name, leading[1].window, leading[1].sentences(snapshot.model.timezone)
    elif first:
        version, window, lines = first.version, first.window, list(_figures(findings, first.version, first.window))
    else:
        return
    choice = [pair for pair in (("model", snapshot.name), ("version", version), ("window", window)) if pair[1]]
    if window:
        options = shlex.join(f"--{key}={value}" for key, value in choice)
        lines.append(f"To search every column: aucmon explain {options}")
    yield from ((str(number), line) for number, line in enumerate(lines, 1))
    yield "link", f"#{urlencode(choice)}"


def _figures(findings: Findings, version: str, window: str) -> Iterator[str]:
    for figures in (one for each in findings.versions if each.name == version for one in each.windows):
        if figures.name == window and isfinite(auc := figures.labeled.total.auc[0]):
            yield f"AUC is {auc:.2f} over {window}."
