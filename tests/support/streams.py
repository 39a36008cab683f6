"""Made-up predictions whose true AUC is known."""

from statistics import NormalDist

import numpy as np


def sigmoid(logits):
    return 1 / (1 + np.exp(-logits))


def logits(random, rows, auc=0.85, positive_ratio=0.1):
    """Labels, and scores that are normal within each class."""
    labels = (random.random(rows) < positive_ratio).astype(int)
    return labels, random.normal(np.sqrt(2) * NormalDist().inv_cdf(auc) * labels)


def probabilities(random, rows, auc=0.85, positive_ratio=0.1):
    labels, scores = logits(random, rows, auc, positive_ratio)
    return labels, sigmoid(scores - 1)
