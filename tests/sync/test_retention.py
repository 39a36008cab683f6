"""The rule that tells a purge from a delete, on many random losses from 30 days of rows."""

import numpy as np
import pytest

from monitor.sync.retention import Losses, purged_before
from monitor.times import ALWAYS, DAY

ROWS = 20_000
PLACE = np.arange(ROWS) / ROWS


def taken_as_purged(random, lost, growing=False):
    times = (np.sort(random.random(ROWS)) ** (0.5 if growing else 1) * 30 * DAY).astype(np.int64)
    losses = Losses(times, np.ones(ROWS), lost.astype(float))
    return lost & (times < purged_before(losses, times[~lost][0], [ALWAYS], 30 * DAY))


@pytest.mark.parametrize("reach", [0.002, 0.3, 0.9])
@pytest.mark.parametrize(("spared", "erased"), [(0, 0), (0.25, 0), (0.95, 0), (0.75, 0.01), (0.25, 0.33)])
def test_a_purge_is_found_whatever_it_spares_and_meets(reach, spared, erased):
    random = np.random.default_rng(0)
    for _ in range(10):
        lost = ((reach > PLACE) & (random.random(ROWS) >= spared)) | (random.random(ROWS) < erased)
        assert (taken_as_purged(random, lost) != (lost & (reach > PLACE))).sum() <= (40 if erased else 0)


@pytest.mark.parametrize(("purged", "erased", "found"), [(0.25, 0.33, 0.9), (0.1, 0.1, 0.9), (0.25, 0.5, 0.75)])
def test_a_thin_purge_is_found_beside_a_deleted_tenant(purged, erased, found):
    random = np.random.default_rng(2)
    for _ in range(20):
        gone = (PLACE < 0.33) & (random.random(ROWS) < purged)
        lost = gone | (random.random(ROWS) < erased)
        kept = taken_as_purged(random, lost)
        assert kept[gone].mean() > found
        assert kept[PLACE > 0.35].sum() == 0


# A tenant's batch out of growing traffic is left out: it can look just like a purge that began before the first load.
@pytest.mark.parametrize(
    ("share", "length", "growing"),
    [*((*loss, growing) for loss in [(0.001, 1), (0.01, 1), (0.33, 1), (1, 0.1)] for growing in (0, 1)), (0.4, 0.1, 0)],
)
def test_erasures_a_tenant_and_a_batch_are_no_purge(growing, share, length):
    random = np.random.default_rng(1)
    for _ in range(20):
        start = random.uniform(0.06, 0.8) if length < 1 else 0
        lost = (start <= PLACE) & (start + length > PLACE) & (random.random(ROWS) < share)
        assert taken_as_purged(random, lost, growing).sum() <= 0.002 * ROWS
