"""Sorting records agrees with Python's own sort."""

import numpy as np
import pytest

from monitor.records.layout import Layout
from monitor.records.operations import sort_by
from monitor.times import FOREVER, NO_TIME


@pytest.mark.parametrize("outliers", [[], [NO_TIME], [NO_TIME, FOREVER]])
@pytest.mark.parametrize("spread", [3, 1000, 2**50, 2**63])
def test_records_sort_by_time_and_then_id(spread, outliers):
    random = np.random.default_rng(0)
    records = Layout(scores=("",), spellings=()).zeros(4096)
    records["time"], records["id"] = random.integers(-spread, spread, (2, len(records)))
    records["time"][: len(outliers)] = outliers
    assert sort_by(records, "time", "id")[["time", "id"]].tolist() == sorted(records[["time", "id"]].tolist())
