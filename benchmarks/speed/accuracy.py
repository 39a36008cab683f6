"""The error of the AUC on learned bins, beside equal-width ones."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.speed.harness import Bench, Line
from tests.support.memory import InMemory
from tests.support.streams import logits, sigmoid

_SHAPES = {
    "Well spread": lambda z: sigmoid(z - 1),
    "Nearly all under 0.005": lambda z: sigmoid(z - 9),
    "Crowded just under 1": lambda z: sigmoid(z + 11),
    "Overconfident at both ends": lambda z: sigmoid(30 * (z - 1)),
    "Half squeezed around 0.3": lambda z: np.where(np.arange(len(z)) % 2, 0.3 + z / 1e5, sigmoid(z)),
}


def accuracy(bench: Bench) -> Iterator[Line]:
    labels, z = logits(np.random.default_rng(0), bench.rows // 5, positive_ratio=0.05)
    for name, shape in _SHAPES.items():
        scores, model = shape(z), InMemory()
        model.add(labels, scores)
        metrics, exact = model.evaluate(), roc_auc_score(labels, scores)
        error, bound = abs(metrics("roc_auc", window="all") - exact), metrics("roc_auc_error_bound", window="all")
        equal = [
            abs(roc_auc_score(labels, np.minimum(scores * bins, bins - 1).astype(int)) - exact) for bins in (200, 4096)
        ]
        result = f"{error:.0e} (bound {bound:.0e}); 200 equal bins {equal[0]:.0e}; 4,096 equal bins {equal[1]:.0e}"
        yield Line(name, result, "bound under 0.001", error <= bound + 1e-12 < 0.001)
