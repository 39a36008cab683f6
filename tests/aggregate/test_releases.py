"""Releases on new score scales, with slow labels, where the ledger holds only bins."""

import pytest

from monitor.times import DAY
from tests.support.streams import probabilities


@pytest.mark.parametrize(("latest", "firing"), [(0.9, False), (0.75, True)])
def test_each_release_is_held_to_the_models_baseline(postgres, random, latest, firing):
    site = postgres
    site.create(release="text")
    site.configure({"period": "4h"}, windows=["4d"], columns={"version": "release"})
    for index, auc in enumerate([0.9, 0.9, 0.9, 0.9, latest, latest]):
        labels, scores = probabilities(random, 3000, auc, positive_ratio=0.3)
        since, delays = (18 - 3 * index) * DAY, random.uniform(0, 2 * DAY, 3000)
        site.add_history(
            labels, scores ** (1 + index % 3), since, since - 3 * DAY, delays, release=[f"v{index}"] * 3000
        )
    metrics = site.poll()
    assert "auc_drop" in metrics.firing("alert_ready", model_version="v5")
    assert ("auc_drop" in metrics.firing(), bool(metrics.firing())) == (firing, firing)
