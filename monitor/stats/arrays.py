"""Array types, and arithmetic in which NaN stands for an undefined figure."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Flags: TypeAlias = NDArray[np.bool_]

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def allowing_nan(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Lets 0/0 give NaN without a warning."""

    @wraps(function)
    def quiet(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        with np.errstate(all="ignore"):
            return function(*args, **kwargs)

    return quiet


def dot(left: Floats, right: Floats) -> Floats:
    """The sum of products along the last axis."""
    products: Floats = np.vecdot(left, right)
    return products
