"""A member's copy of the ledger holds what a plain list would, through any changes."""

import sqlite3

import numpy as np
import pytest

from monitor.records.layout import Layout
from monitor.records.operations import join, pick, sort_by
from monitor.runner import parts
from monitor.times import ALWAYS, Span

LAYOUT = Layout(("",), ("0", "1"), has_kept=True)


@pytest.mark.parametrize("times", [5, 300, 10**6], ids=["crowded", "some ties", "apart"])
def test_scans_agree_with_the_records_after_each_change(monkeypatch, times):
    monkeypatch.setattr(parts, "_PIECE_ROWS", 4)
    monkeypatch.setattr(parts, "_PIECES_AT_ONCE", 3)
    random, held = np.random.default_rng(times), LAYOUT.zeros()
    part = parts._Part(sqlite3.connect("", factory=parts._File, check_same_thread=False), LAYOUT.dtype)
    part._file.execute("CREATE TABLE pieces (data)")
    for turn in range(60):
        leaving = random.random(len(held)) < random.choice([0, 0.1, 1], p=[0.4, 0.55, 0.05])
        new = LAYOUT.zeros(random.integers(1, 40))
        new["id"], new["time"] = 100 * turn + np.arange(len(new)), random.integers(times, size=len(new))
        part.replace(pick(held, leaving), new)
        held = join([pick(held, ~leaving), new])
        for span in (ALWAYS, Span(*np.sort(random.integers(times + 1, size=2)).tolist())):
            scanned = join([LAYOUT.zeros(), *part.scan(span)])
            assert (np.diff(scanned["time"]) >= 0).all()
            wanted = pick(held, (span.start <= held["time"]) & (held["time"] < span.end))
            assert sort_by(scanned, "id").tobytes() == sort_by(wanted, "id").tobytes()
