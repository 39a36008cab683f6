"""Which two classes a multiclass model has come to confuse."""

import numpy as np

from monitor.arrays import allowing_nan
from monitor.evaluate.figure_spec import Basis
from monitor.evaluate.windows.view import Figures
from monitor.json_types import Json


@allowing_nan
def grown_confusion(basis: Basis, baseline: Figures | None) -> Json | None:
    """The pair with the most rows beyond the baseline's rate. A class that is only commoner has none."""
    if baseline is None:
        return None
    matrix, classes = basis.window.labeled.confusion, list(basis.model.score_columns)
    shares, usual = (each / each.sum(axis=1, keepdims=True) for each in (matrix, baseline.confusion))
    excess = np.nan_to_num(shares - usual) * matrix.sum(axis=1, keepdims=True)
    np.fill_diagonal(excess, 0)
    true, predicted = pair = divmod(int(excess.argmax()), len(classes))
    if excess[pair] <= 0:
        return None
    return {
        "class": classes[true],
        "predicted": classes[predicted],
        "share": float(shares[pair]),
        "baseline_share": float(usual[pair]),
    }
