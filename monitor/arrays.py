"""Array types, and arithmetic in which NaN stands for an undefined figure."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

allowing_nan = np.errstate(all="ignore")
"""A decorator that lets 0/0 give NaN without a warning."""


def dot(left: Floats, right: Floats) -> Floats:
    """The sum of products along the last axis."""
    products: Floats = np.vecdot(left, right)
    return products
