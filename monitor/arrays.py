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


def among(values: Ints, ordered: Ints) -> Mask:
    """`np.isin` for a second argument that is sorted."""
    if not len(ordered):
        return np.zeros(len(values), bool)
    found: Mask = ordered.take(ordered.searchsorted(values), mode="clip") == values
    return found


def distinct(values: Ints) -> Ints:
    """`np.unique` by sorting, which for integers is many times faster than its hash table."""
    ordered = np.sort(values)
    return ordered[starts_of_runs(ordered)]


def starts_of_runs(values: Ints) -> Mask:
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts
