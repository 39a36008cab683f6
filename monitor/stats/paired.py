"""DeLong's test for two scores of the same rows."""

import numpy as np

from monitor.arrays import Floats, Mask, allowing_nan


@allowing_nan
def influences(scores: Floats, weights: Floats, positive: Mask) -> tuple[float, Floats]:
    """The exact AUC, and how far each row moves it.

    The squares of those add up to the AUC's variance, and the squares of two scores' differences to the variance of
    the difference between their AUCs.
    """
    values, bins = np.unique(scores, return_inverse=True)
    kinds = positive.astype(np.intp)
    shares = weights / np.bincount(kinds, weights, 2)[kinds]
    by_bin = np.bincount(kinds * len(values) + bins, shares, 2 * len(values)).reshape(2, -1)
    outranked = (by_bin.cumsum(axis=1) - by_bin / 2)[1 - kinds, bins]
    placements = np.where(positive, outranked, 1 - outranked)
    auc = float(shares[positive] @ placements[positive])
    degrees = 1 - np.bincount(kinds, shares**2, 2)
    return auc, shares * (placements - auc) / np.sqrt(np.where(degrees > 1e-12, degrees, np.nan))[kinds]
