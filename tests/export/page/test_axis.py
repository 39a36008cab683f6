"""The choice of the score's axis."""

import numpy as np

from monitor.evaluate.snapshot import Health, Snapshot
from monitor.export.page.documents import Choice, Documents
from tests.support.drifting import calibrated
from tests.support.memory import InMemory


def test_a_near_tie_does_not_flip_the_scale_between_refreshes():
    random, kept, afresh, shown = np.random.default_rng(1), Documents(), [], []
    for spread in [3, 4.9, 4, 4.9, 7]:
        model = InMemory()
        model.add(*calibrated(random, 3000, spread), age=1)
        snapshot = Snapshot("m", model.model, Health(1), model.evaluator.evaluate(model.now))
        for documents, scales in ((Documents(), afresh), (kept, shown)):
            scales.append(documents.detail(snapshot, Choice())["axis"]["scale"])
    assert set(afresh[:-1]) == {"linear", "logit"}
    assert shown == ["linear"] * 4 + ["logit"]
